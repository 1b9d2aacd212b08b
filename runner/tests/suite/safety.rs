//! The tool harms no data that is not its own, and gives no secret away.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::rig::{Loaded, OWNER_TOKEN, Postgres, Running, Sandbox, Server};

const ALL_ROWS: &str = "SELECT count(*) FROM messages UNION ALL SELECT count(*) FROM spaces";

#[test]
fn a_database_with_one_foreign_row_is_refused_untouched() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    postgres.sql("CREATE TABLE messages (note text); INSERT INTO messages VALUES ('mine')");
    let run = sandbox.run(&format!("run tiny.toml --database-url {}", postgres.url()), &[]);
    assert!(
        !run.expect(2, "the table `messages` holds rows that searchbench did not make").stderr.contains("the server")
    );
    sandbox.run(&format!("clean --database-url {}", postgres.url()), &[]).expect(0, "");
    assert_eq!(postgres.sql("TABLE messages"), ["mine"]);
    assert_eq!(
        postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'searchbench_state')"),
        ["messages"]
    );
}

#[test]
fn a_foreign_row_among_ours_stops_every_command_from_removing_any() {
    let Loaded { postgres, sandbox, .. } = &Loaded::start();
    postgres.sql(
        "INSERT INTO messages (id, channel_id, thread_id, thread_seq, author_id, client_msg_id, content_md, content_sha256, search_language)
         SELECT gen_random_uuid(), channel_id, thread_id, 9999, author_id, gen_random_uuid(), 'mine', '', 'simple'
         FROM messages ORDER BY id LIMIT 1",
    );
    for verb in ["run tiny.toml", "load tiny.toml", "clean"] {
        sandbox
            .run(&format!("{verb} --database-url {}", postgres.url()), &[])
            .expect(2, "the table `messages` holds rows");
        assert_eq!(postgres.sql(ALL_ROWS), ["1503", "5"]);
    }
    postgres.sql("DELETE FROM messages WHERE content_md = 'mine'");
    sandbox.run("clean", &[]).expect(0, "its rows stay");
    assert_eq!(postgres.sql(ALL_ROWS), ["1502", "5"]);
    sandbox.run(&format!("clean --database-url {}", postgres.url()), &[]).expect(0, "");
    assert_eq!(postgres.sql(ALL_ROWS), ["0", "0"]);
    assert_eq!(postgres.sql("SELECT to_regnamespace('searchbench_state')"), ["NULL"]);
}

#[test]
fn tables_of_the_same_name_in_another_schema_are_not_ours() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    postgres.sql("CREATE SCHEMA bench; CREATE TABLE public.grants AS SELECT 'mine' AS note");
    let in_bench = format!("load tiny.toml --database-url {}?options=-csearch_path%3Dbench", postgres.url());
    sandbox.run(&in_bench, &[]).expect(0, "verdict: pass");
    sandbox.run(&format!("clean --database-url {}", postgres.url()), &[]).expect(0, "");
    assert_eq!(postgres.sql("TABLE public.grants; SELECT count(*) FROM bench.messages"), ["mine", "0"]);
}

#[test]
fn clean_leaves_files_that_it_did_not_make() {
    let sandbox = Sandbox::new();
    let files =
        ["artifacts/loads/mine/state.json", "tmp/searchbench-postgres-backup/dump.sql"].map(|name| sandbox.path(name));
    for file in &files {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "{}").unwrap();
    }
    sandbox.run("clean", &[]).expect(0, "alone");
    assert!(files.iter().all(|file| file.exists()));
}

#[test]
fn row_level_security_is_refused_before_seeding() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    postgres.sql("CREATE ROLE app LOGIN PASSWORD 'app-password'");
    postgres.sql("CREATE DATABASE app OWNER app");
    let url = format!(
        "postgresql://app:app-password@{}",
        postgres.url().split_once('@').unwrap().1.replace("/postgres", "/app")
    );
    let line = format!("load tiny.toml --database-url {url}");
    let secure = "target.load.after=[{sql='ALTER TABLE messages ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY'}]";
    sandbox.run(&line, &[]).expect(0, "verdict: pass");
    sandbox.run(&line, &[secure]);
    assert!(!sandbox.run(&line, &[]).expect(2, "`messages` has row-level security").stderr.contains("seeding"));
}

#[test]
fn a_running_server_with_another_database_is_noticed_at_once() {
    let (sandbox, [ours, theirs]) = (Sandbox::new(), [(); 2].map(|()| Postgres::start()));
    let [_, server] = [&ours, &theirs].map(|postgres| Server::start(postgres.url(), &[]));
    let mut run = sandbox.command(&format!("run tiny.toml --url {} --database-url {}", server.url, ours.url()), &[]);
    Running::start(run.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish().expect(4, "name its own database");
    assert_eq!(theirs.sql("SELECT count(*) FROM channels"), ["0"]);
}

#[test]
fn two_runs_never_share_a_database() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    let line = format!("run tiny.toml --database-url {}", postgres.url());
    let mut first = Running::start(&mut sandbox.command(&line, &["phases.messages.window_s=3"]));
    first.until("seeding");
    sandbox.run(&line, &[]).expect(2, "another searchbench is using this database");
    first.finish().expect(0, "verdict: pass");
}

#[test]
fn no_secret_or_content_reaches_the_output_and_the_kept_state_is_private() {
    let sandbox = Sandbox::new();
    let talkative = r#"target.server.command=['sh', '-c', 'env; exec "$0" serve --listen "$1"', '{{ searchbench }}', '127.0.0.1:{{ port }}']"#;
    let mut outputs = vec![sandbox.run("load tiny.toml", &[talkative]).expect(0, "")];
    outputs.push(sandbox.run("replay tiny.toml --json", &[talkative]).expect(0, ""));
    let token_in_path = "target.operations.read_thread.get=/{{ user.token }}";
    outputs.push(sandbox.run("replay tiny.toml", &[token_in_path]).expect(1, "answered 404"));
    let broken_row = "target.load.before=[{sql='ALTER TABLE messages ADD CHECK (version = 2)'}]";
    outputs.push(sandbox.run("run tiny.toml", &[broken_row]).expect(4, "violates check constraint"));

    let state = sandbox.list("artifacts/loads")[0].join("state.json");
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o077, 0);
    let state: serde_json::Value = serde_json::from_slice(&fs::read(state).unwrap()).unwrap();
    let users = state["loaded"]["captures"]["users"].as_array().unwrap();
    let contents = sandbox.duckdb("SELECT left(content, 20) AS start FROM messages WHERE length(content) > 20");
    let private = [&state["secrets"]["owner_token"], &state["storage"]["local"]["password"]].into_iter();
    let private =
        private.chain(users.iter().map(|user| &user["token"])).chain(contents.iter().map(|row| &row["start"]));

    let mut all = serde_json::to_string(&sandbox.duckdb("FROM history")).unwrap();
    all.extend(outputs.iter().flat_map(|output| [output.stdout.as_str(), &output.stderr]));
    for run in sandbox.list("artifacts/runs") {
        all.extend(fs::read_dir(run).unwrap().filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()));
    }
    assert!(all.contains("SEARCHBENCH_OWNER_TOKEN=[secret]"));
    for text in private {
        assert!(!all.contains(text.as_str().unwrap()), "{text}");
    }
}
