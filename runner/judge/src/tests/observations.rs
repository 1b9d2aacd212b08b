//! The findings that come from the observations of the load and of the scratch space.

use std::time::Duration;

use searchbench_history::{
    Change, Counted, Deadline, Exchange, Failure, IndexState, Listed, Matching, Occasion, Search, Seen, ThreadRead,
    Write, Written, digest,
};
use searchbench_shared::artifacts::{Language, Message, SCRATCH_MESSAGES, Thread};

use super::fixture::{Fixture, OFFSET, OWN, search};
use crate::finding::Kind::*;

const DELAY: Duration = Duration::from_secs(1);

/// A search for a word of the message [`OWN`], which went out `age` after a change.
fn after(fixture: &Fixture, change: Change, age: Duration, hits: &[&str]) -> Search {
    let mut search = search(fixture, "checks", Occasion::Change { change, ids: vec![OWN.into()] }, hits);
    search.deadline = Some(Deadline { since_us: DELAY, limit_us: DELAY });
    search.request.woke_us = DELAY + age;
    search
}

#[test]
fn search_has_the_indexing_delay_to_follow_a_change_and_no_longer() {
    let fixture = Fixture::new();
    for (change, right, wrong, kind) in [
        (Change::Created, &[OWN][..], &[][..], MissingHit),
        (Change::Created, &[OWN], &[OWN, OWN], DuplicateHit),
        (Change::EditedOut, &[], &[OWN], Stale),
        (Change::EditedIn, &[OWN], &[], Stale),
        (Change::Restored, &[OWN], &[], Stale),
        (Change::Deleted, &[], &[OWN], DeletedHit),
    ] {
        let kinds = |age, hits| fixture.observed("checks", &[Seen::Search(after(&fixture, change, age, hits).into())]);
        assert_eq!(kinds(DELAY, right), [], "{change:?}");
        assert_eq!(kinds(DELAY - Duration::from_micros(1), wrong), [], "{change:?}");
        assert_eq!(kinds(DELAY, wrong), [kind], "{change:?}");
    }
}

#[test]
fn another_hit_for_a_written_word_is_false_unless_matching_is_loose_and_a_hidden_one_always_leaks() {
    for (matching, stranger) in [(Matching::Exact, vec![FalseHit]), (Matching::Loose, vec![])] {
        let fixture = Fixture::with(&[], matching);
        let kinds = |search: Search| fixture.observed("checks", &[Seen::Search(search.into())]);
        let beside = |hit: &str| after(&fixture, Change::Created, Duration::ZERO, &[OWN, hit]);
        assert_eq!(kinds(beside("another")), stranger);
        for hidden in [fixture.messages[0].id, fixture.posts[0].id.unwrap()] {
            let mut search = beside(&OFFSET.id(hidden).to_string());
            assert_eq!(kinds(search.clone()), [Leak]);
            search.request.error = Some(Failure::BadStatus);
            assert_eq!(kinds(search), [Leak]);
        }
        let mut unreadable = after(&fixture, Change::Created, Duration::ZERO, &[]);
        unreadable.request.error = Some(Failure::BadBody);
        assert_eq!(kinds(unreadable), [BadBody]);
    }
}

#[test]
fn what_a_revoked_grant_covered_leaks_until_the_grant_is_back() {
    let fixture = Fixture::new();
    let scratch = OFFSET.id(fixture.artifacts.corpus.read::<Message>(SCRATCH_MESSAGES).unwrap()[0].id).to_string();
    let grant =
        |is_held| Seen::Grant { user_index: fixture.grant.user_index, space_index: fixture.grant.space_index, is_held };
    let revoked = |age, hits: &[&str]| [grant(false), Seen::Search(after(&fixture, Change::Revoked, age, hits).into())];
    assert_eq!(fixture.observed("checks", &revoked(DELAY, &[])), []);
    assert_eq!(fixture.observed("checks", &revoked(DELAY / 2, &[OWN, &scratch])), []);
    assert_eq!(fixture.observed("checks", &revoked(DELAY, &[&scratch])), [Leak]);
    assert_eq!(fixture.observed("checks", &revoked(DELAY, &[OWN])), [Leak, Stale]);
    let restored = Seen::Search(after(&fixture, Change::Restored, DELAY, &[OWN]).into());
    assert_eq!(fixture.observed("checks", &[grant(false), grant(true), restored]), []);
}

#[test]
fn each_count_of_a_load_is_held_against_the_corpus() {
    let fixture = Fixture::new();
    let live = fixture.messages.iter().filter(|message| !message.deleted).count() as i64;
    for (of, right) in [
        (Counted::CopiedMessages, 2000),
        (Counted::UploadedMessages, live),
        (Counted::ServedMessages, live),
        (Counted::WrongThreads, 0),
        (Counted::DifferingVectors, 0),
    ] {
        assert_eq!(fixture.observed("load", &[Seen::Count { of, count: right }]), [], "{of:?}");
        assert_eq!(fixture.observed("load", &[Seen::Count { of, count: right + 1 }]), [Inconsistent], "{of:?}");
    }
}

#[test]
fn a_load_must_be_searchable_once_its_time_is_up() {
    let fixture = Fixture::new();
    let kinds = |patience: Option<Duration>, hits: &[&str]| {
        let mut first = search(&fixture, "load", Occasion::Load { line: "GET /".into(), wanted: OWN.into() }, hits);
        first.deadline = patience.map(|limit_us| Deadline { since_us: Duration::ZERO, limit_us });
        first.request = Exchange { woke_us: DELAY, ..first.request };
        fixture.observed("load", &[Seen::Search(first.into())])
    };
    assert_eq!([kinds(Some(DELAY), &[OWN]), kinds(Some(2 * DELAY), &[]), kinds(None, &[])], [[], [], []]);
    assert_eq!(kinds(Some(DELAY), &[]), [Inconsistent]);
    assert_eq!(kinds(Some(DELAY), &[&OFFSET.id(fixture.messages[0].id).to_string()]), [Leak]);
}

#[test]
fn a_thread_reads_back_with_its_title_and_its_counters() {
    let fixture = Fixture::new();
    let post = &fixture.posts[0];
    let right = ThreadRead {
        thread_index: post.thread_index,
        asked_by: None,
        base: 3,
        title: post.title.as_ref().map(digest),
        last_message_seq: Some(3 + i64::from(post.last_message_seq)),
        message_count: Some(3 + i64::from(post.message_count)),
    };
    let kinds = |read: ThreadRead| fixture.observed("read_back", &[Seen::Thread(read)]);
    assert_eq!(kinds(right.clone()), []);
    for wrong in [
        ThreadRead { title: Some(digest("another")), ..right.clone() },
        ThreadRead { last_message_seq: None, ..right.clone() },
        ThreadRead { message_count: Some(-1), ..right.clone() },
    ] {
        assert_eq!(kinds(wrong.clone()), [Inconsistent]);
        assert_eq!(kinds(ThreadRead { asked_by: Some((7, fixture.grant.user_index)), ..wrong }), [BadBody]);
    }
}

#[test]
fn a_thread_lists_its_live_messages_as_they_were_loaded() {
    let fixture = Fixture::new();
    let has_deleted =
        |post: &&Thread| (2..post.last_message_seq).contains(&post.message_count) && post.last_message_seq < 50;
    let thread_index = fixture.posts.iter().find(has_deleted).unwrap().thread_index;
    let live = fixture.messages.iter().filter(|message| message.thread_index == thread_index && !message.deleted);
    let right = Vec::from_iter(live.map(|message| Listed {
        id: OFFSET.id(message.id).to_string(),
        thread_seq: message.thread_seq.into(),
        content: digest(&message.content),
        word_of: None,
    }));
    let kinds = |spoil: fn(&mut Vec<Listed>)| {
        let mut messages = right.clone();
        spoil(&mut messages);
        fixture.observed("read_back", &[Seen::LoadedMessages { thread_index, base: 0, messages }])
    };
    assert_eq!(kinds(|_| {}), []);
    assert_eq!(kinds(|messages| drop(messages.remove(1))), [Inconsistent]);
    assert_eq!(kinds(|messages| messages[1].id = messages[0].id.clone()), [Inconsistent]);
    assert_eq!(kinds(|messages| messages[1].content = digest("another")), [Inconsistent]);
    assert_eq!(kinds(|messages| messages.push(Listed { thread_seq: 99, ..messages[0].clone() })), [Inconsistent]);
}

#[test]
fn new_rows_carry_on_from_the_loaded_ones() {
    let fixture = Fixture::new();
    let author = Language::De;
    let numbered = |after_seq, has_seq, thread_seq| {
        let written = Written::Continuation { author, after_seq, has_seq, thread_seq };
        Seen::Write(Write { user_index: fixture.grant.user_index, id: None, written })
    };
    let in_language = |new: Option<&str>| Seen::Languages {
        of: "post".into(),
        author,
        loaded: Some("german".into()),
        new: new.map(Into::into),
    };
    let right = [numbered(Some(4), true, Some(5)), numbered(None, false, None), in_language(Some("german"))];
    assert_eq!(fixture.observed("writes", &right), []);
    for wrong in [
        numbered(Some(4), true, Some(1)),
        numbered(Some(4), true, None),
        numbered(Some(0), false, None),
        in_language(Some("english")),
        in_language(None),
    ] {
        assert_eq!(fixture.observed("writes", std::slice::from_ref(&wrong)), [Inconsistent], "{wrong:?}");
    }
}

#[test]
fn a_rewrite_changes_nothing_and_a_failed_step_is_never_allowed() {
    let fixture = Fixture::new();
    let state =
        |definitions: &str, found, ids: &str| IndexState { definitions: definitions.into(), found, ids: ids.into() };
    let kinds = |before, after| fixture.observed("rewrite", &[Seen::Rewrite { before, after }]);
    assert_eq!(kinds(state("a", 2, "b"), state("a", 2, "b")), []);
    assert_eq!(kinds(state("a", 2, "b"), state("c", 2, "b")), [Inconsistent]);
    assert_eq!(kinds(state("a", 2, "b"), state("a", 2, "c")), [Inconsistent]);
    assert_eq!(kinds(state("a", 0, "b"), state("a", 0, "b")), [Inconsistent]);
    assert_eq!(fixture.observed("read_back", &[Seen::Failure { detail: "GET / answered 500".into() }]), [Inconsistent]);
}
