//! A search server that costs next to nothing, on a core of its own, and the tools that ask it from another.

mod arrivals;
mod index;
mod memory;
mod server;

use std::fs;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use self::arrivals::Arrivals;
pub(crate) use self::server::Search;
use self::server::Server;
use crate::bench::Bench;
use crate::cores::Core;
use crate::program;

/// The requests that a tool may have open.
pub(crate) const CONNECTIONS: u32 = 64;
/// The highest rate that a scenario may have.
const FLOOD_RATE: u32 = 1_000_000;
/// The requests from which the peers get theirs. Each of k6's users holds them all, and more would slow it down.
const SAMPLE: u32 = 50;

/// What searchbench did with more requests than it could send in time.
pub(crate) struct Flooded {
    /// Answers a second, from the first request until the history is written.
    pub(crate) rate: f64,
    /// The most memory that it held in that time.
    pub(crate) peak_mb: f64,
}

pub(crate) struct Stub<'a> {
    bench: &'a Bench,
    server: Server,
    tool_core: Core,
    pub(crate) searches: Vec<Search>,
}

impl<'a> Stub<'a> {
    /// Starts the server, lets searchbench load it, and notes what a short replay asks.
    pub(crate) fn start(bench: &'a Bench) -> Result<Self> {
        let [tool_core, server_core] = Core::two()?;
        let stub = Self { bench, server: server_core.confine(Server::start)?, tool_core, searches: vec![] };
        program::output(stub.searchbench("load").arg("--allow-writes"))?;
        stub.server.forget();
        stub.serve(&mut stub.replay(SAMPLE, SAMPLE))?;
        let (searches, bytes) = stub.server.answered();
        println!("  answers of {} bytes on average", bytes / searches.len());
        Ok(Self { searches, ..stub })
    }

    /// A replay at `rate`. It exits 0 only if every answer was recorded and found right.
    pub(crate) fn replay(&self, rate: u32, requests: u32) -> Command {
        let (mut command, window_s) = (self.searchbench("replay"), f64::from(requests) / f64::from(rate));
        let keys = [("rate", rate.into()), ("window_s", window_s), ("max_in_flight", CONNECTIONS.into())];
        command.args(keys.map(|(key, value)| format!("--set=replay.{key}={value}")));
        command
    }

    /// Runs a tool on its core, and gives the times of its requests.
    pub(crate) fn serve(&self, tool: &mut Command) -> Result<Arrivals> {
        self.server.observe(|| self.tool_core.confine(|| program::output(tool).map(drop)))
    }

    /// The same for a tool that may use every core.
    pub(crate) fn serve_unconfined(&self, tool: &mut Command) -> Result<Arrivals> {
        self.server.observe(|| program::output(tool).map(drop))
    }

    /// Replays `requests` as fast as searchbench can.
    pub(crate) fn flood(&self, requests: u32) -> Result<Flooded> {
        let (mut command, mut samples) = (self.replay(FLOOD_RATE, requests), vec![]);
        let arrivals = self.server.observe(|| {
            let child =
                self.tool_core.confine(|| Ok(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?))?;
            let output;
            (output, samples) = memory::watch(child)?;
            program::printed(&command, output).map(drop)
        })?;
        ensure!(arrivals.count() == requests as usize, "{} of {requests} requests arrived", arrivals.count());
        // Answers may still wait to be parsed when the last one arrives, so the server's count alone would flatter.
        let replaying = arrivals.began()?..=self.history_written()?;
        let seconds = replaying.end().duration_since(*replaying.start())?.as_secs_f64();
        let samples = samples.into_iter().filter(|(time, _)| replaying.contains(time));
        let peak_mb = samples.map(|(_, mb)| mb).reduce(f64::max).context("the replay was too short to sample")?;
        Ok(Flooded { rate: f64::from(requests) / seconds, peak_mb })
    }

    fn history_written(&self) -> Result<SystemTime> {
        let parts = fs::read_dir(self.bench.newest_run()?.join("history"))?;
        let times = parts.map(|part| part?.metadata()?.modified()).collect::<Result<Vec<_>, _>>()?;
        times.into_iter().max().context("the run has no history")
    }

    fn searchbench(&self, verb: &str) -> Command {
        let mut command = self.bench.searchbench(verb);
        command.args([
            "runner/bench/scenarios/stub.toml",
            "--target=runner/bench/stub.toml",
            "--url",
            &self.server.url,
        ]);
        command
    }
}
