//! The tool harms no data that is not its own.

mod rights;
mod rows;
mod tables;

use std::fs;
use std::process::Command;

use crate::rig::{Finished, Loaded, OWNER_TOKEN, Postgres, Running, Sandbox, Server};

const ALL_ROWS: &str = "SELECT count(*) FROM messages UNION ALL SELECT count(*) FROM spaces";
const SHORT: &str = "phases={prefix=false, probe=false}";

/// A user's database with the reference server's tables, and a folder to work in.
struct Site {
    sandbox: Sandbox,
    postgres: Postgres,
}

impl Site {
    fn start() -> Self {
        let postgres = Postgres::start();
        drop(Server::start(postgres.url(), &[]));
        Self { sandbox: Sandbox::new(), postgres }
    }

    fn command(&self, line: &str, sets: &[&str]) -> Command {
        self.sandbox.command(&format!("{line} --database-url {}", self.postgres.url()), sets)
    }

    fn run(&self, line: &str, sets: &[&str]) -> Finished {
        Running::start(&mut self.command(line, sets)).finish()
    }

    /// Asserts that `clean` takes out every row and the mark.
    #[track_caller]
    fn cleans(&self) {
        self.run("clean", &[]).expect(0, "");
        assert_eq!(self.postgres.sql(ALL_ROWS), ["0", "0"]);
        assert_eq!(self.postgres.sql("SELECT to_regnamespace('searchbench_state')"), ["NULL"]);
    }
}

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
