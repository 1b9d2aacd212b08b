use std::time::Duration;

use indexmap::IndexMap;
use searchbench_history::{Exchange, Failure};
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::Scenario;

use super::*;
use crate::written::answered;

/// The metrics of the phase at `phase` in the `search` scenario, with these rows in its window.
fn measure(phase: usize, clock: Clock, rows: impl IntoIterator<Item = Exchange>) -> IndexMap<String, f64> {
    let scenario = Scenario::open("search", &[]).unwrap().0;
    let mut timings = Timings::new(scenario.plans().remove(phase), &scenario.replay, true);
    for (row, query_index) in rows.into_iter().zip(0..) {
        assert!(timings.add(&Exchange { query_index, ..row }));
    }
    let mut metrics = Metrics::default();
    timings.measure(clock, &mut metrics).unwrap();
    metrics.values()
}

#[test]
fn percentiles_are_exact_by_nearest_rank() {
    let metrics = measure(0, Clock::Due, (1..=201).rev().map(answered));
    let found = ["p50", "p95", "p99", "max"].map(|name| metrics[&format!("messages.{name}_ms")]);
    assert_eq!(found, [101.0, 191.0, 199.0, 201.0]);
}

#[test]
fn percentiles_of_classes_are_never_averaged() {
    let slow = Exchange { class: Class::Phrase, ..answered(1000) };
    let metrics = measure(0, Clock::Due, [vec![answered(1); 990], vec![slow; 10]].concat());
    assert_eq!((metrics["messages.p95_ms"], metrics["messages.class.phrase.p95_ms"]), (1.0, 1000.0));
    assert_eq!(metrics["messages.class.negation.samples"], 0.0);
    assert!(!metrics.contains_key("messages.class.negation.p95_ms"));
}

#[test]
fn a_failure_counts_at_the_larger_of_its_time_and_the_timeout() {
    let failed = |ms| Exchange { error: Some(Failure::BadStatus), ..answered(ms) };
    let metrics = measure(0, Clock::Due, [answered(5), failed(1), failed(40_000)]);
    assert_eq!((metrics["messages.p50_ms"], metrics["messages.max_ms"]), (30_000.0, 40_000.0));
    assert_eq!(metrics["messages.error_share"], 2.0 / 3.0);
}

#[test]
fn the_warm_up_is_not_measured() {
    let metrics = measure(0, Clock::Due, [Exchange { warmup: true, ..answered(900) }, answered(5)]);
    assert_eq!((metrics["messages.samples"], metrics["messages.max_ms"]), (1.0, 5.0));
}

#[test]
fn lateness_can_be_taken_off_but_waiting_at_the_cap_cannot() {
    let row = Exchange { woke_us: Duration::from_millis(3), sent_us: Some(Duration::from_millis(10)), ..answered(30) };
    let names = ["p95_ms", "send_lag_p99_ms", "lateness_p99_ms", "service_p95_ms"];
    let figures = |clock| names.map(|name| measure(0, clock, [row.clone()])[&format!("messages.{name}")]);
    assert_eq!(figures(Clock::Due), [30.0, 10.0, 3.0, 20.0]);
    assert_eq!(figures(Clock::Woke), [27.0, 7.0, 0.0, 20.0]);
}

#[test]
fn the_probe_difference_has_no_sign() {
    for [hidden, absent] in [[57, 2], [2, 57]] {
        let rows =
            [(Class::Hidden, hidden), (Class::Absent, absent)].map(|(class, ms)| Exchange { class, ..answered(ms) });
        assert_eq!(measure(2, Clock::Due, rows)["probe.p50_difference_ms"], 55.0);
    }
}
