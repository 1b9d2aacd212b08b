use std::time::Duration;

use clap::Parser;

use super::*;
use crate::cli::{Cli, Verb};
use crate::findings::{Example, Kind};
use crate::history::tests::answered;
use crate::pipeline::Job;
use crate::record::Ending;
use crate::system::host::Mode;

/// A finished run of the first phase of `smoke`, 60 + 240 requests of 10 ms, to be spoilt by a test.
struct Run {
    record: Record,
    rows: Vec<Exchange>,
}

impl Run {
    fn new(assignments: &[&str]) -> Self {
        let sets = ["phases={prefix=false, probe=false}"].iter().chain(assignments).flat_map(|set| ["--set", set]);
        let Verb::Run(args) = Cli::parse_from(["searchbench", "run", "smoke"].into_iter().chain(sets)).verb else {
            panic!()
        };
        let record = Record { ending: Ending::Finished, ..Job::new(Command::Run, &args).unwrap().1 };
        let rows = (0..300).map(|query_index| Exchange {
            query_index,
            warmup: query_index < 60,
            hits: vec!["id".into()],
            ..answered(10)
        });
        Self { record, rows: rows.collect() }
    }

    fn with(mut self, spoil: impl FnOnce(&mut Self)) -> Self {
        spoil(&mut self);
        self
    }

    fn results(&self) -> Results {
        let mut evidence = Evidence::new(&self.record);
        self.rows.iter().for_each(|row| evidence.add(row).unwrap());
        Results::new(&self.record, evidence)
    }

    #[track_caller]
    fn assert(&self, verdict: Verdict, reason: &str) {
        let results = self.results();
        assert_eq!(results.verdict, verdict, "{:?}", results.reasons);
        assert!(
            results.reasons.first().map_or(reason.is_empty(), |first| first.contains(reason)),
            "{:?}",
            results.reasons
        );
    }
}

fn leak(run: &mut Run) {
    run.record.findings.add(Kind::Leak, "messages", Example { request: None, detail: String::new() });
}

const TIGHT: &str = "budgets.search.p95_target.max=9";

#[test]
fn a_budget_holds_up_to_its_threshold() {
    Run::new(&["budgets.search.p95_target.max=10"]).assert(Verdict::Pass, "");
    Run::new(&[TIGHT]).assert(Verdict::Fail, "messages.p95_ms is 10, above 9");
    Run::new(&["budgets.floor={metric='messages.p50_ms', min=10}"]).assert(Verdict::Pass, "");
    Run::new(&["budgets.floor={metric='messages.p50_ms', min=11}"]).assert(Verdict::Fail, "is 10, below 11");
}

#[test]
fn a_wrong_answer_fails_on_any_host_and_however_the_run_ends() {
    for ending in [Ending::Finished, Ending::Interrupted, Ending::Failed("disk full".into())] {
        let run = Run::new(&["valid_for.messages=90000"]).with(leak).with(|run| run.record.ending = ending);
        run.assert(Verdict::Fail, "leak in messages");
    }
}

#[test]
fn a_failure_of_the_tool_outranks_doubts_and_budgets() {
    let run = || Run::new(&[TIGHT, "valid_for.messages=90000"]);
    run().with(|run| run.record.ending = Ending::Failed("disk full".into())).assert(Verdict::Error, "disk full");
    run().with(|run| run.record.ending = Ending::Open).assert(Verdict::Error, "was killed");
    let starved =
        |run: &mut Run| (run.rows[70].error, run.rows[70].detail) = (Some(Failure::Generator), Some("no files".into()));
    run().with(starved).assert(Verdict::Error, "the load generator, not the server");
}

#[test]
fn a_scheduled_request_without_a_row_is_never_a_pass() {
    for lost in [0, 299] {
        Run::new(&[]).with(|run| drop(run.rows.remove(lost))).assert(Verdict::Error, "1 scheduled requests");
    }
    let run = Run::new(&[]);
    let mut evidence = Evidence::new(&run.record);
    assert!(evidence.add(&run.rows[0]).is_ok() && evidence.add(&run.rows[0]).is_err());
}

#[test]
fn a_run_outside_the_budgets_terms_proves_nothing_either_way() {
    for budget in [TIGHT, "budgets.search.p95_target.max=500"] {
        Run::new(&[budget, "valid_for.messages=20001"]).assert(Verdict::NotProven, "20000 messages");
        Run::new(&[budget, "valid_for.window_s=5"]).assert(Verdict::NotProven, "the window of messages is 4 s");
        Run::new(&[budget])
            .with(|run| run.record.ending = Ending::Interrupted)
            .assert(Verdict::NotProven, "interrupted");
        let run = Run::new(&[budget, "profile={cpus=1, memory_gib=1e6, min_memory_share=1}"]);
        assert_eq!(run.record.profile.mode, Mode::Below);
        run.assert(Verdict::NotProven, "below the profile");
    }
}

#[test]
fn lateness_excuses_a_budget_only_if_it_alone_broke_it() {
    let late_by = |ms| {
        move |run: &mut Run| {
            let late = Duration::from_millis(ms);
            run.rows.iter_mut().for_each(|row| (row.woke_us, row.sent_us) = (late, Some(late)));
        }
    };
    Run::new(&[]).with(late_by(9)).assert(Verdict::Pass, "");
    Run::new(&[TIGHT]).with(late_by(1)).assert(Verdict::NotProven, "woke late");
    Run::new(&["budgets.search.p95_target.max=8"]).with(late_by(1)).assert(Verdict::Fail, "above 8");
}

#[test]
fn errors_fail_a_run_above_their_share_in_the_window_or_the_warm_up() {
    let fail = |rows: std::ops::Range<usize>| {
        |run: &mut Run| run.rows[rows].iter_mut().for_each(|row| row.error = Some(Failure::BadStatus))
    };
    Run::new(&[]).with(fail(0..1)).assert(Verdict::Fail, "1 of 60 requests in the warm-up");
    Run::new(&[]).with(fail(60..61)).assert(Verdict::Fail, "1 of 240 requests in the window");
    Run::new(&["replay.max_error_share=0.025"]).with(fail(60..66)).assert(Verdict::Pass, "");
    Run::new(&["replay.max_error_share=0.025"]).with(fail(60..67)).assert(Verdict::Fail, "7 of 240");
}

#[test]
fn a_budget_never_passes_on_too_few_samples() {
    let sets = [
        "budgets.phrases={metric='messages.class.phrase.p95_ms', max=500}",
        "queries.classes={one_word=0, phrase=0.5}",
    ];
    let phrases = |count: usize| {
        move |run: &mut Run| {
            run.rows[60..60 + count].iter_mut().for_each(|row| row.class = searchbench_shared::artifacts::Class::Phrase)
        }
    };
    Run::new(&sets).assert(Verdict::Fail, "has 0 samples and needs 100");
    Run::new(&sets).with(phrases(99)).assert(Verdict::Fail, "has 99 samples and needs 100");
    Run::new(&sets).with(phrases(100)).assert(Verdict::Pass, "");
}

#[test]
fn a_budget_passes_only_on_its_whole_phase() {
    for (rows, passes) in [(300, true), (299, false)] {
        let run = Run::new(&[]).with(|run| run.rows.truncate(rows)).with(|run| run.record.ending = Ending::Interrupted);
        let budget = &run.results().budgets[0];
        assert_eq!((budget.value, budget.pass), (Some(10.0), passes));
    }
}

#[test]
fn a_phase_without_one_hit_is_no_pass() {
    let empty = |run: &mut Run| run.rows.iter_mut().for_each(|row| row.hits.clear());
    Run::new(&[]).with(empty).assert(Verdict::NotProven, "no answer of messages had a hit");
    Run::new(&[TIGHT]).with(empty).assert(Verdict::Fail, "above 9");
}

#[test]
fn a_probe_with_next_to_nothing_to_hide_proves_nothing() {
    for (share, doubted) in [("corpus.probe_share=0.004", true), ("corpus.probe_share=0.005", false)] {
        let mut run = Run::new(&["phases.probe={kind='probe'}", share]);
        run.record.ending = Ending::Interrupted;
        let reasons = record_alone(&run.record).reasons;
        assert_eq!(reasons.iter().any(|reason| reason.contains("probe term")), doubted);
    }
}
