//! What the search index spares the server, counted in rows, and its migration.

use serde_json::json;

use super::Chat;
use crate::rig::{OWNER_TOKEN, Postgres, eventually};

impl Chat {
    /// The rows of `messages` that have been read so far. A connection hands in its counts as it ends.
    fn rows_read(&self) -> u32 {
        self.postgres.sql(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
             WHERE backend_type = 'client backend' AND pid <> pg_backend_pid();
             SELECT pg_stat_force_next_flush()",
        );
        eventually("the server has connected again", || self.send("", "GET /health", json!(null)).0 == 200);
        let sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'messages'";
        self.postgres.sql(sql)[0].parse().unwrap()
    }
}

#[test]
fn a_search_reads_few_rows_beyond_those_that_it_ranks() {
    let chat = Chat::start(&["--no-rate-limits"]);
    // One message every five minutes. `tork` is in all but the newest 2,000, and `hosk` in every fourth.
    chat.postgres.sql("ALTER TABLE messages SET (autovacuum_enabled = off)");
    chat.fill(
        12_000,
        "1700000000000 + n * 300000::bigint",
        "concat_ws(' ', CASE WHEN n % 1000 = 0 THEN 'the sarfs denf' ELSE 'forp denf the kluf sarf' END,
                   CASE WHEN n <= 10000 THEN 'tork' END, CASE WHEN n % 4 = 0 THEN 'hosk' END)",
    );
    chat.postgres.sql("VACUUM ANALYZE messages");
    for (query, hits, most_rows) in [
        ("\"sarf denf\"", 12, 100),
        ("\"the sarfs\"", 12, 100),
        ("\"the denf\"", 0, 100),
        ("\"kluf sarf denf\"", 0, 100),
        ("sarf -kluf", 12, 100),
        ("\"kluf sarf\"", 20, 3_100),
        ("hosk", 20, 3_100),
        // The one window that is given up costs 3,000 rows more.
        ("tork", 20, 6_100),
    ] {
        let before = chat.rows_read();
        assert_eq!(chat.find(&chat.german, query).len(), hits, "{query}");
        let rows = chat.rows_read() - before;
        assert!((hits as u32..most_rows).contains(&rows), "{query} read {rows} rows");
    }
    chat.assert_pages_through_the_newest("tork");
}

#[test]
fn a_database_of_the_first_schema_is_migrated_with_its_messages() {
    let postgres = Postgres::start();
    postgres.sql(include_str!("../../../reference/migrations/0001_chat.sql"));
    let id = "01900000-0000-7000-8000-000000000000";
    postgres.sql(&format!(
        "CREATE TABLE schema_migrations (version bigint PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
         INSERT INTO schema_migrations VALUES (1);
         INSERT INTO spaces VALUES ('{id}', 'kept');
         INSERT INTO channels VALUES ('{id}', '{id}', 'kept', 'text');
         INSERT INTO threads VALUES ('{id}', '{id}');
         INSERT INTO users VALUES ('{id}', 'kept', 'kept@example.com');
         INSERT INTO messages VALUES ('{id}', '{id}', '{id}', 1, '{id}', '{id}', 'The sarfs denf.', '', 'english')"
    ));
    let chat = Chat::on(postgres, &[]);
    let grant = format!("PUT /spaces/{id}/grants/{}", chat.german.id);
    assert!(chat.send(OWNER_TOKEN, &grant, json!({ "level": "read" })).0 < 300);
    for query in ["sarf", "\"sarf denf\"", "\"the sarfs denf\""] {
        assert_eq!(chat.find(&chat.german, query), ["The sarfs denf."], "{query}");
    }
}
