//! Verdicts and budgets, on written-out runs.

use std::time::Duration;

use searchbench_history::{Ending, Failure, Mode};

use crate::budgets::Standing;
use crate::evidence::Evidence;
use crate::finding::{Example, Kind};
use crate::judge::record_alone;
use crate::verdict::Verdict;
use crate::written::Run;

fn leak(run: &mut Run) {
    run.findings.add(Kind::Leak, "messages", Example { request: None, detail: String::new(), why: None });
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
    let late = Run::new(&[TIGHT]).with(late_by(1));
    late.assert(Verdict::NotProven, "woke late");
    assert!(late.results().grounds().any(|(ground, _)| ground.spoils_figures()));
    Run::new(&["budgets.search.p95_target.max=8"]).with(late_by(1)).assert(Verdict::Fail, "above 8");
}

#[test]
fn requests_that_were_open_in_a_pause_or_behind_its_bunch_are_forgiven_its_length_and_no_more() {
    let pause = |slow: std::ops::Range<usize>, took_ms: u64| {
        move |run: &mut Run| {
            for (row, nth) in run.rows.iter_mut().zip(0..) {
                row.due_us = Duration::from_secs(nth) / 60;
                row.woke_us = row.due_us;
                row.sent_us = Some(row.due_us);
                row.finished_us += row.due_us;
            }
            let resumed = run.rows[100].due_us + Duration::from_secs(1);
            for row in &mut run.rows[100..160] {
                row.woke_us = resumed;
                row.sent_us = Some(resumed);
                row.finished_us = resumed + Duration::from_millis(400);
            }
            for row in &mut run.rows[slow] {
                row.finished_us = row.due_us + Duration::from_millis(took_ms);
            }
        }
    };
    for beside_the_pause in [80..100, 160..180] {
        Run::new(&[]).with(pause(beside_the_pause.clone(), 1400)).assert(Verdict::NotProven, "woke late");
        Run::new(&[]).with(pause(beside_the_pause, 1600)).assert(Verdict::Fail, "above 500");
    }
    Run::new(&[]).with(pause(200..220, 1400)).assert(Verdict::Fail, "above 500");
}

#[test]
fn requests_that_went_out_in_a_bunch_after_a_pause_prove_nothing_against_the_server() {
    let pause = |run: &mut Run| {
        for row in &mut run.rows[100..140] {
            row.woke_us = Duration::from_secs(3);
            row.sent_us = Some(row.woke_us);
            row.finished_us = Duration::from_secs(4);
        }
    };
    Run::new(&[]).with(pause).assert(Verdict::NotProven, "above 500, but only because the load generator woke late");
    let refused = |at: usize| move |run: &mut Run| run.rows[at].error = Some(Failure::BadStatus);
    Run::new(&["budgets=false"]).with(pause).with(refused(100)).assert(Verdict::NotProven, "woke late");
    Run::new(&["budgets=false"]).with(pause).with(refused(99)).assert(Verdict::Fail, "1 of 240 requests");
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
        let reasons = record_alone(&run.record).unwrap().reasons;
        assert_eq!(reasons.iter().any(|reason| reason.contains("probe term")), doubted);
    }
}

#[test]
fn a_tolerance_lets_a_budget_be_missed_by_its_share_and_no_more() {
    for (row, verdict, reason) in [
        ("max=8, tolerance=0.25", Verdict::Pass, ""),
        ("max=8, tolerance=0.24", Verdict::Fail, "is 10, above 8 and its tolerance of 24%"),
        ("min=12.5, tolerance=0.2", Verdict::Pass, ""),
        ("min=12.5, tolerance=0.19", Verdict::Fail, "is 10, below 12.5 and its tolerance of 19%"),
    ] {
        let run = Run::new(&[&format!("budgets.row={{metric='messages.p50_ms', {row}}}")]);
        run.assert(verdict, reason);
        assert_eq!(run.results().budgets[1].standing == Standing::Tolerated, verdict == Verdict::Pass);
    }
}

#[test]
fn an_advisory_row_is_shown_as_missed_and_fails_nothing() {
    for (row, verdict, reason) in [
        ("metric='messages.p99_ms'", Verdict::Pass, ""),
        ("metric='messages.p99_ms', advisory=false", Verdict::Fail, "above 9"),
        ("metric='messages.p95_ms', advisory=true", Verdict::Pass, ""),
    ] {
        let run = Run::new(&["replay.min_tail_samples=2", &format!("budgets.row={{{row}, max=9}}")]);
        run.assert(verdict, reason);
        assert!(!run.results().budgets[1].pass);
    }
}

#[test]
fn a_metric_without_a_value_meets_neither_a_minimum_nor_a_maximum() {
    for limit in ["min=0", "max=1e9", "max_regression=0.5"] {
        let row = format!("budgets.row={{metric='messages.postgres.temp_files', {limit}}}");
        Run::new(&[&row]).assert(Verdict::Fail, "was not measured");
    }
}

#[test]
fn a_row_that_cannot_work_is_refused_with_its_key() {
    for (row, refusal) in [
        ("metric='messages.p95_ms'", "row.metric`: add a `min`, a `max` or a `max_regression`"),
        ("metric='messages.p95_ms', min=1, max=2", "row.min`: a row has `min` or `max`"),
        ("metric='messages.p95_ms', max=2, tolerance=10", "row.tolerance`: use a share"),
        ("metric='messages.p95_ms', max=2, tolerance=-0.1", "row.tolerance`: use a share"),
        ("metric='messages.p95_ms', max_regression=20", "row.max_regression`: use a share"),
        ("metric='messages.p95_ms', max=2, min_difference=-1", "row.min_difference`: use 0 or more"),
        ("metric='messages.p95_ms', max_regression=0.1, tolerance=0.1", "row.tolerance`: it applies to"),
        ("metric='messages.p95_ms', max_regression=0.1, fail_on='both'", "row.fail_on`: this needs a `min`"),
        ("metric='messages.p95_ms', max=2, max_regression=0.1, fail_on='budget'", "no regression counts"),
        ("metric='load.seconds', max=2, fail_on='both'", "row.fail_on`: this needs a `max_regression`"),
        ("metric='load.seconds', max=2, min_difference=1", "row.min_difference`: this needs"),
        ("metric='messages.p96_ms', max=2, advisory=true", "this run has no metric `messages.p96_ms`"),
        ("metric='messages.p99_ms', max=2", "needs 500 samples, and the phase takes 240"),
        ("metric='messages.p95_ms', max=20000, tolerance=0.5", "a request that timed out would meet"),
    ] {
        let error = Run::open(&["replay.max_error_share=0.1", &format!("budgets.row={{{row}}}")]).err().unwrap();
        assert!(error.to_string().contains(refusal), "{error}");
    }
}

#[test]
fn a_class_that_the_target_lacks_lowers_the_phases_min_samples_but_no_budgets() {
    let sending = |rows: u32| {
        Run::new(&[]).with(|run| {
            run.rows.truncate(rows as usize);
            run.unsupported = (rows..300).collect();
        })
    };
    sending(160).assert(Verdict::Pass, "");
    sending(159).assert(Verdict::Fail, "messages.p95_ms has 99 samples and needs 100");
    sending(60).assert(Verdict::Fail, "messages has 0 samples and needs 1");
}

#[test]
fn requests_that_were_not_sent_count_once_and_dilute_no_error() {
    let failing = |errors: usize| {
        Run::new(&["replay.max_error_share=0.01"]).with(|run| {
            run.rows.truncate(160);
            run.rows[60..60 + errors].iter_mut().for_each(|row| row.error = Some(Failure::BadStatus));
            // A staircase names again what follows its stop.
            run.unsupported = (160..300).chain(160..300).collect();
        })
    };
    failing(1).assert(Verdict::Pass, "");
    failing(2).assert(Verdict::Fail, "2 of 100 requests in the window");
}
