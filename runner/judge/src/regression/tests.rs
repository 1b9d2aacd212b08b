use std::time::Duration;

use searchbench_history::{Exchange, Sizes};
use searchbench_shared::artifacts::{Band, Class};
use searchbench_shared::scenario::Budget;

use super::change::{Change, Outcome};
use crate::metrics::kept_requests;
use crate::results::Results;
use crate::verdict::{Ground, Verdict};
use crate::written::Run;

/// Queries whose own cost spans two orders of magnitude, in no order.
fn cost(row: &Exchange) -> f64 {
    1.02f64.powi((row.query_index * 97 % 240) as i32)
}

fn outcome(run: &Run) -> Outcome {
    run.results().budgets.last().unwrap().regression.as_ref().unwrap().outcome
}

#[test]
fn latency_may_be_a_fifth_worse_by_default() {
    let before = Run::new(&[]);
    before.taking(|_| 12.0).against(&before).assert(Verdict::Pass, "");
    before.taking(|_| 1.0).against(&before).assert(Verdict::Pass, "");
    let reason = "messages.p95_ms regressed from 10 to 12.1, +21% (95% interval +21% to +21%), beyond the limit of 20%";
    before.taking(|_| 12.1).against(&before).assert(Verdict::Fail, reason);
}

#[test]
fn pairing_takes_the_queries_own_spread_out_of_the_interval() {
    let before = Run::new(&[]).taking(cost);
    let results = before.taking(|row| 1.25 * cost(row)).against(&before).results();
    let interval = results.change("messages.p95_ms").unwrap().interval;
    assert!(interval.iter().all(|end| (end.unwrap() - 0.25).abs() < 0.001), "{interval:?}");
    assert_eq!(results.verdict, Verdict::Fail);
}

#[test]
fn one_stall_is_one_event_but_as_many_slow_requests_all_over_are_a_regression() {
    let before = Run::new(&[]);
    let slow_where = |is_slow: fn(u32) -> bool| {
        before.taking(|row| if is_slow(row.query_index) { 90.0 } else { 10.0 }).against(&before)
    };
    let stalled = slow_where(|at| (100..130).contains(&at));
    let scattered = slow_where(|at| at % 8 == 0);
    assert_eq!(stalled.results().metrics["messages.p95_ms"], scattered.results().metrics["messages.p95_ms"]);
    assert_eq!((outcome(&stalled), stalled.results().verdict), (Outcome::Unclear, Verdict::NotProven));
    assert_eq!((outcome(&scattered), scattered.results().verdict), (Outcome::Regressed, Verdict::Fail));
}

#[test]
fn an_unclear_comparison_is_settled_by_most_of_its_measurements() {
    let before = Run::new(&[]);
    let stalled = before.taking(|row| if (100..130).contains(&row.query_index) { 90.0 } else { 10.0 });
    let [same, slower, cached] = [10.0, 20.0, 1.0].map(|ms| before.taking(|_| ms));
    for (repeats, verdict, reason, goes_on) in [
        (&[][..], Verdict::NotProven, "unclear whether that is chance", true),
        (&[&same], Verdict::NotProven, "measured again: 10;", true),
        (&[&same, &same], Verdict::Pass, "", false),
        (&[&slower, &slower], Verdict::Fail, "measured again: 20, 20;", false),
        (&[&stalled, &stalled], Verdict::NotProven, "measured again: 90, 90;", false),
        (&[&cached, &cached], Verdict::NotProven, "1 (as fast as from a cache)", false),
    ] {
        let mut run = stalled.clone().against(&before);
        run.repeats = repeats.iter().copied().cloned().collect();
        run.assert(verdict, reason);
        assert_eq!(run.results().needs_repeat("messages"), goes_on, "{reason}");
    }
}

#[test]
fn queries_that_are_slow_only_when_first_asked_are_not_voted_away() {
    let before = Run::new(&[]);
    let cold = before.taking(|row| if row.query_index % 17 == 0 { 400.0 } else { 10.0 }).against(&before);
    assert_eq!(outcome(&cold), Outcome::Unclear);
    let repeated = cold.with(|run| run.repeats = vec![before.clone(), before.clone()]);
    repeated.assert(Verdict::NotProven, "10 (as fast as from a cache)");
}

#[test]
fn one_baseline_that_is_far_off_excuses_no_run() {
    let run = Run::new(&[]);
    let among = |ms: f64, slowest: f64| {
        let baselines = [10.0, 10.0, slowest].map(|before| run.taking(|_| before));
        outcome(&baselines.iter().fold(run.taking(|_| ms), Run::against))
    };
    assert_eq!([among(13.0, 13.5), among(390.0, 400.0)], [Outcome::Within, Outcome::Unclear]);
}

#[test]
fn a_repeat_with_errors_settles_nothing_in_the_servers_favour() {
    let before = Run::new(&[]);
    let stalled = before.taking(|row| if (100..130).contains(&row.query_index) { 90.0 } else { 10.0 });
    let failing = before.clone().with(|run| run.rows[70].error = Some(searchbench_history::Failure::BadStatus));
    let run = stalled.against(&before).with(|run| run.repeats = vec![before.clone(), failing]);
    run.assert(Verdict::Fail, "in repeat 2, 1 of 240 requests in the window of messages failed");
}

#[test]
fn with_fail_on_both_an_unclear_comparison_matters_only_beside_a_missed_threshold() {
    for (max, verdict, reason) in [(100, Verdict::Pass, ""), (50, Verdict::NotProven, "above 50")] {
        let before = Run::new(&[&format!("budgets.search.p95_target={{max={max}, fail_on='both'}}")]);
        let stalled = before.taking(|row| if (100..130).contains(&row.query_index) { 90.0 } else { 10.0 });
        stalled.against(&before).assert(verdict, reason);
    }
}

#[test]
fn a_baseline_without_the_checks_fits_a_run_with_them() {
    let baseline = &Run::new(&[]).against(&Run::new(&[])).baselines[0];
    assert_eq!(baseline.misfit(&Run::new(&["phases.checks={kind='checks'}"]).results()), None);
    assert!(baseline.misfit(&Run::new(&["phases.checks={kind='messages'}"]).results()).is_some());
}

#[test]
fn the_same_runs_give_the_same_interval() {
    let before = Run::new(&[]).taking(cost);
    let now = before.taking(|row| cost(row) * f64::from(1 + row.query_index % 3)).against(&before);
    let [one, other] = [(); 2].map(|()| now.results().change("messages.p95_ms").unwrap().interval);
    assert!(one == other && one[0] < one[1], "{one:?} {other:?}");
}

#[test]
fn several_baselines_allow_for_the_spread_between_them() {
    let run = Run::new(&[]);
    let among =
        |ms| [10.0, 10.0, 13.0].iter().fold(run.taking(|_| ms), |now, before| now.against(&run.taking(|_| *before)));
    assert_eq!([15.0, 16.0].map(|ms| outcome(&among(ms))), [Outcome::Unclear, Outcome::Regressed]);
    let compared = among(15.0).results().baselines.unwrap();
    assert_eq!(
        (compared.changes["messages.p95_ms"].baseline, compared.changes["messages.p95_ms"].spread),
        (10.0, [10.0, 13.0])
    );
    assert!(compared.remarks[0].contains("ranges from 10 to 13"), "{:?}", compared.remarks);
}

#[test]
fn a_row_sets_its_own_limit_and_smallest_difference() {
    for (keys, expected) in [
        ("max_regression=0.6", Outcome::Within),
        ("max_regression=0.4", Outcome::Regressed),
        ("min_difference=5.1", Outcome::Within),
        ("min_difference=5", Outcome::Regressed),
    ] {
        let before = Run::new(&[&format!("budgets.search.p95_target={{{keys}}}")]);
        assert_eq!(outcome(&before.taking(|_| 15.0).against(&before)), expected, "{keys}");
    }
}

#[test]
fn fail_on_says_how_threshold_and_regression_join() {
    // The threshold is 12: from 10 to 13 misses it and regresses, from 13 only misses, from 5 to 10 only regresses.
    for (keys, fails) in [
        ("fail_on='either'", [true, true, true]),
        ("fail_on='both'", [true, false, false]),
        ("fail_on='budget'", [true, true, false]),
        ("advisory=true", [false, false, false]),
    ] {
        let run = Run::new(&[&format!("budgets.search.p95_target={{max=12, {keys}}}")]);
        let verdicts = [(10.0, 13.0), (13.0, 13.0), (5.0, 10.0)]
            .map(|(before, now)| run.taking(|_| now).against(&run.taking(|_| before)).results().verdict);
        assert_eq!(verdicts.map(|verdict| verdict == Verdict::Fail), fails, "{keys}");
        assert_eq!(run.taking(|_| 13.0).results().verdict == Verdict::Fail, fails[0], "{keys} without a baseline");
    }
}

#[test]
fn a_regression_names_the_class_and_the_band_that_caused_it() {
    let mix = |run: &mut Run| {
        for (at, row) in run.rows.iter_mut().enumerate() {
            row.class = Class::of(searchbench_shared::scenario::PhaseKind::Messages)[at % 5];
            row.band = (row.class != Class::Phrase).then_some(Band::ALL[at % 3]);
        }
    };
    let before = Run::new(&[]).with(mix);
    let slowed =
        |is_slow: fn(&Exchange) -> bool| before.taking(|row| if is_slow(row) { 30.0 } else { 10.0 }).against(&before);
    let reason = slowed(|row| row.class == Class::Phrase).results().reasons.remove(0);
    assert!(reason.ends_with("of the requests that became slow, 100% in class phrase"), "{reason}");
    let reason =
        slowed(|row| row.band == Some(Band::Rare) && row.class < Class::ThreeWords).results().reasons.remove(0);
    assert!(reason.ends_with("100% in band rare, 50% in class one_word, 50% in class two_words"), "{reason}");
}

#[test]
fn a_regression_through_the_generators_lateness_proves_nothing() {
    let before = Run::new(&[]);
    let late_by = |ms| {
        let late = Duration::from_millis(ms);
        let delay = |run: &mut Run| run.rows.iter_mut().for_each(|row| (row.woke_us, row.sent_us) = (late, Some(late)));
        before.taking(|_| 15.0).with(delay).against(&before)
    };
    late_by(4).assert(Verdict::NotProven, "woke late");
    late_by(2).assert(Verdict::Fail, "regressed");
}

#[test]
fn a_single_figure_is_held_against_the_worst_baseline_in_its_own_direction() {
    let run = Run::new(&["budgets.size={metric='sizes.table_bytes', max_regression=0.1}"]);
    let sized = |table| run.clone().with(|run| run.record.sizes = Some(Sizes { table, search_index: 1, database: 1 }));
    let among = |table| outcome(&sized(table).against(&sized(100)).against(&sized(120)));
    assert_eq!(
        [50, 121, 132, 133].map(among),
        [Outcome::Within, Outcome::Within, Outcome::Unclear, Outcome::Regressed]
    );
    assert_eq!(outcome(&sized(1).against(&sized(0))), Outcome::Regressed);

    let budget: Budget = serde_json::from_str(r#"{"metric": "relevance.ndcg_at_10", "min": 0.5}"#).unwrap();
    let quality = |now| Change::new(now, vec![1.0], None).unwrap().outcome(&budget, budget.regression_limit().unwrap());
    assert_eq!([2.0, 0.95, 0.94].map(quality), [Outcome::Within, Outcome::Within, Outcome::Regressed]);
}

#[test]
fn other_baselines_replace_the_rows_reasons_and_no_others() {
    let fast = Run::new(&["valid_for.messages=90000"]);
    let slow = fast.taking(|_| 20.0);
    let kinds = |results: &Results| Vec::from_iter(results.grounds().map(|(ground, _)| ground));
    let mut results = slow.clone().against(&fast).results();
    assert_eq!(kinds(&results), [Ground::Terms, Ground::Regression]);
    results.decide(&slow.timings(), &[], &slow.clone().against(&slow).baselines);
    assert_eq!((kinds(&results), results.verdict), (vec![Ground::Terms], Verdict::NotProven));
}

#[test]
fn another_corpus_workload_or_load_method_is_refused_by_name() {
    let baseline = &Run::new(&[]).against(&Run::new(&[])).baselines[0];
    for (set, cause) in [
        ("seed=2", "another corpus: seed was 1 and is now 2."),
        ("corpus.messages=30000", "another corpus: corpus.messages was 20000 and is now 30000."),
        ("replay.window_s=5", "another workload: phases.messages.measured was 240 and is now 300."),
        ("queries.german_share=1", "another workload: queries.german_share was 0.5 and is now 1."),
        ("load.method=plain", "another load method: load.method was deferred and is now plain."),
        ("budgets.size={metric='sizes.table_bytes', max_regression=0.1}", "it has no `sizes.table_bytes`"),
    ] {
        let misfit = baseline.misfit(&Run::new(&[set]).results()).unwrap();
        assert!(misfit.contains(cause), "{misfit}");
    }
    assert_eq!(baseline.misfit(&Run::new(&["budgets.search.p95_target.max=7", "name=other"]).results()), None);
}

#[test]
fn another_host_or_set_up_is_pointed_out_and_so_is_a_gate_that_cannot_fail() {
    let before = Run::new(&[]).with(|run| run.record.profile.host.cpus = 4096);
    let remarks =
        Run::new(&["replay.timeout_s=9", "budgets=false"]).against(&before).results().baselines.unwrap().remarks;
    let expected = [
        "another host, which alone may change latency: cpus was 4096",
        "timeout_s was 30 and is now 9",
        "no change can fail",
    ];
    assert!(
        remarks.len() == 3 && remarks.iter().zip(expected).all(|(remark, part)| remark.contains(part)),
        "{remarks:?}"
    );
}

#[test]
fn a_long_window_is_thinned_evenly_over_time_and_searchers() {
    assert!(kept_requests(2160).eq(0..2160));
    for measured in [10_001, 20_000, 240_000, 1_000_000_000] {
        let kept = Vec::from_iter(kept_requests(measured));
        assert!(kept.len() == 10_000 && kept.is_sorted_by(|a, b| a < b) && kept[9_999] < measured as usize);
        for searcher in 0..24 {
            let share = kept.iter().filter(|at| **at % 24 == searcher).count();
            assert!((300..550).contains(&share), "{share} of {measured}");
        }
    }
    let before = Run::new(&["replay={rate=3000, warmup_s=0}"]).taking(cost);
    before.taking(|row| 1.3 * cost(row)).against(&before).assert(Verdict::Fail, "(95% interval +30% to +30%)");
}
