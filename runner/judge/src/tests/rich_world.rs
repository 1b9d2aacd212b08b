//! What the judge makes of a world with rules.

use std::collections::HashSet;

use searchbench_history::{Exchange, Failure, Listed, Matching, Seen, digest};
use searchbench_shared::artifacts::{Message, Query, Rule};

use super::fixture::{Fixture, OFFSET, write_requests};
use crate::finding::Kind;
use crate::judge::Judge;
use crate::written::{Run, answered};

/// Of 200 spaces, the first of each two searchers sees one. The second also sees 150 through each of 4 groups.
const NEAR_AND_FAR: [&str; 3] = [
    "world={spaces=200, text_channels=1, forum_channels=0, authors=2, searchers=2, spaces_per_searcher=1}",
    "world.rights={groups=4, spaces_per_group=150, groups_per_searcher=[0, 4]}",
    "phases={prefix=false, probe=false, checks=false}",
];

#[test]
fn latency_is_given_by_visible_share_and_by_number_of_groups() {
    let fixture = Fixture::with(&[&NEAR_AND_FAR[..], &["corpus.messages=20000"]].concat(), Matching::Exact);
    // The second searcher's answers take a second longer, and the last 7 of them fail at once.
    let row = |Query { query_index, searcher_index, warmup, class, query, .. }| {
        let is_far = query_index % 2 == 1;
        let fails = is_far && query_index > 286;
        let ms = if fails { 1 } else { u64::from(query_index) + 1000 * u64::from(is_far) };
        let error = fails.then_some(Failure::Connection);
        Exchange { query_index, searcher_index, warmup, class, query, error, ..answered(ms) }
    };
    let rows = Vec::from_iter(fixture.artifacts.schedule("messages").unwrap().map(Result::unwrap).map(row));
    let run = tempfile::tempdir().unwrap();
    write_requests(run.path(), &rows);
    let metrics = Judge::new(run.path()).results(&fixture.record).unwrap().metrics;

    let figures = |part| ["samples", "p50_ms", "p95_ms"].map(|name| metrics[&format!("messages.{part}.{name}")]);
    for part in ["visible.under_1_percent", "groups.none"] {
        assert_eq!(figures(part), [120.0, 178.0, 286.0]);
    }
    for part in ["visible.50_percent_or_more", "groups.4_to_9"] {
        assert_eq!(figures(part), [120.0, 1179.0, 30_000.0]);
    }
    assert!(!metrics.contains_key("messages.visible.1_to_10_percent.p95_ms"));
}

#[test]
fn a_budget_may_name_a_bucket_that_has_samples_in_a_world_with_rules() {
    let open = |world: &[&str], part: &str| {
        let budget = format!("budgets.a={{metric='messages.{part}.p95_ms', max=100}}");
        Run::open(&[world, &[&budget]].concat()).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(open(&NEAR_AND_FAR[..2], "visible.under_1_percent"), Ok(()));
    assert_eq!(open(&NEAR_AND_FAR[..2], "groups.4_to_9"), Ok(()));
    assert!(open(&NEAR_AND_FAR[..2], "groups.1_to_3").unwrap_err().contains("and the phase takes 0"));
    assert!(open(&[], "groups.none").unwrap_err().contains("this run has no metric"));
}

#[test]
fn a_list_may_lack_an_own_only_message_and_no_other() {
    let fixture = Fixture::with(&["world.rights={own_only_share=0.3, shared_share=0.3}"], Matching::Exact);
    let own_only = |rule| if let Rule::OwnOnly(message, _) = rule { Some(message) } else { None };
    let own_only: HashSet<_> = fixture.artifacts.world().unwrap().rules.into_iter().filter_map(own_only).collect();
    let kept = fixture.messages.iter().find(|message| own_only.contains(&message.message_index)).unwrap();
    let thread_index = kept.thread_index;
    let live = fixture.messages.iter().filter(|message| message.thread_index == thread_index && !message.deleted);
    let kinds = |text_of: &dyn Fn(&Message) -> Option<String>| {
        let listed = |message: &Message| {
            let id = OFFSET.id(message.id).to_string();
            Some(Listed {
                id,
                thread_seq: message.thread_seq.into(),
                content: digest(text_of(message)?),
                word_of: None,
            })
        };
        let messages = live.clone().filter_map(listed).collect();
        fixture.observed("read_back", &[Seen::LoadedMessages { thread_index, base: 0, messages }])
    };
    let is_own_only = |message: &Message| own_only.contains(&message.message_index);
    assert_eq!(kinds(&|message| Some(message.content.clone())), []);
    assert_eq!(kinds(&|message| (!is_own_only(message)).then(|| message.content.clone())), []);
    assert_eq!(kinds(&|message| is_own_only(message).then(|| message.content.clone())), [Kind::Inconsistent]);
    let altered = |message: &Message| Some(if is_own_only(message) { "other".into() } else { message.content.clone() });
    assert_eq!(kinds(&altered), [Kind::Inconsistent]);
}
