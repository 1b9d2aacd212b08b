//! The reference server, started as a user would start their own.

use std::process::Command;

use super::{Finished, Postgres, Proxy, Running, Sandbox};

pub const OWNER_TOKEN: &str = "owner-token-of-the-tests";

pub struct Server {
    pub url: String,
    _process: Running,
}

impl Server {
    pub fn start(database_url: &str, flags: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_searchbench"));
        command.args(["serve", "--listen", "127.0.0.1:0", "--database-url", database_url]).args(flags);
        let mut process = Running::start(command.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN));
        let line = process.until("127.0.0.1:");
        let address = &line[line.find("127.0.0.1:").unwrap()..];
        Self { url: format!("http://{}", address.trim()), _process: process }
    }
}

/// A running server whose database holds the tiny corpus.
pub struct Loaded {
    pub server: Server,
    pub postgres: Postgres,
    pub sandbox: Sandbox,
}

impl Loaded {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(sets: &[&str]) -> Self {
        let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
        let server = Server::start(postgres.url(), &["--no-rate-limits"]);
        let mut load =
            sandbox.command(&format!("load tiny.toml --url {} --database-url {}", server.url, postgres.url()), sets);
        Running::start(load.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish().expect(0, "verdict: pass");
        Self { server, postgres, sandbox }
    }

    pub fn replay_command(&self, proxy: &Proxy, sets: &[&str]) -> Command {
        self.sandbox.command(&format!("replay tiny.toml --json --url {}", proxy.url), sets)
    }

    pub fn replay(&self, proxy: &Proxy, sets: &[&str]) -> Finished {
        Running::start(&mut self.replay_command(proxy, sets)).finish()
    }
}
