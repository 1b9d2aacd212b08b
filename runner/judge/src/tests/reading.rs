//! How a history is read: once, in order, and alike however it is cut into parts.

use searchbench_history::parts::{self, PartWriter};
use searchbench_history::{Exchange, Matching, Seen, observation_log};

use super::fixture::{Fixture, PAGE_SIZE, write_requests};
use crate::finding::Kind;
use crate::judge::Judge;
use crate::written::answered;

#[test]
fn a_run_that_asks_as_it_goes_reads_each_row_once_and_ends_where_verify_does() {
    let fixture = Fixture::new();
    let run = tempfile::tempdir().unwrap();
    let mut judge = Judge::new(run.path());
    let failure =
        |phase| observation_log::append(run.path(), phase, Seen::Failure { detail: "refused".into() }).unwrap();
    failure("load");
    assert_eq!(judge.findings(&fixture.record).unwrap().0.len(), 1);
    write_requests(run.path(), &[Exchange { hits: vec![], ..fixture.one_word(1..4).1 }]);
    assert_eq!(judge.findings(&fixture.record).unwrap().0.len(), 2);
    failure("writes");
    let verified = serde_json::to_value(Judge::new(run.path()).results(&fixture.record).unwrap()).unwrap();

    std::fs::write(&parts::list(run.path()).unwrap()[0], "a second reading would fail").unwrap();
    assert_eq!(serde_json::to_value(judge.results(&fixture.record).unwrap()).unwrap(), verified);
    assert_eq!(verified["findings"].as_array().unwrap().len(), 3);
}

#[test]
fn a_long_history_gives_the_first_examples_and_exact_figures() {
    let fixture =
        Fixture::with(&["replay={rate=10_000, warmup_s=0, window_s=7}", "phases.prefix=false"], Matching::Exact);
    let run = tempfile::tempdir().unwrap();
    let mut writer = PartWriter::new(run.path(), "messages").unwrap();
    let mut wrong = Vec::new();
    for query in fixture.artifacts.schedule("messages").unwrap().map(Result::unwrap) {
        let is_dropped = query.must_count > 0 && query.query_index % 5000 < 2;
        wrong.extend(is_dropped.then_some(query.query_index));
        let hits = if is_dropped { vec![] } else { fixture.must(&query).into_iter().take(PAGE_SIZE).collect() };
        let taken = answered(u64::from(query.query_index * 7919 % 70_000) + 1);
        let row = Exchange { hits, searcher_index: query.searcher_index, query_index: query.query_index, ..taken };
        writer.push(Some(Exchange { class: query.class, query: query.query, ..row })).unwrap();
    }
    writer.close_part().unwrap();

    let results = Judge::new(run.path()).results(&fixture.record).unwrap();
    let [finding] = &results.findings[..] else { panic!("{:?}", results.findings) };
    assert_eq!((finding.kind, finding.count), (Kind::MissingHit, wrong.len() as u64));
    let examples = finding.examples.iter().map(|example| example.request.as_ref().unwrap().query_index.unwrap());
    assert_eq!(Vec::from_iter(examples), wrong[..5]);
    assert_eq!(
        ["p50", "p99", "max"].map(|name| results.metrics[&format!("messages.{name}_ms")]),
        [35_000.0, 69_300.0, 70_000.0]
    );
}
