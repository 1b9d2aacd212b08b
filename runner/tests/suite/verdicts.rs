//! Whole runs on a throwaway PostgreSQL, and their exit codes.

use std::fs;

use crate::rig::{Running, Sandbox};

const SHORT: &str = "phases={prefix=false, probe=false}";

#[test]
fn smoke_passes_with_every_figure_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    // A test's timings prove nothing, so the budget here is one that any answered run meets.
    let run = sandbox.run("run smoke", &["budgets.search.p95_target.max=29999"]).expect(0, "verdict: pass");
    let row = run.stdout.lines().find(|line| line.starts_with("search.p95_target")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace().skip(3)), ["<=", "29999", "yes", "240", "20000", "unchecked"]);
    assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());

    let results = sandbox.newest_results();
    let names = "corpus.messages load.seconds messages.samples messages.p95_ms messages.class.phrase.p95_ms \
                 messages.send_lag_p99_ms prefix.p95_ms probe.p50_difference_ms sizes.search_index_share \
                 rewrite.rewrite_seconds_per_million rewrite.index_build_seconds_per_million";
    for name in names.split_whitespace() {
        assert!(results["metrics"][name].is_number(), "{name}");
    }
    assert_eq!((&results["profile"]["fsync"], &results["scenario"]["rate_limits"]), (&"on".into(), &"raised".into()));
    crate::documents::assert_results_fit_their_schema(&results);
    crate::documents::assert_the_documented_queries_give_rows(&sandbox);
}

#[test]
fn a_budget_below_the_measured_value_exits_1() {
    let budget = ["replay.window_s=1", "budgets.tight={metric='messages.p95_ms', max=0.001}"];
    let run = Sandbox::new().run("run tiny.toml --json", &[&[SHORT], &budget[..]].concat()).expect(1, "above 0.001");
    let row = &run.results()["budgets"][0];
    assert_eq!(
        (&row["pass"], &row["samples"], row["value"].as_f64()),
        (&false.into(), &100.into(), Some(run.metric("messages.p95_ms")))
    );
}

#[test]
fn a_database_that_is_not_durable_exits_3() {
    for setting in ["fsync", "synchronous_commit"] {
        let off = format!("postgres.settings.{setting}=off");
        Sandbox::new().run("run tiny.toml", &[SHORT, &off]).expect(3, &format!("PostgreSQL runs with {setting} off"));
    }
}

#[test]
fn search_on_a_smaller_corpus_exits_3() {
    let shorter = [
        "rate_limits=raised",
        "replay={rate=100, warmup_s=0, window_s=1, min_samples=100}",
        "valid_for.window_s=1",
        "phases={probe=false, checks=false}",
    ];
    Sandbox::new()
        .run("run search --messages 2000", &shorter)
        .expect(3, "the corpus has 2000 messages, and the budgets are valid for 2000000");
}

#[test]
fn the_server_is_measured_with_its_default_limits_whatever_the_environment_says() {
    let sandbox = Sandbox::new();
    let mut command = sandbox
        .command("run tiny.toml --json", &["rate_limits=default", "target.rate_limit=false", "replay.window_s=1"]);
    Running::start(command.env("SEARCHBENCH_NO_RATE_LIMITS", "true")).finish().expect(1, "429 Too Many Requests");
}

#[test]
fn a_larger_host_holds_server_and_database_to_the_profiles_cpus() {
    let sandbox = Sandbox::new();
    let profile = "profile={cpus=1, memory_gib=0.1, min_memory_share=0.9}";
    let mut run = Running::start(&mut sandbox.command("run tiny.toml --json", &[SHORT, profile, "replay.window_s=2"]));
    run.until("phase messages");
    let mut held = Vec::new();
    for status in sandbox.processes().iter().filter_map(|process| fs::read_to_string(process.join("status")).ok()) {
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned();
        if field("Name:") != "sh" && field("Pid:") != run.id().to_string() {
            assert!(field("Cpus_allowed_list:").parse::<u32>().is_ok(), "{status}");
            held.push(field("Name:"));
        }
    }
    assert!(held.contains(&"postgres".into()) && held.contains(&"searchbench".into()), "{held:?}");
    let mode = if std::thread::available_parallelism().unwrap().get() == 1 { "match" } else { "emulated" };
    assert_eq!(run.finish().expect(0, "").results()["profile"]["mode"], mode);
}

#[test]
fn a_server_or_seeding_step_that_fails_is_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    for (set, cause) in [
        ("target.server.command=['sh', '-c', 'echo no config; exit 7']", "the server ended with exit status: 7"),
        ("target.server.command=['no-such-program']", "cannot start the server, no-such-program"),
        ("target.seed.user.2.json.locale=fr", "`seed.user[2]` failed for author-01: PATCH /api/v1/me answered 422"),
    ] {
        sandbox.run("run tiny.toml", &[set]).expect(4, cause);
        assert_eq!(sandbox.newest_results()["verdict"], "error");
        assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());
    }
}
