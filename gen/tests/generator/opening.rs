//! Artifacts describe themselves, and lead from loaded ids to indexes.

use std::fs;

use searchbench_shared::BadInput;
use searchbench_shared::artifacts::{Artifacts, Message, SCRATCH_MESSAGES, THREADS, Thread, USERS, part_files};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::timeline::Offset;

use crate::{render, small};

fn messages(artifacts: &Artifacts) -> Vec<Message> {
    artifacts.message_files().into_iter().flat_map(|file| artifacts.corpus.read(file).unwrap()).collect()
}

#[test]
fn artifacts_open_without_a_scenario_wherever_they_are() {
    let root = tempfile::tempdir().unwrap();
    let scenario = small(&["seed=77", "corpus.days=11"]);
    let generated = render(&scenario, root.path()).unwrap();
    let corpus = root.path().join("corpus");
    let schedules = root.path().join("schedules");
    fs::rename(&generated.schedules.path, &schedules).unwrap();
    fs::rename(&generated.corpus.path, &corpus).unwrap();

    let artifacts = Artifacts::open(&corpus, &schedules).unwrap();
    assert_eq!(artifacts.parts, part_files(&scenario));
    assert_eq!(Vec::from_iter(artifacts.parts.iter().map(|part| artifacts.rows(part))), [700, 700, 600]);
    assert_eq!(artifacts.rows(USERS), artifacts.world().unwrap().users.len() as u64);
    assert_eq!(artifacts.rows("no-such.parquet"), 0);
    assert!(artifacts.schedule("messages").unwrap().count() > 0);
    for message in messages(&artifacts) {
        assert_eq!(artifacts.timeline.message_id(message.message_index), message.id);
        assert_eq!(artifacts.timeline.created_at(message.message_index), message.created_at);
    }
}

#[test]
fn manifests_that_describe_no_corpus_with_its_schedules_are_refused() {
    let root = tempfile::tempdir().unwrap();
    let one = render(&small(&[]), root.path()).unwrap();
    let other = render(&small(&["seed=77"]), root.path()).unwrap();
    let refusal = |corpus, schedules| Artifacts::open(corpus, schedules).unwrap_err().downcast::<BadInput>().unwrap().0;
    assert!(refusal(&one.corpus.path, &other.schedules.path).contains("another corpus"));
    assert!(refusal(&one.schedules.path, &one.schedules.path).contains("describes no corpus"));

    let manifest = one.corpus.path.join("manifest.json");
    let text = fs::read_to_string(&manifest).unwrap();
    fs::write(&manifest, text.replace("\"messages\": 2000", "\"messages\": 0")).unwrap();
    assert!(refusal(&one.corpus.path, &one.schedules.path).contains("describes no corpus"));
}

#[test]
fn loaded_ids_lead_to_their_messages_and_nothing_else_does() {
    let root = tempfile::tempdir().unwrap();
    let artifacts = render(&small(&[]), root.path()).unwrap();
    let messages = messages(&artifacts);
    let threads: Vec<Thread> = artifacts.corpus.read(THREADS).unwrap();
    for offset in [Offset(123_456_789_012), Offset(-5)] {
        let ids = LoadedIds::new(&artifacts, offset);
        assert_eq!(u64::from(ids.messages()), 2000 + artifacts.rows(SCRATCH_MESSAGES));
        for message in &messages {
            let loaded = offset.id(message.id);
            assert_eq!(ids.of_message(message.message_index), loaded);
            assert_eq!(ids.message(&loaded.to_string()), Some(message.message_index));
            assert_eq!(ids.message(&message.id.to_string()), None);
        }
        for post in threads.iter().filter(|thread| thread.id.is_some()) {
            let loaded = ids.of_post(post.thread_index);
            assert_eq!(Some(loaded), post.id.map(|id| offset.id(id)));
            assert_eq!(ids.message(&loaded.to_string()), None);
        }
        let past_the_last = ids.of_message(MessageIndex(ids.messages())).to_string();
        for id in [past_the_last.as_str(), "", "7", "ffffffff-ffff-ffff-ffff-ffffffffffff"] {
            assert_eq!(ids.message(id), None);
        }
    }
}
