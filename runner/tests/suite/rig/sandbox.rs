//! A folder of its own for each test, and the commands that run in it.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Holds the scenario `tiny.toml`, the artifacts, and in `tmp` the throwaway databases.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("tmp")).unwrap();
        for folder in ["", "tmp"] {
            fs::set_permissions(sandbox.path(folder), Permissions::from_mode(0o755)).unwrap();
        }
        fs::write(sandbox.path("tiny.toml"), include_str!("tiny.toml")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A program that runs in this folder, free of the settings of whoever runs the tests.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("TMPDIR", self.path("tmp"));
        command.env_remove("SEARCHBENCH_DATABASE_URL").env_remove("SEARCHBENCH_OWNER_TOKEN");
        command
    }

    /// `searchbench` with the words of `line`, and a `--set` for each of `sets`.
    pub fn command(&self, line: &str, sets: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_searchbench"));
        command.args(line.split_whitespace()).args(sets.iter().flat_map(|set| ["--set", set]));
        command
    }

    pub fn run(&self, line: &str, sets: &[&str]) -> Finished {
        Running::start(&mut self.command(line, sets)).finish()
    }

    /// The entries of a folder, by name.
    pub fn list(&self, folder: &str) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            fs::read_dir(self.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    pub fn newest_run(&self) -> PathBuf {
        self.list("artifacts/runs").pop().unwrap()
    }

    pub fn newest_results(&self) -> Value {
        serde_json::from_slice(&fs::read(self.newest_run().join("results.json")).unwrap()).unwrap()
    }

    /// The `/proc` folders of the processes that work in this folder or below.
    pub fn processes(&self) -> Vec<PathBuf> {
        let processes = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
        let is_here =
            |process: &PathBuf| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.0.path()));
        processes.filter(is_here).collect()
    }

    /// The rows of `sql`, with the views that `make inspect` opens.
    pub fn duckdb(&self, sql: &str) -> Vec<Value> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let mut inspect = Command::new(root.join("scripts/inspect.sh"));
        inspect.arg(self.path("artifacts")).current_dir(root).env("TZ", "Europe/Berlin").stdin(Stdio::piped());
        let mut running = Running::start(&mut inspect);
        write!(running.child.stdin.take().unwrap(), ".bail on\n.mode jsonlines\n{sql};\n").unwrap();
        let finished = running.finish();
        assert!(finished.code == Some(0) && !finished.stderr.contains("Error"), "{sql}\n{}", finished.stderr);
        finished
            .stdout
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// A command under way. It is killed if the test fails first.
pub struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
    said: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child, said: String::new() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for a line of standard error that holds `text`, and returns it.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        loop {
            let mut line = String::new();
            assert!(self.stderr.read_line(&mut line).unwrap() > 0, "it never said `{text}`:\n{}", self.said);
            self.said += &line;
            if line.contains(text) {
                return line;
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    pub fn finish(mut self) -> Finished {
        let (mut stdout, mut pipe) = (String::new(), self.child.stdout.take().unwrap());
        std::thread::scope(|threads| {
            threads.spawn(|| pipe.read_to_string(&mut stdout).unwrap());
            self.stderr.read_to_string(&mut self.said).unwrap();
        });
        Finished { code: self.child.wait().unwrap().code(), stdout, stderr: std::mem::take(&mut self.said) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// A command that has ended.
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Asserts the exit code, and that the output holds `text`.
    #[track_caller]
    pub fn expect(self, code: i32, text: &str) -> Self {
        let output = format!("{}\n{}", self.stderr, self.stdout);
        assert!(
            self.code == Some(code) && output.contains(text),
            "{:?}, not {code} with `{text}`:\n{output}",
            self.code
        );
        self
    }

    /// What `--json` printed.
    pub fn results(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn metric(&self, name: &str) -> f64 {
        self.results()["metrics"][name].as_f64().unwrap_or_else(|| panic!("there is no {name}"))
    }

    /// Each finding as `kind in phase`, sorted.
    pub fn findings(&self) -> Vec<String> {
        let results = self.results();
        let name = |finding: &Value| {
            format!("{} in {}", finding["kind"].as_str().unwrap(), finding["phase"].as_str().unwrap())
        };
        let mut findings: Vec<_> = results["findings"].as_array().unwrap().iter().map(name).collect();
        findings.sort();
        findings
    }
}
