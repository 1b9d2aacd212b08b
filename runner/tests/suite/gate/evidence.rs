//! PostgreSQL's statistics, and the hints that they give.

use serde_json::Value;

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

    postgres.sql(
        "SELECT gin_clean_pending_list('messages_search_idx');
         CREATE ROLE app; GRANT ALL ON SCHEMA public TO app; GRANT ALL ON ALL TABLES IN SCHEMA public TO app;
         ALTER TABLE messages ENABLE ROW LEVEL SECURITY; CREATE POLICY everyone ON messages USING (version > 0)",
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
