//! What the loader writes, and the checks that hold it against the artifacts and the server.

use serde_json::json;

use crate::rig::{Loaded, Postgres, Proxy, Running, Sandbox, Server};

const SHORT: &str = "phases={prefix=false, probe=false}";

#[test]
fn loader_and_server_agree_on_every_thread_with_either_method() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    drop(Server::start(postgres.url(), &[]));
    postgres.sql("COMMENT ON INDEX messages_search_idx IS 'it''s kept'; COMMENT ON CONSTRAINT messages_thread_id_fkey ON messages IS 'too'");
    let definitions = postgres.definitions();
    let [deferred, plain] = ["deferred", "plain"].map(|method| {
        let line = format!("run tiny.toml --json --database-url {}", postgres.url());
        let run = sandbox.run(&line, &[SHORT, &format!("load.method={method}")]).expect(0, "");
        assert_eq!(run.results()["scenario"]["load"]["method"], method);
        assert_eq!(run.metric("load.indexes_seconds") > 0.0, method == "deferred");
        assert_eq!(postgres.definitions(), definitions);
        postgres.sql(
            "SELECT (thread_seq, content_md, search_vector, version, users.name)::text
             FROM messages JOIN users ON users.id = author_id WHERE users.name LIKE 'author%' ORDER BY messages.id",
        )
    });
    assert_eq!(deferred.len(), 1500);
    assert_eq!(deferred, plain);
    let unlike_the_servers = postgres.sql(
        "SELECT count(*) FROM messages JOIN users ON users.id = author_id
         WHERE content_sha256 <> sha256(convert_to(content_md, 'UTF8'))
            OR search_language::text <> CASE locale WHEN 'de' THEN 'german' ELSE 'english' END
            OR created_at NOT BETWEEN now() - interval '366 days' AND now()
            OR (deleted_at IS NOT NULL, deleted_by IS NOT DISTINCT FROM author_id, version = 2)
               <> (content_md = '', content_md = '', content_md = '')",
    );
    assert_eq!(unlike_the_servers, ["0"]);
}

#[test]
fn duckdb_and_postgres_show_the_same_ids_and_instants_in_berlin() {
    let loaded = Loaded::start();
    let mut replay = loaded.replay_command(&Proxy::faithful(&loaded), &[SHORT]);
    Running::start(replay.env("TZ", "Europe/Berlin")).finish().expect(0, "");
    let types = loaded.sandbox.duckdb("SELECT typeof(id) AS id, typeof(created_at) AS at FROM messages LIMIT 1");
    assert_eq!(types, [json!({ "id": "UUID", "at": "TIMESTAMP WITH TIME ZONE" })]);
    let artifacts = loaded.sandbox.duckdb(
        "SELECT concat_ws(' ', loaded_id(id), loaded_time(created_at), content) AS line FROM messages ORDER BY message_index",
    );
    let database =
        loaded.postgres.sql("SELECT concat_ws(' ', id, created_at, content_md) FROM messages ORDER BY id LIMIT 1500");
    assert_eq!(Vec::from_iter(artifacts.iter().map(|row| row["line"].as_str().unwrap())), database);
    assert!(["+01 ", "+02 "].iter().all(|zone| database.iter().any(|line| line.contains(zone))));
}

#[test]
fn a_new_search_configuration_loads_by_name_and_other_types_load_too() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    drop(Server::start(postgres.url(), &[]));
    postgres.sql(
        "CREATE TEXT SEARCH CONFIGURATION house (COPY = german); CREATE TYPE tongue AS ENUM ('en', 'de');
         ALTER TABLE messages ADD \"Odd Name\" tongue, ADD extra jsonb, ADD number integer, ADD text_id text, ADD space text",
    );
    let columns = "target.load.copy.messages.columns={search_language={map={de='house'}}, 'Odd Name'='language', \
                   extra={value={a=[1]}}, number='message_index', text_id='id', space='space.name'}";
    let run = sandbox.run(&format!("run tiny.toml --json --database-url {}", postgres.url()), &[SHORT, columns]);
    assert_eq!(
        run.expect(1, "gets the search language `german`, and the loader wrote `house`").findings(),
        ["inconsistent in writes"]
    );
    let kinds = postgres.sql(
        "SELECT DISTINCT concat_ws(' ', search_language, \"Odd Name\", extra, text_id = id::text, left(space, 5))
         FROM messages WHERE number < 1500 ORDER BY 1",
    );
    assert_eq!(kinds, ["english en {\"a\": [1]} t space", "house de {\"a\": [1]} t space"]);
}

#[test]
fn corpus_messages_follow_those_that_the_server_put_into_a_main_thread() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    // Each channel reports one message of its own, and SQL stands in for a server that writes it.
    let target =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/targets/reference/target.toml")).unwrap();
    let welcome = r#"
        [[seed.channel]]
        post = "/api/v1/spaces"
        as = "owner"
        json = { name = "1" }
        capture = { main_thread_last_seq = "$.name" }

        [[load.before]]
        sql = """
        INSERT INTO messages (id, channel_id, thread_id, thread_seq, author_id, client_msg_id, content_md,
                              content_sha256, search_language, created_at)
        SELECT id, channel_id, id, 1, (SELECT id FROM users LIMIT 1), id, 'x', '', 'simple', '2000-01-01'
        FROM threads""""#;
    std::fs::write(sandbox.path("target.toml"), target + welcome).unwrap();
    let sets = [
        SHORT,
        "target.operations.search.schema=schema.json",
        "target.operations.search_titles=false",
        "target.operations.search_semantic=false",
        "target.checks.message_count.sql=SELECT count(*) FROM messages WHERE channel_id <> $1 AND content_md <> 'x'",
    ];
    std::fs::write(sandbox.path("schema.json"), r#"{ "additionalProperties": true }"#).unwrap();
    let run = sandbox.run(&format!("run tiny.toml --target . --database-url {}", postgres.url()), &sets);
    run.expect(0, "verdict: pass");
    let first = "SELECT min(thread_seq) FROM messages JOIN threads ON threads.id = thread_id WHERE title IS NULL AND content_md <> 'x'";
    assert_eq!(postgres.sql(first), ["2"]);
}

#[test]
fn rows_that_differ_from_the_artifacts_fail_before_anything_is_measured() {
    let loaded = Loaded::start();
    let proxy = Proxy::faithful(&loaded);
    let first = "(SELECT id FROM messages WHERE thread_seq = 2 AND deleted_at IS NULL ORDER BY id LIMIT 1)";
    let post = "(SELECT id FROM threads WHERE title IS NOT NULL ORDER BY id LIMIT 1)";
    for (spoil, mend, check, detail) in [
        (
            format!("UPDATE threads SET message_count = message_count + 1 WHERE id = {post}"),
            format!("UPDATE threads SET message_count = message_count - 1 WHERE id = {post}"),
            "load",
            "the counters of 1 threads",
        ),
        (
            format!("UPDATE threads SET title = title || 'x' WHERE id = {post}"),
            format!("UPDATE threads SET title = left(title, -1) WHERE id = {post}"),
            "read_back",
            "another title",
        ),
        (
            format!("UPDATE messages SET content_md = content_md || 'x' WHERE id = {first}"),
            format!("UPDATE messages SET content_md = left(content_md, -1) WHERE id = {first}"),
            "read_back",
            "message 2 has other content",
        ),
        (
            format!("DELETE FROM messages WHERE id = {first}"),
            String::new(),
            "load",
            "holds 1499 messages, and the corpus 1500",
        ),
    ] {
        loaded.postgres.sql(&spoil);
        assert_eq!(loaded.replay(&proxy, &[]).expect(1, detail).findings(), [format!("inconsistent in {check}")]);
        loaded.postgres.sql(&mend);
    }
    assert_eq!(proxy.searches(), 0);
}

#[test]
fn a_new_message_must_continue_its_thread() {
    let loaded = Loaded::start();
    loaded.postgres.sql("UPDATE threads SET last_message_seq = 5 WHERE channel_id IN (SELECT id FROM channels WHERE name = 'forum-scratch')");
    let run = loaded.replay(&Proxy::faithful(&loaded), &[SHORT]).expect(1, "does not follow number 1");
    assert_eq!(run.findings(), ["inconsistent in writes"]);
}

#[test]
fn the_rewrite_is_rolled_back_checked_and_under_url_only_done_on_request() {
    let loaded = Loaded::start();
    let storage = || {
        loaded
            .postgres
            .sql("SELECT concat(pg_relation_filenode('messages'), pg_relation_filenode('messages_search_idx'))")
    };
    let (line, before) = (format!("replay tiny.toml --json --url {}", loaded.server.url), storage());
    assert!(
        !loaded.sandbox.run(&line, &[SHORT]).expect(0, "sizes.search_index_share").stdout.contains("rewrite_seconds")
    );
    let line = format!("{line} --allow-rewrite");
    assert!(loaded.sandbox.run(&line, &[SHORT]).expect(0, "").metric("rewrite.index_build_seconds_per_million") > 0.0);
    assert_eq!(storage(), before);
    for (find, detail) in [
        ("SELECT id FROM messages WHERE content_md = $1", "does not find a phrase"),
        ("SELECT $1 || pg_relation_filenode('messages')", "finds other ids afterwards"),
    ] {
        let run = loaded.sandbox.run(&line, &[SHORT, &format!("target.search_index.find_phrase.sql={find}")]);
        assert_eq!(run.expect(1, detail).findings(), ["inconsistent in rewrite"]);
    }
}

#[test]
fn load_keeps_a_database_for_replays_until_clean() {
    let sandbox = Sandbox::new();
    sandbox.run("replay tiny.toml", &[]).expect(2, "run `searchbench load`");
    for _ in 0..2 {
        sandbox.run("load tiny.toml", &[]).expect(0, "load.messages_seconds");
        assert_eq!((sandbox.list("tmp").len(), sandbox.processes().len()), (1, 0));
    }
    for (from, to) in [("artifacts", "moved"), ("moved", "artifacts")] {
        std::fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
        sandbox.run(&format!("replay tiny.toml --artifacts {to}"), &[SHORT]).expect(0, "verdict: pass");
    }
    sandbox.run("replay tiny.toml", &[SHORT, "replay.rate=50"]).expect(0, "verdict: pass");
    sandbox.run("replay tiny.toml --seed 2", &[]).expect(2, "not loaded");
    sandbox.run("clean", &[]).expect(0, "removed");
    assert!(sandbox.list("tmp").is_empty() && sandbox.list("artifacts/loads").is_empty());
    assert_eq!(sandbox.list("artifacts/runs").len(), 5);
    sandbox.run("replay tiny.toml", &[]).expect(2, "run `searchbench load`");
}

#[test]
fn a_kept_load_outlasts_other_commands_after_its_folder_has_moved() {
    let sandbox = Sandbox::new();
    sandbox.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    for (from, to, other) in [("artifacts", "moved", "doctor"), ("moved", "again", "load tiny.toml --seed 2")] {
        std::fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
        sandbox.run(&format!("{other} --artifacts {to}"), &[]).expect(0, "");
    }
    sandbox.run("replay tiny.toml --artifacts again", &[SHORT, "read_back.threads=1"]).expect(0, "verdict: pass");
}
