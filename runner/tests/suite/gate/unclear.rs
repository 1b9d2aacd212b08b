//! What may be chance, or the generator's own doing, is neither a pass nor a failure.

use std::fs;
use std::ops::Range;
use std::time::Duration;

use axum::Json;
use nix::sys::signal::Signal;

use crate::rig::{Finished, Loaded, Proxy, Running, Sandbox, eventually};

/// 100 requests, and a p95 that may not regress.
const GATED: [&str; 4] = [
    "phases={prefix=false, probe=false}",
    "replay={warmup_s=0, window_s=1}",
    "budgets.tail={metric='messages.p95_ms', max_regression=0.2, min_difference=1500}",
    "read_back.threads=1",
];
/// Every answer takes this long, so that the noise of the host cannot look like a cache.
const USUAL: Duration = Duration::from_secs(2);
/// Few enough, and so close together, that they may be one stall.
const SLOW: Range<usize> = 40..47;

/// Replays against the baseline. `is_slow` picks searches by their number.
fn replay(loaded: &Loaded, flags: &[&str], is_slow: fn(usize) -> bool) -> (Finished, usize) {
    let proxy = Proxy::start(loaded, move |search| async move {
        let pause = tokio::time::sleep(if is_slow(search.nth) { 3 * USUAL } else { USUAL });
        Json(tokio::join!(search.forward(), pause).0)
    });
    let run = Running::start(loaded.replay_command(&proxy, &GATED).args(flags)).finish();
    (run, proxy.searches())
}

#[test]
fn an_unclear_comparison_is_measured_again_and_never_a_pass() {
    let loaded = Loaded::start();
    let sandbox = &loaded.sandbox;
    replay(&loaded, &[], |_| false).0.expect(0, "");
    fs::rename(sandbox.newest_run(), sandbox.path("fast")).unwrap();

    let (always, searches) = replay(&loaded, &["--baseline", "fast"], |nth| SLOW.contains(&(nth % 100)));
    let results = always.expect(3, "unclear whether that is chance; measured again").results();
    assert_eq!(searches, 300);
    crate::documents::assert_results_fit_their_schema(&results);

    let (once, _) = replay(&loaded, &["--baseline", "fast"], |nth| SLOW.contains(&nth));
    let results = once.expect(0, "messages is measured again").results();
    assert_eq!(results["repeats"].as_array().unwrap().len(), 2);
    fs::rename(sandbox.newest_run(), sandbox.path("settled")).unwrap();
    for line in ["verify settled --json", "compare fast settled --json"] {
        assert_eq!(sandbox.run(line, &[]).expect(0, "").results(), results, "{line}");
    }
    fs::remove_dir_all(sandbox.path("settled/repeats/2")).unwrap();
    sandbox.run("verify settled", &[]).expect(2, "repeats/2/history/messages.00000.parquet is missing");
}

#[test]
fn a_wrong_answer_in_a_repeat_fails_the_run() {
    let loaded = Loaded::start();
    replay(&loaded, &[], |_| false).0.expect(0, "");
    fs::rename(loaded.sandbox.newest_run(), loaded.sandbox.path("fast")).unwrap();
    let proxy = Proxy::start(&loaded, |search| async move {
        let nth = search.nth;
        let pause = tokio::time::sleep(if SLOW.contains(&nth) { 3 * USUAL } else { USUAL });
        let mut answer = tokio::join!(search.forward(), pause).0;
        if nth >= 100 {
            answer["items"] = serde_json::json!([]);
        }
        Json(answer)
    });
    let mut command = loaded.replay_command(&proxy, &GATED);
    Running::start(command.args(["--baseline", "fast"])).finish().expect(1, "missing_hit in messages");
}

#[test]
fn a_pause_of_the_generator_in_a_staircase_proves_nothing() {
    let stages = "stages=[{name='one', seconds=6, rate=20}, {name='two', seconds=2, rate=50}]";
    let sets = [
        "phases={messages=false, prefix=false, probe=false}",
        &format!("phases.stairs={{kind='mixed', warmup_s=0, stage_budget={{p95_ms=1500, error_share=0}}, {stages}}}"),
        "budgets.held={metric='stairs.held_rate', min=20}",
        "rewrite.enabled=false",
        "read_back.threads=1",
    ];
    let sandbox = Sandbox::new();
    let mut run = Running::start(&mut sandbox.command("run tiny.toml", &sets));
    run.until("phase stairs");
    eventually("the phase has begun", || sandbox.newest_run().join("history").exists());
    std::thread::sleep(Duration::from_millis(500));
    run.signal(Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(3));
    run.signal(Signal::SIGCONT);
    run.finish().expect(3, "stairs.held_rate is 0, below 20, but only because the load generator woke late");
}
