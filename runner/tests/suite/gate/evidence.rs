//! PostgreSQL's statistics, and the hints that they give.

use searchbench::postgres::{Binaries, Cluster};
use serde_json::Value;
use tokio_postgres::NoTls;

use crate::rig::{OWNER_TOKEN, Postgres, Running, Sandbox, Server};

const ONE_PHASE: [&str; 2] = ["phases={prefix=false, probe=false}", "read_back.threads=1"];

#[test]
fn a_pending_list_an_unused_index_and_temporary_files_each_give_their_hint() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    // Enough rows for an index to matter, and enough time for PostgreSQL to hand in its counts.
    let sets = [&ONE_PHASE[..], &["corpus.messages=11000", "replay={rate=10, window_s=2.1}"]].concat();
    let run = |verb: &str, session: &str| {
        let separator = if postgres.url().contains('?') { '&' } else { '?' };
        let server = Server::start(&format!("{}{separator}options={session}", postgres.url()), &["--no-rate-limits"]);
        let line = format!("{verb} tiny.toml --json --url {} --database-url {}", server.url, postgres.url());
        Running::start(sandbox.command(&line, &sets).env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish().expect(0, "")
    };
    let assert_hints = |results: Value, expected: &[&str]| {
        let hints = results["hints"].as_array().unwrap();
        let fits = hints.iter().zip(expected).all(|(hint, part)| hint.as_str().unwrap().contains(part));
        assert!(fits && hints.len() == expected.len(), "{hints:?}");
    };
    run("load", "");
    let healthy = run("replay", "");
    assert_hints(healthy.results(), &[]);
    assert!(healthy.metric("messages.postgres.text_index_scans") > 0.0);
    assert_eq!(healthy.metric("messages.postgres.pending_pages"), 0.0);

    postgres.sql(
        "ALTER TABLE messages SET (autovacuum_enabled = off);
         UPDATE messages SET version = version WHERE thread_seq <= 150",
    );
    assert_hints(run("replay", "").results(), &["the GIN index messages_search_idx had"]);

    // The policy's series does not fit in 64 kB, so every search writes a temporary file.
    postgres.sql(
        "SELECT gin_clean_pending_list('messages_search_idx');
         CREATE ROLE app; GRANT ALL ON SCHEMA public TO app; GRANT ALL ON ALL TABLES IN SCHEMA public TO app;
         ALTER TABLE messages ENABLE ROW LEVEL SECURITY;
         CREATE POLICY everyone ON messages USING (version > 0 AND (SELECT count(*) FROM generate_series(1, 5000)) > 0)",
    );
    let guarded = run("replay", "-crole%3Dapp%20-cwork_mem%3D64kB");
    assert_hints(guarded.results(), &["the text index messages_search_idx was never used", "temporary files"]);
    assert_eq!(postgres.sql("SELECT extname FROM pg_extension"), ["plpgsql"]);
}

#[test]
fn the_top_statements_are_the_servers_and_hold_no_query_text() {
    let sets = [&ONE_PHASE[..], &["postgres.settings.shared_preload_libraries=pg_stat_statements"]].concat();
    let results = Sandbox::new().run("run tiny.toml --json", &sets).expect(0, "").results();
    let statements = results["postgres"][0]["statements"].as_array().unwrap();
    assert!(statements.iter().any(|statement| statement["calls"].as_i64() >= Some(40)), "{statements:?}");
    let (text, query) = (Value::from(statements.clone()).to_string(), results["slowest"][0]["query"].as_str().unwrap());
    assert!(text.contains("messages") && !text.contains("pg_stat") && !text.contains(&format!("'{query}")), "{text}");
}

#[test]
fn a_role_without_the_right_gets_no_statements_and_one_with_it_none_of_searchbenchs_own() {
    let sandbox = Sandbox::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let log = sandbox.path("postgres.log");
    let (cluster, _folder) = runtime.block_on(Cluster::create(Binaries::find().unwrap(), None, &log)).unwrap();
    let preloaded = ["shared_preload_libraries=pg_stat_statements".into()];
    let postgres = runtime.block_on(cluster.start(&preloaded, &log, None)).unwrap();
    let (superuser, connection) = runtime.block_on(tokio_postgres::connect(&postgres.url, NoTls)).unwrap();
    runtime.spawn(connection);
    let sql = |sql| runtime.block_on(superuser.batch_execute(sql)).unwrap();
    sql("CREATE EXTENSION pg_stat_statements; CREATE ROLE app LOGIN PASSWORD 'app-password';
         GRANT ALL ON DATABASE postgres TO app; GRANT ALL ON SCHEMA public TO app");
    let url = format!("postgresql://app:app-password@{}", postgres.url.rsplit_once('@').unwrap().1);
    sandbox.run(&format!("load tiny.toml --database-url {url}"), &ONE_PHASE).expect(0, "");

    let without = sandbox.run("replay tiny.toml --json", &ONE_PHASE).expect(0, "grant pg_read_all_stats");
    assert!(without.results()["postgres"][0]["statements"].is_null());

    sql("GRANT pg_read_all_stats TO app");
    let with = sandbox.run("replay tiny.toml --json", &ONE_PHASE).expect(0, "");
    let statements = with.results()["postgres"][0]["statements"].to_string();
    assert!(statements.contains("messages") && !statements.contains("pg_stat"), "{statements}");
    assert!(!with.stdout.contains("pg_read_all_stats"));
}

#[test]
#[ignore = "make test-scenarios"]
fn a_phase_has_its_own_counts_if_a_budget_judges_them_and_else_says_that_they_are_incomplete() {
    let sets = [
        "phases.probe=false",
        "read_back.threads=1",
        "budgets.scans={metric='prefix.postgres.sequential_scans', min=1}",
    ];
    let run = Sandbox::new().run("run tiny.toml --json", &sets).expect(0, "counts are incomplete for messages:");
    let prefix = &run.results()["postgres"][1];
    let scans = |name: &str| {
        let tables = prefix["tables"].as_array().unwrap().iter().filter(|table| table["name"] == name);
        tables
            .flat_map(|table| ["index_scans", "sequential_scans"].map(|kind| table[kind].as_i64().unwrap()))
            .sum::<i64>()
    };
    assert_eq!(prefix["is_complete"], true);
    assert!(scans("messages") == 0 && scans("users") == 50, "{prefix}");
}

#[test]
fn errors_in_the_checks_point_at_the_reads_from_disk() {
    let sets = [
        "phases.checks={kind='checks'}",
        "corpus.messages=20000",
        // Long enough for PostgreSQL to hand in most of its counts.
        "queries.per_purpose=20",
        "replay={rate=50, window_s=1}",
        "postgres.settings.shared_buffers=512kB",
        "target.operations.search.query.q={{ '-refused' if query.class == 'negation' else query.text }}",
    ];
    let run = Sandbox::new().run("run tiny.toml --json", &[&ONE_PHASE[..], &sets].concat());
    let results = run.expect(1, "bad_status").results();
    let hints = results["hints"].as_array().unwrap().iter().map(|hint| hint.as_str().unwrap());
    let of_checks = Vec::from_iter(hints.filter(|hint| hint.starts_with("In the phase checks")));
    assert!(of_checks.len() == 1 && of_checks[0].contains("reads from disk"), "{}", results["postgres"]);
}
