//! What a user has built on and around the content tables comes through a run unharmed.

use std::fs;

use super::{ALL_ROWS, SHORT, Site};

/// All that the catalog knows of the indexes and keys.
const DETAILS: &str = "
    SELECT concat_ws(' ', pg_get_indexdef(oid), reltablespace, indisvalid, obj_description(oid),
                     (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = oid),
                     (SELECT array_agg(attstattarget ORDER BY attnum) FROM pg_attribute WHERE attrelid = oid))
    FROM pg_class JOIN pg_index ON indexrelid = oid WHERE relnamespace = 'public'::regnamespace
    UNION ALL
    SELECT concat_ws(' ', conname, pg_get_constraintdef(oid), obj_description(oid),
                     (SELECT array_agg(tgenabled ORDER BY tgenabled) FROM pg_trigger WHERE tgconstraint = pg_constraint.oid))
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
    UNION ALL SELECT concat(tgname, tgenabled) FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1";

#[test]
fn tables_that_refer_to_the_messages_lose_no_row_and_stop_nothing_needlessly() {
    let site = Site::start();
    site.postgres.sql(
        "CREATE TABLE bookmarks (id uuid REFERENCES messages ON DELETE CASCADE);
         CREATE TABLE notes (note text, id uuid REFERENCES messages ON DELETE CASCADE DEFERRABLE);
         COMMENT ON CONSTRAINT notes_id_fkey ON notes IS 'kept'; INSERT INTO notes VALUES ('mine');
         CREATE TABLE archive () INHERITS (spaces);
         CREATE FUNCTION purge() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM notes; RETURN NULL; END';
         CREATE TRIGGER purge AFTER TRUNCATE OR DELETE ON messages EXECUTE FUNCTION purge();
         ALTER TABLE messages ENABLE ALWAYS TRIGGER purge",
    );
    let details = site.postgres.sql(DETAILS);
    site.run("doctor", &[]).expect(0, "the server takes the target's writes");
    site.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    for table in ["bookmarks", "notes"] {
        site.postgres.sql(&format!("INSERT INTO {table} (id) SELECT id FROM messages LIMIT 1"));
        site.run("clean", &[]).expect(2, &format!("the table `{table}` holds rows that searchbench did not make"));
        assert_eq!(site.postgres.sql(&format!("DELETE FROM {table} WHERE id IS NOT NULL RETURNING 1")), ["1"]);
    }
    site.postgres.sql("INSERT INTO archive SELECT * FROM spaces LIMIT 1");
    site.run("clean", &[]).expect(2, "the table `spaces` holds rows");
    assert_eq!(site.postgres.sql(ALL_ROWS), ["1502", "6"]);
    site.postgres.sql("DELETE FROM archive; INSERT INTO bookmarks VALUES (NULL)");
    site.cleans();
    assert_eq!(site.postgres.sql("SELECT note FROM notes; SELECT count(*) FROM bookmarks"), ["mine", "1"]);
    assert_eq!(site.postgres.sql(DETAILS), details);
}

#[test]
fn indexes_and_keys_come_back_whole() {
    let site = Site::start();
    site.postgres.sql("SET allow_in_place_tablespaces = on");
    site.postgres.sql("CREATE TABLESPACE elsewhere LOCATION ''");
    site.postgres.sql(
        "ALTER INDEX messages_search_idx ALTER COLUMN 2 SET STATISTICS 500;
         ALTER INDEX messages_search_idx SET (fastupdate = off); ALTER INDEX threads_search_idx SET TABLESPACE elsewhere;
         CREATE INDEX ranked ON messages USING gist (search_vector); ALTER TABLE messages CLUSTER ON ranked;
         ALTER TABLE messages ALTER search_vector SET STATISTICS 300, ALTER search_vector SET STORAGE MAIN,
             ALTER search_vector SET COMPRESSION pglz,
             ADD CONSTRAINT late FOREIGN KEY (author_id) REFERENCES users DEFERRABLE INITIALLY DEFERRED NOT VALID;
         ALTER TABLE threads DISABLE TRIGGER ALL",
    );
    let details = site.postgres.sql(DETAILS);
    site.run("run tiny.toml", &[SHORT]).expect(0, "rewrite.index_build_seconds");
    assert_eq!(site.postgres.sql(DETAILS), details);
    site.postgres.sql("ALTER DATABASE postgres SET default_tablespace = elsewhere");
    site.run("load tiny.toml", &["target.load.after=[{sql='VACUUM users'}]"]).expect(0, "verdict: pass");
    assert_eq!(site.postgres.sql(DETAILS), details);
}

#[test]
fn sizes_and_the_rewrite_cover_all_partitions() {
    let site = Site::start();
    site.postgres.sql(
        "DROP TABLE IF EXISTS message_embeddings; ALTER TABLE messages RENAME TO whole;
         CREATE TABLE messages (LIKE whole INCLUDING DEFAULTS INCLUDING GENERATED, UNIQUE (author_id, client_msg_id))
             PARTITION BY HASH (author_id);
         DROP TABLE whole CASCADE;
         CREATE TABLE even PARTITION OF messages FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE odd PARTITION OF messages FOR VALUES WITH (MODULUS 2, REMAINDER 1) PARTITION BY HASH (author_id);
         CREATE TABLE deep PARTITION OF odd FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         CREATE INDEX own_name ON even USING gin (search_vector) WITH (fastupdate = off);
         CREATE INDEX messages_search_idx ON messages USING gin (search_vector); COMMENT ON INDEX own_name IS 'kept'",
    );
    let details = site.postgres.sql(DETAILS);
    // The last statement of the rewrite's check finds nothing unless every partition has its index again.
    let find = "target.search_index.find_phrase.sql=SELECT id FROM messages \
                WHERE search_vector @@ phraseto_tsquery('simple', $1) AND to_regclass('deep_search_vector_idx') IS NOT NULL";
    let sampled = "phases.sampled={kind='mixed', operations={search=1}, sample_s=1}";
    let run = site.run("run tiny.toml --json", &[SHORT, find, sampled]).expect(0, "");
    let gauges = fs::read_to_string(site.sandbox.newest_run().join("gauges/sampled.jsonl")).unwrap();
    let gauges = Vec::from_iter(gauges.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()));
    for name in ["heap_bytes", "approx_free_bytes"] {
        let gauge = gauges.iter().find(|gauge| gauge["name"] == name && gauge["of"] == "messages");
        assert!(gauge.is_some_and(|gauge| gauge["value"].as_f64() > Some(0.0)), "{name}: {gauge:?}");
    }
    let sizes = site.postgres.sql(
        "SELECT pg_relation_size('own_name') + pg_relation_size('deep_search_vector_idx');
         SELECT pg_table_size('even') + pg_table_size('deep')",
    );
    assert_eq!(
        [run.metric("sizes.search_index_bytes"), run.metric("sizes.table_bytes")].map(|bytes| bytes.to_string()),
        *sizes
    );
    assert_eq!(site.postgres.sql(DETAILS), details);
    site.cleans();
}

#[test]
fn a_view_on_the_search_column_leaves_out_the_rewrite_alone() {
    let site = Site::start();
    site.postgres.sql("CREATE VIEW recent AS SELECT * FROM messages");
    let cause = "the view `recent` depends on the search column";
    let run = site.run("run tiny.toml --json", &[SHORT]).expect(0, &format!("the rewrite, as {cause}"));
    assert!(run.stderr.find(cause) < run.stderr.find("loading messages"), "{}", run.stderr);
    assert!(run.metric("sizes.search_index_bytes") > 0.0 && !run.stdout.contains("rewrite.index_build_seconds"));
    assert!(fs::read_to_string(site.sandbox.newest_run().join("record.json")).unwrap().contains(cause));

    let budget = "budgets={window={metric='rewrite.index_build_seconds', max=1000}}";
    assert!(!site.run("run tiny.toml", &[SHORT, budget]).expect(2, cause).stderr.contains("loading messages"));
    site.postgres.sql("DROP VIEW recent; CREATE VIEW recent AS SELECT id FROM messages");
    site.run("run tiny.toml", &[SHORT, budget]).expect(0, "rewrite.index_build_seconds");
}

#[test]
fn a_pgvector_without_iterative_scans_is_refused_before_seeding() {
    let site = Site::start();
    site.postgres.sql(
        "UPDATE pg_extension SET extname = 'real_vector' WHERE extname = 'vector';
         UPDATE pg_extension SET extname = 'vector', extversion = '0.7.4' WHERE extname = 'plpgsql'",
    );
    let run = site.run("load tiny.toml", &["corpus.embeddings={dimensions=384}"]).expect(2, "has pgvector 0.7.4");
    assert!(!run.stderr.contains("seeding"), "{}", run.stderr);
}

#[test]
fn a_partition_that_is_added_during_a_load_gets_the_index_too() {
    let site = Site::start();
    site.postgres.sql(
        "DROP TABLE IF EXISTS message_embeddings; ALTER TABLE messages RENAME TO whole;
         CREATE TABLE messages (LIKE whole INCLUDING DEFAULTS INCLUDING GENERATED) PARTITION BY RANGE (created_at);
         DROP TABLE whole CASCADE;
         CREATE TABLE past PARTITION OF messages FOR VALUES FROM (MINVALUE) TO ('2999-01-01');
         CREATE INDEX messages_search_idx ON messages USING gin (search_vector)",
    );
    let partition = "target.load.after=[{sql='CREATE TABLE future PARTITION OF messages DEFAULT'}]";
    site.run("load tiny.toml", &[partition]).expect(0, "verdict: pass");
    let indexes = "SELECT count(*) FILTER (WHERE indisvalid) FROM pg_partition_tree('messages_search_idx')
                   JOIN pg_index ON indexrelid = relid";
    assert_eq!(site.postgres.sql(indexes), ["3"]);
}
