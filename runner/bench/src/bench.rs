//! What every row works with: the binary, a folder, and the rounds.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use searchbench_shared::count;

use crate::comparison::Series;
use crate::program;

/// A name, and what measures it once.
pub(crate) type Contender<'a> = (&'static str, &'a dyn Fn() -> Result<f64>);

#[derive(Args)]
pub(crate) struct Bench {
    /// The binary to measure
    #[arg(long, value_name = "FILE", default_value = "target/release/searchbench")]
    searchbench: PathBuf,
    /// How often each contender is measured
    #[arg(long, value_name = "N", default_value = "3")]
    rounds: NonZeroUsize,
    /// The size of the corpus in `gen` and `load`. Their goals are for the default
    #[arg(long, value_name = "N", default_value_t = 2_000_000, value_parser = count::parse::<u32>)]
    pub(crate) messages: u32,
    /// The requests of one replay in `replay`; `scale` sends 5 and 50 times as many
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = count::parse::<u32>)]
    pub(crate) requests: u32,
    /// Leave the last row's files in `bench-files`, beside the binary
    #[arg(long)]
    pub(crate) keep: bool,
}

impl Bench {
    /// The folder for a row's files. It is empty when the row starts.
    pub(crate) fn folder(&self) -> PathBuf {
        self.searchbench.with_file_name("bench-files")
    }

    /// The binary with a verb, and with the folder as its artifacts.
    pub(crate) fn searchbench(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.searchbench);
        // A benchmark must neither fill nor clean a database of the user's.
        command.env_remove("SEARCHBENCH_DATABASE_URL").arg(verb).arg("--artifacts").arg(self.folder());
        command
    }

    /// The folder of the run that started last.
    pub(crate) fn newest_run(&self) -> Result<PathBuf> {
        let runs = fs::read_dir(self.folder().join("runs"))?.map(|entry| Ok(entry?.path()));
        runs.collect::<Result<Vec<_>>>()?.into_iter().max().context("there is no run")
    }

    /// Empties the folder, and removes the databases that were kept for it.
    pub(crate) fn clear(&self) -> Result<()> {
        let folder = self.folder();
        if folder.exists() {
            program::output(&mut self.searchbench("clean"))?;
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))
    }

    /// Measures each contender once per round, in an order that is reversed from round to round.
    pub(crate) fn alternate<const N: usize>(&self, contenders: [Contender; N]) -> Result<[Series; N]> {
        let mut series = contenders.map(|(name, _)| Series { name, values: vec![] });
        let mut order = Vec::from_iter(0..N);
        for round in 1..=self.rounds.get() {
            for &at in &order {
                let (name, measure) = contenders[at];
                let value = measure().with_context(|| format!("cannot measure {name}"))?;
                eprintln!("  round {round}, {name}: {value:.3}");
                series[at].values.push(value);
            }
            order.reverse();
        }
        Ok(series)
    }
}
