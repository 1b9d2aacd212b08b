//! Runs that are interrupted or killed.

use nix::sys::signal::Signal;

use crate::rig::{Postgres, Running, Sandbox, Server, eventually};

const BINARY: &str = env!("CARGO_BIN_EXE_searchbench");
pub const SLEEPING: &str = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
/// Holds a load at the point where its rows are in and its indexes are set aside.
pub const STALLED_LOAD: &str = "target.load.after=[{sql='SELECT pg_sleep(300)'}]";
/// Per stage: the line that announces it, a setting that makes it last, and its name in the results.
pub const STAGES: [(&str, &str, &str); 8] = [
    ("generating", "corpus={messages=5000000, part_messages=100000}", "generating"),
    ("creating a local PostgreSQL", "seed=1", "opening the database"),
    ("starting the server", "target.server.command=['sh', '-c', 'sleep 300 & sleep 300']", "seeding"),
    ("seeding", "world.authors=5000", "seeding"),
    ("loading messages", STALLED_LOAD, "loading"),
    ("reading threads back", "replay={rate=1, window_s=10}", "reading threads back"),
    ("phase prefix", "phases.prefix.window_s=300", "replaying prefix"),
    ("writing in the scratch space: done", "target.search_index.find_phrase.sql=SELECT pg_sleep(300), $1::text", ""),
];

#[test]
fn ctrl_c_in_any_stage_leaves_results_and_nothing_else() {
    let sandbox = Sandbox::new();
    for (line, set, stage) in STAGES {
        let mut run = Running::start(&mut sandbox.command("run tiny.toml", &[set]));
        run.until(line);
        run.signal(Signal::SIGINT);
        run.finish().expect(3, &format!("interrupted while {stage}"));
        assert_eq!(sandbox.newest_results()["verdict"], "not_proven");
        assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty(), "{line}");
        assert!(stage != "generating" || sandbox.list("artifacts") == [sandbox.path("artifacts/runs")]);
    }
    assert!(sandbox.newest_results()["metrics"]["messages.p95_ms"].is_number());
}

#[test]
fn an_interrupted_or_killed_gen_leaves_no_corpus() {
    let sandbox = Sandbox::new();
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let mut run = Running::start(&mut sandbox.command("gen --messages 5000000", &[]));
        run.until("generating");
        eventually("it writes", || sandbox.list("artifacts").len() == 2);
        run.signal(signal);
        assert_eq!(run.finish().code, (signal == Signal::SIGINT).then_some(3));
        assert_eq!(sandbox.list("artifacts").is_empty(), signal == Signal::SIGINT);
    }
    let corpus = sandbox.run("gen tiny.toml", &[]).expect(0, "").stdout;
    assert_eq!(sandbox.list("artifacts"), [sandbox.path(corpus.trim())]);
}

#[test]
fn children_die_with_a_killed_run_and_the_next_command_sweeps_its_files() {
    let sandbox = Sandbox::new();
    let mut run = Running::start(&mut sandbox.command("run tiny.toml", &["phases.prefix.window_s=300"]));
    run.until("phase prefix");
    assert!(sandbox.processes().len() > 4);
    run.signal(Signal::SIGKILL);
    run.finish();
    eventually("its children end", || sandbox.processes().is_empty());
    let results = sandbox.newest_results();
    assert_eq!(results["verdict"], "error");
    assert!(results["reasons"][0].as_str().unwrap().contains("replaying prefix, or was killed"));
    assert!(sandbox.newest_run().join("history/messages.00000.parquet").exists());
    assert_eq!(sandbox.list("tmp").len(), 3, "the database and two logs");
    sandbox.run("clean", &[]).expect(0, "");
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn what_a_load_set_aside_comes_back_after_an_error_ctrl_c_or_a_kill() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    drop(Server::start(postgres.url(), &[]));
    let (line, definitions) = (format!("load tiny.toml --database-url {}", postgres.url()), postgres.definitions());
    sandbox.run(&line, &["target.load.after=[{sql='SELECT 1 / 0'}]"]).expect(4, "`load.after[0]` failed");
    assert_eq!(postgres.definitions(), definitions);
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let run = Running::start(&mut sandbox.command(&line, &[STALLED_LOAD]));
        eventually("the load stalls", || postgres.sql(SLEEPING) == ["1"]);
        assert!(postgres.definitions().len() < definitions.len());
        run.signal(signal);
        run.finish();
        eventually("its statement ends", || postgres.sql(SLEEPING) == ["0"]);
        assert_eq!(postgres.definitions() == definitions, signal == Signal::SIGINT);
    }
    sandbox.run(&line, &[]).expect(0, "verdict: pass");
    assert_eq!(postgres.definitions(), definitions);

    // A table that has come to refer to the messages keeps neither them nor the keys from being put right.
    let referrer =
        "target.load.after=[{sql='CREATE TABLE bookmarks (id uuid REFERENCES messages)'}, {sql='SELECT 1 / 0'}]";
    sandbox.run(&line, &[referrer]).expect(4, "`load.after[1]` failed");
    assert_eq!(postgres.sql("SELECT count(*) FROM messages"), ["0"]);
    postgres.sql("DROP TABLE bookmarks");
    assert_eq!(postgres.definitions(), definitions);
}

#[test]
fn a_hangup_or_a_quit_in_a_load_puts_back_what_was_set_aside_though_nothing_can_be_printed() {
    let sandbox = Sandbox::new();
    let postgres = Postgres::start();
    drop(Server::start(postgres.url(), &[]));
    let definitions = postgres.definitions();
    for signal in [Signal::SIGHUP, Signal::SIGQUIT] {
        // Every write to this device fails, as one to a closed terminal does.
        let mut mute = sandbox.program("env");
        mute.args(["--default-signal=HUP", "sh", "-c", r#"exec "$@" >/dev/full 2>&1"#, "sh", BINARY]);
        mute.args(["load", "tiny.toml", "--database-url", postgres.url(), "--set", STALLED_LOAD]);
        let run = Running::start(&mut mute);
        eventually("the load stalls", || postgres.sql(SLEEPING) == ["1"]);
        assert!(postgres.definitions().len() < definitions.len());
        run.signal(signal);
        run.finish().expect(3, "");
        assert_eq!(postgres.definitions(), definitions, "{signal}");
        assert_eq!(sandbox.newest_results()["verdict"], "not_proven");
        assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty(), "{signal}");
    }
}

#[test]
fn a_run_under_nohup_outlasts_a_hangup() {
    let sandbox = Sandbox::new();
    let mut run = Running::start(sandbox.program("nohup").args([BINARY, "load", "tiny.toml"]));
    run.until("starting the server");
    run.signal(Signal::SIGHUP);
    run.finish().expect(0, "verdict: pass");
}
