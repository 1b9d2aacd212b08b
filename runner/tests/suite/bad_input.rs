//! Input that is refused with exit code 2.

use std::fs;

use crate::rig::{Postgres, Sandbox};

#[test]
fn bad_arguments_and_settings_are_refused_before_any_work() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("typo.toml"), "format = 1\nextends = \"smoke\"\n[corpus]\nmesages = 5\n").unwrap();
    for (line, set, message) in [
        ("gen typo.toml", "seed=1", "typo.toml:4: `corpus.mesages`: unknown key; did you mean `messages`?"),
        ("run smok", "seed=1", "did you mean `smoke`?"),
        ("run --messages 0", "seed=1", "with --messages: `corpus.messages`: is 0; use a value from 1"),
        ("run", "queries.bands.rare=0.5", "`queries.bands`: the shares add up to 1.2"),
        ("run", "replay.window_s=60", "would take 720 samples and needs 1000"),
        ("run", "replay.rate=24", "would send 60 requests a minute, and the target's rate limit is 60"),
        (
            "run",
            "budgets.a={metric='messages.p96_ms', max=1}",
            "`budgets.a.metric`: this run has no metric `messages.p96_ms`; did you mean",
        ),
        ("run tiny.toml", "budgets.a={metric='messages.p99_ms', max=1e9}", "needs 500 samples, and the phase takes 40"),
        ("run", "target.operations.search_titles=false", "`prefix` is not supported by this target"),
        ("run", "target.operations.serch.get=/", "`operations.serch`: unknown key; did you mean `search`?"),
        ("run", "target.server=false", "name a running one with --url"),
        ("run --target nowhere.toml", "seed=1", "neither a file nor built in"),
        ("run --url http://127.0.0.1:1", "seed=1", "add --database-url"),
        ("run --url http://127.0.0.1:1 --database-url postgres://127.0.0.1:1", "seed=1", "SEARCHBENCH_OWNER_TOKEN"),
        ("run --database-url mysql://example.com", "seed=1", "not a PostgreSQL URL"),
        (
            "run smoke",
            "budgets.a={metric='probe.p95_difference_ms', max=9}",
            "needs 100 samples, and the phase takes 50",
        ),
        (
            "run --set queries.classes={one_word=0.5,phrase=0}",
            "budgets.a={metric='messages.class.phrase.p95_ms', max=9}",
            "the phase takes 0",
        ),
        ("run", "replay={timeout_s=0.4, max_error_share=0.1}", "a request that timed out would meet this budget"),
        (
            "run writes --set budgets.a={metric='writes.operation.resend.p50_ms',max=9}",
            "target.operations.create_message.json.client_msg_id={{ uuid() }}",
            "the target lacks this operation",
        ),
        ("run", "rate", "key=value"),
    ] {
        sandbox.run(line, &[set]).expect(2, message);
        assert!(!sandbox.path("artifacts").exists(), "{line} {set}");
    }
}

#[test]
fn a_truncated_artifact_is_named_and_never_loaded() {
    let sandbox = Sandbox::new();
    let corpus = sandbox.run("gen tiny.toml", &[]).expect(0, "").stdout;
    let part = sandbox.path(corpus.trim()).join("messages/part-00002.parquet");
    fs::File::options().write(true).open(&part).unwrap().set_len(1000).unwrap();
    for verb in ["gen", "run", "load"] {
        let run = sandbox.run(&format!("{verb} tiny.toml"), &[]).expect(2, "messages/part-00002.parquet is damaged");
        assert!(!run.stderr.contains("PostgreSQL"));
    }
}

#[test]
fn a_column_or_table_that_does_not_fit_is_refused_before_seeding() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    for (set, message) in [
        ("load.copy.messages.columns.content=content", "no column `content`; did you mean `content_md`?"),
        ("load.copy.messages.columns.thread_seq=content", "the column is of type bigint, and `content` goes into text"),
        ("load.copy.messages.columns.search_vector=content", "PostgreSQL generates this column"),
        ("search_index.column=content_md", "only a stored generated column"),
        ("database.content.mesages='false'", "the database has no table `mesages`"),
        ("database.content.users=mail = 1", "`database.content.users`: column \"mail\" does not exist"),
    ] {
        let run = sandbox.run(&format!("run tiny.toml --database-url {}", postgres.url()), &[&format!("target.{set}")]);
        assert!(!run.expect(2, message).stderr.contains("seeding"));
    }
}

#[test]
fn a_run_folder_with_a_damaged_scenario_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("run tiny.toml --database-url postgresql://127.0.0.1:1/none", &[]).expect(4, "cannot connect");
    for (file, verb) in [("record.json", "verify"), ("results.json", "report")] {
        let path = sandbox.newest_run().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(r#""spaces": 4"#, r#""spaces": 0"#)).unwrap();
        sandbox
            .run(&format!("{verb} {}", sandbox.newest_run().display()), &[])
            .expect(2, "`scenario.world.spaces` is damaged");
    }
}

#[test]
fn a_number_may_have_underscores_or_a_suffix_and_an_ambiguous_one_is_refused() {
    let sandbox = Sandbox::new();
    let corpus = |flags: &str| sandbox.run(&format!("gen tiny.toml {flags}"), &[]).expect(0, "").stdout;
    let plain = corpus("--messages 1500 --seed 2000000");
    for flags in ["--messages 1_500 --seed 2M", "--messages 1.5k --seed 2_000K --threads 1_0"] {
        assert_eq!(corpus(flags), plain, "{flags}");
    }
    for (flag, message) in [
        ("--messages 20,000", "may mark thousands or a fraction"),
        ("--messages 20.000", "may mark thousands or a fraction"),
        ("--messages 1.500k", "may mark thousands or a fraction"),
        ("--messages 2MB", "write a whole number like"),
        ("--messages _", "write a whole number like"),
        ("--seed k", "write a whole number like"),
        ("--seed 99999999999999M", "too large"),
        ("--threads 2k", "from 1 to 1024"),
    ] {
        sandbox.run(&format!("gen tiny.toml {flag}"), &[]).expect(2, message);
    }
}
