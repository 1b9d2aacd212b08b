//! Several PostgreSQL servers with sockets and certificates, and a log of who has connected how.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use searchbench::postgres::Binaries;

use super::{free_port, stand_in, tool};
use crate::rig::{Finished, Running, Sandbox, eventually};

/// Every role's password.
pub const PASSWORD: &str = "the-password";

const SET_UP: &str = "CREATE ROLE tlsonly SUPERUSER LOGIN PASSWORD 'the-password'
CREATE ROLE clearonly SUPERUSER LOGIN PASSWORD 'the-password'
CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'a:b @/''c%'
CREATE ROLE bycert SUPERUSER LOGIN
CREATE DATABASE chat
CREATE DATABASE ann
";
const ACCESS: &str = "local all all scram-sha-256
hostssl all bycert 127.0.0.1/32 cert
hostnossl all bycert,tlsonly 127.0.0.1/32 reject
hostssl all clearonly 127.0.0.1/32 reject
host all all 127.0.0.1/32 scram-sha-256
";

struct Server {
    name: &'static str,
    port: u16,
    process: Child,
}

/// A server named `standby` is one, and has no TLS. Any other has the certificate of its name.
pub struct Lab {
    servers: Vec<Server>,
    binaries: Binaries,
    pub sandbox: Sandbox,
}

impl Lab {
    pub fn start(names: &[&'static str]) -> Self {
        let mut lab = Self { servers: Vec::new(), binaries: Binaries::find().unwrap(), sandbox: Sandbox::new() };
        lab.write("password", PASSWORD);
        lab.write("access", ACCESS);
        lab.write("set-up", SET_UP);
        if let Some(user) = stand_in() {
            for name in ["", "password", "access"] {
                nix::unistd::chown(&lab.sandbox.path(name), Some(user.uid), None).unwrap();
            }
        }
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/targets/connecting/certificates.sh");
        succeed(lab.sandbox.program(script).arg(tool("openssl")));
        let flags = ["-D", "model", "-U", "ann", "--pwfile=password", "--no-sync", "-E", "UTF8", "--locale=C.UTF-8"];
        succeed(lab.postgres("initdb").args(flags));
        let set_up = File::open(lab.sandbox.path("set-up")).unwrap();
        succeed(lab.postgres("postgres").args(["--single", "-F", "-D", "model", "postgres"]).stdin(set_up));
        for name in names {
            lab.add_server(name);
        }
        eventually("all servers are ready", || lab.log().matches("is ready to accept").count() == names.len());
        lab
    }

    fn add_server(&mut self, name: &'static str) {
        succeed(self.sandbox.program("cp").args(["-a", "model", name]));
        let port = free_port();
        let mut settings = format!(
            "port={port} listen_addresses=127.0.0.1 unix_socket_directories={{here}} hba_file={{here}}/access \
             log_connections=on log_line_prefix={name},%h,%u,%d, lc_messages=C"
        );
        if name == "standby" {
            fs::write(self.sandbox.path("standby/standby.signal"), "").unwrap();
        } else {
            settings +=
                &format!(" ssl=on ssl_cert_file=../{name}.crt ssl_key_file=../{name}.key ssl_ca_file=../ca.crt");
            let key = self.sandbox.path(&format!("{name}.key"));
            nix::unistd::chown(&key, stand_in().map(|user| user.uid), None).unwrap();
        }
        let log = File::options().create(true).append(true).open(self.sandbox.path("log")).unwrap();
        let mut postgres = self.postgres("postgres");
        postgres.args(["-D", name]).args(settings.split(' ').map(|setting| format!("--{}", self.fill(setting))));
        self.servers.push(Server { name, port, process: postgres.stderr(log).spawn().unwrap() });
    }

    fn postgres(&self, program: &str) -> Command {
        let mut command = self.program(self.binaries.folder.join(program).to_str().unwrap(), "");
        if let Some(user) = stand_in() {
            command.uid(user.uid.into()).gid(user.gid.into());
        }
        command
    }

    /// Puts the lab's folder in the place of `{here}`, and a server's port in that of its `{name}`.
    pub fn fill(&self, text: &str) -> String {
        let here = self.sandbox.path("").to_str().unwrap().trim_end_matches('/').to_owned();
        let text = text.replace("{here}", &here).replace("{%here}", &here.replace('/', "%2F"));
        self.servers
            .iter()
            .fold(text, |text, Server { name, port, .. }| text.replace(&format!("{{{name}}}"), &port.to_string()))
    }

    /// Writes a file that its owner alone may read.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.sandbox.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, self.fill(text)).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o600)).unwrap();
    }

    /// A program with an empty home, and none of libpq's variables but those in `environment`: `A=b; C=d`.
    fn program(&self, program: &str, environment: &str) -> Command {
        let mut command = self.sandbox.program(program);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
            command.env_remove(name);
        }
        let environment = self.fill(environment);
        command.env("HOME", self.sandbox.path("nowhere")).env_remove("SEARCHBENCH_CA_FILE");
        command.envs(environment.split("; ").filter_map(|variable| variable.split_once('=')));
        command
    }

    pub fn psql(&self, url: &str, environment: &str, sql: &str) -> Finished {
        let beside = self.binaries.folder.join("psql");
        let mut psql = self.program(if beside.exists() { beside.to_str().unwrap() } else { "psql" }, environment);
        Running::start(psql.args(["-XwAt", "-c", sql, "-d", &self.fill(url)])).finish()
    }

    /// Runs `searchbench` with the words of `line`, and `url` as `--database-url` unless it is empty.
    pub fn searchbench(&self, line: &str, url: &str, environment: &str) -> Finished {
        let mut command = self.program(env!("CARGO_BIN_EXE_searchbench"), environment);
        command.args(line.split_whitespace()).env("SEARCHBENCH_OWNER_TOKEN", crate::rig::OWNER_TOKEN);
        command.args((!url.is_empty()).then(|| format!("--database-url={}", self.fill(url))));
        Running::start(&mut command).finish()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.sandbox.path("log")).unwrap()
    }

    /// The outcome of `work`, and the logins that the servers accepted meanwhile, without repeats. Each is
    /// the server, the user, the database, and `socket`, `clear` or the version of TLS.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<String>) {
        let before = self.log().len();
        let outcome = work();
        let login = |line: &str| {
            let [server, host, user, database, _] = *line.splitn(5, ',').collect::<Vec<_>>() else { panic!("{line}") };
            let tls = line.split_once("protocol=").map(|(_, rest)| &rest[.."TLSv1.3".len()]);
            format!("{server} {user} {database} {}", tls.unwrap_or(if host == "[local]" { "socket" } else { "clear" }))
        };
        let log = self.log();
        let mut logins =
            Vec::from_iter(log[before..].lines().filter(|line| line.contains("connection authorized")).map(login));
        logins.dedup();
        (outcome, logins)
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        for Server { process, .. } in &mut self.servers {
            kill(Pid::from_raw(process.id().cast_signed()), Signal::SIGQUIT).ok();
            process.wait().ok();
        }
    }
}

#[track_caller]
fn succeed(command: &mut Command) {
    Running::start(command).finish().expect(0, "");
}
