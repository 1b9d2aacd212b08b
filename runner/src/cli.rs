//! The verbs of the command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use searchbench_shared::count;

use crate::arguments::{AuditArgs, DoctorArgs, FolderArgs, FormatArgs, RunArgs, ScenarioArgs, TrustArgs};

/// A load test for permission-filtered search that checks every answer.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 pass, 1 fail, 2 bad input, 3 not proven, 4 error")]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) verb: Verb,
}

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// Render a corpus and its schedules, and print the corpus folder
    Gen {
        #[command(flatten)]
        scenario: ScenarioArgs,
        /// Threads to render on [default: one per CPU]
        #[arg(long, value_name = "N", value_parser = threads)]
        threads: Option<u16>,
    },
    /// Generate, seed, load, measure, check and judge
    Run(RunArgs),
    /// Seed and load once, and keep the result for `replay`
    Load(RunArgs),
    /// Measure, check and judge what `load` left
    Replay(RunArgs),
    /// Test a server that has its own data, with searches and reads alone
    Audit(AuditArgs),
    #[command(flatten)]
    Saved(SavedVerb),
    /// Write a commented target file and scenario to start from
    Init {
        /// The folder to write them into
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// Start from this built-in target instead
        #[arg(long, value_name = "NAME")]
        from: Option<String>,
        /// Write the files for `audit`
        #[arg(long)]
        audit: bool,
    },
    /// Try a target on a tiny world, step by step, and show how its server matches
    Doctor(DoctorArgs),
    /// Print the JSON Schema of a file, for an editor
    Schema { file: FileKind },
    /// Print a shell's completions for this command
    Completions { shell: clap_complete::Shell },
    /// Remove what `load` kept, and the leftovers of killed runs
    Clean {
        #[command(flatten)]
        folder: FolderArgs,
        /// Also take searchbench's own rows out of this database, if it holds no others
        #[arg(long, value_name = "URL", env = "SEARCHBENCH_DATABASE_URL", hide_env_values = true)]
        database_url: Option<String>,
        #[command(flatten)]
        trust: TrustArgs,
    },
    /// Start the reference server
    Serve(searchbench_reference::Options),
    /// Print the folder of the PostgreSQL programs that a run would use
    #[command(hide = true)]
    PostgresBin {
        /// Fail unless they have pgvector
        #[arg(long)]
        pgvector: bool,
    },
    /// Print what a scenario needs: postgres, or pgvector too
    #[command(hide = true)]
    Needs(ScenarioArgs),
}

// The verbs that read a saved run. clap would print a doc comment here.
#[derive(Subcommand)]
pub(crate) enum SavedVerb {
    /// Check a saved run's answers again, and give its verdict. It changes no file
    Verify {
        /// The run's folder
        run: PathBuf,
        /// The folder that holds the run's corpus, if it has moved
        #[arg(long, value_name = "DIR")]
        artifacts: Option<PathBuf>,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Print a saved run's results. It exits 0 whatever the verdict
    Report {
        /// The run's folder. Several give the newest run, with a trend
        #[arg(value_name = "RUN", required_unless_present = "budgets")]
        runs: Vec<PathBuf>,
        /// Print the budgets of a scenario instead, as a Markdown table
        #[arg(long, value_name = "SCENARIO", conflicts_with_all = ["runs", "format", "json"])]
        budgets: Option<String>,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Hold a saved run against baselines, and give its verdict. It changes no file
    Compare {
        /// A baseline file or a run folder. Several allow for the spread between runs
        #[arg(value_name = "BASELINE", required = true)]
        baselines: Vec<PathBuf>,
        /// The folder of the run to judge
        run: PathBuf,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Save a run as a baseline: a small file to commit
    Baseline {
        /// The run's folder
        run: PathBuf,
        /// The file to write or replace
        #[arg(long, value_name = "FILE", default_value = "baseline.json")]
        output: PathBuf,
    },
}

/// A kind of file that users write.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FileKind {
    Scenario,
    Target,
}

fn threads(text: &str) -> Result<u16, String> {
    const MAX: u16 = 1024;
    let threads = count::parse(text)?;
    if (1..=MAX).contains(&threads) { Ok(threads) } else { Err(format!("use a value from 1 to {MAX}")) }
}
