//! A real PgBouncer in front of the database.

use std::fs;

use tokio_postgres::{NoTls, SimpleQueryMessage};

use super::{free_port, stand_in, tool};
use crate::rig::{OWNER_TOKEN, Postgres, Running, Sandbox};

/// It has a pool of each mode, under that mode's name.
struct PgBouncer {
    port: u16,
    _process: Running,
}

impl PgBouncer {
    fn start(sandbox: &Sandbox, postgres: &Postgres, setting: &str) -> Self {
        let url: reqwest::Url = postgres.url().parse().unwrap();
        let login = format!("user={} password={}", url.username(), url.password().unwrap());
        let pools = ["session", "transaction", "statement"].map(|mode| {
            format!("{mode} = host=127.0.0.1 port={} dbname=postgres {login} pool_mode={mode}\n", url.port().unwrap())
        });
        let port = free_port();
        let own =
            format!("listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n{setting}\n");
        fs::write(sandbox.path("pgbouncer.ini"), format!("[databases]\n{}[pgbouncer]\n{own}", pools.concat())).unwrap();
        let mut command = sandbox.program(tool("pgbouncer").to_str().unwrap());
        command.args(stand_in().map(|user| format!("--user={}", user.name))).arg("pgbouncer.ini");
        let mut process = Running::start(&mut command);
        process.until("process up");
        Self { port, _process: process }
    }

    fn url(&self, mode: &str) -> String {
        format!("postgresql://app@127.0.0.1:{}/{mode}", self.port)
    }
}

/// What `sql` gives to three clients at once, and so in three sessions of the pool.
fn in_three_sessions(postgres: &Postgres, url: &str, sql: &str) -> Vec<String> {
    let ask = async || {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let messages = client.simple_query(&format!("SELECT ({sql}), pg_sleep(0.3)")).await.unwrap();
        let SimpleQueryMessage::Row(row) = &messages[1] else { panic!("{sql}") };
        row.get(0).unwrap().to_owned()
    };
    postgres.runtime.block_on(futures_util::future::join_all([ask(), ask(), ask()]))
}

#[test]
fn a_pool_that_shares_sessions_is_refused_by_every_command_and_left_as_it_was() {
    let sandbox = Sandbox::new();
    let postgres = Postgres::start();
    let traces = "SELECT concat_ws(' ', current_setting('lock_timeout'),
        (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'),
        (SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'searchbench%'))";
    let serve = "serve --listen 127.0.0.1:0";
    let verbs = ["clean", "run tiny.toml", "load tiny.toml", "doctor", serve];
    for (setting, verbs) in [("", &verbs[..]), ("server_round_robin = 1", &verbs[..1])] {
        let pooler = PgBouncer::start(&sandbox, &postgres, &format!("log_connections = 0\n{setting}"));
        for url in ["transaction", "statement"].map(|mode| pooler.url(mode)) {
            let before = in_three_sessions(&postgres, &url, traces);
            for verb in verbs {
                let mut command = sandbox.command(&format!("{verb} --database-url {url}"), &[]);
                let refused = Running::start(command.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish();
                refused.expect(2, "PgBouncer").expect(2, "pool_mode = session");
            }
            assert_eq!(in_three_sessions(&postgres, &url, traces), before);
        }
    }
    assert_eq!(postgres.definitions(), [""; 0]);
}

#[test]
fn a_pool_in_session_mode_serves_a_whole_run() {
    let sandbox = Sandbox::new();
    let postgres = Postgres::start();
    let pooler =
        PgBouncer::start(&sandbox, &postgres, "log_connections = 0\nlog_disconnections = 0\ndefault_pool_size = 40");
    let line = format!("run tiny.toml --database-url {}", pooler.url("session"));
    sandbox.run(&line, &["read_back.threads=1"]).expect(0, "verdict: pass");
}
