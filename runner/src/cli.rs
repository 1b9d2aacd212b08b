//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use searchbench_reference::Fault;
use searchbench_shared::document::{Assignment, Document};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::{BadInput, count, refuse};

use crate::tls::Trust;
use crate::verbs::init::FileKind;
use crate::verbs::measure::OutputArgs;
use crate::verbs::saved::SavedVerb;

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

fn threads(text: &str) -> Result<u16, String> {
    const MAX: u16 = 1024;
    let threads = count::parse(text)?;
    if (1..=MAX).contains(&threads) { Ok(threads) } else { Err(format!("use a value from 1 to {MAX}")) }
}

#[derive(Args)]
pub(crate) struct FolderArgs {
    /// The folder for all output
    #[arg(long, value_name = "DIR", default_value = "artifacts")]
    pub(crate) artifacts: PathBuf,
}

#[derive(Args)]
pub(crate) struct ScenarioArgs {
    /// A built-in scenario (search, smoke, relevance, writes, stress, capacity, recovery, soak, vector, NAME-smoke) or a file
    #[arg(default_value = "search")]
    scenario: String,
    /// Short for --set seed=N
    #[arg(long, value_name = "N", value_parser = count::parse::<u64>)]
    seed: Option<u64>,
    /// Short for --set corpus.messages=N. It also takes 20_000, 20k and 1.5M
    #[arg(long, value_name = "N", value_parser = count::parse::<u64>)]
    messages: Option<u64>,
    /// Change a key of the scenario, or with `target.` in front one of the target file
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<Assignment>,
    #[command(flatten)]
    pub(crate) folder: FolderArgs,
}

const TARGET_PREFIX: &str = "target";

impl ScenarioArgs {
    pub(crate) fn open(&self) -> Result<(Scenario, Document), BadInput> {
        let assignments: Vec<_> = for_scenario(&self.assignments)
            .chain(self.seed.map(|seed| Assignment::from_flag("--seed", "seed", seed)))
            .chain(self.messages.map(|messages| Assignment::from_flag("--messages", "corpus.messages", messages)))
            .collect();
        Scenario::open(&self.scenario, &assignments)
    }
}

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) scenario: ScenarioArgs,
    #[command(flatten)]
    pub(crate) server: ServerArgs,
    /// Start the reference server with a deliberate fault, to see the checks catch it
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    pub(crate) fault: Option<Fault>,
    #[command(flatten)]
    pub(crate) output: OutputArgs,
    /// With --url, time the rewrite too. It locks the message table while it runs
    #[arg(long, requires = "url")]
    pub(crate) allow_rewrite: bool,
}

#[derive(Args)]
pub(crate) struct DoctorArgs {
    #[command(flatten)]
    pub(crate) server: ServerArgs,
    /// With `target.` in front, change a key of the target file
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) assignments: Vec<Assignment>,
    #[command(flatten)]
    pub(crate) folder: FolderArgs,
}

/// Which server to test, and where it and its database are.
#[derive(Args)]
pub(crate) struct ServerArgs {
    /// A built-in target (reference, synapse, opensearch, meilisearch), or a target file or its folder
    #[arg(long, value_name = "NAME|FILE", default_value = "reference")]
    pub(crate) target: String,
    #[command(flatten)]
    pub(crate) postgres: PostgresArgs,
    /// Use this database and start none. It must hold no content but searchbench's own
    #[arg(long, value_name = "URL", env = "SEARCHBENCH_DATABASE_URL", hide_env_values = true)]
    pub(crate) database_url: Option<String>,
    /// Use this running server and start none
    #[arg(long, value_name = "URL")]
    pub(crate) url: Option<String>,
    /// With --url, write to a server though nothing can show that it is empty, or the one that `load` filled
    #[arg(long, requires = "url")]
    pub(crate) allow_writes: bool,
    #[command(flatten)]
    pub(crate) trust: TrustArgs,
}

#[derive(Args, Clone)]
pub(crate) struct PostgresArgs {
    /// Where the throwaway PostgreSQL comes from
    #[arg(long = "postgres", value_name = "KIND", default_value = "auto", conflicts_with = "database_url")]
    pub(crate) kind: PostgresKind,
    /// The image of a PostgreSQL in Docker
    #[arg(long = "postgres-image", value_name = "IMAGE", env = "SEARCHBENCH_POSTGRES_IMAGE")]
    #[arg(default_value = "postgres:18")]
    pub(crate) image: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum PostgresKind {
    /// The installed programs, or else Docker
    Auto,
    /// From the installed programs
    Local,
    /// In a container, held to the profile's CPUs and memory
    Docker,
}

#[derive(Args)]
pub(crate) struct TrustArgs {
    /// A PEM file of certificate authorities to trust beside the system's, for HTTPS and PostgreSQL
    #[arg(long, value_name = "FILE", env = "SEARCHBENCH_CA_FILE")]
    ca_file: Option<PathBuf>,
}

impl TrustArgs {
    pub(crate) fn open(&self) -> Result<Trust, BadInput> {
        Trust::read(self.ca_file.as_deref())
    }
}

impl RunArgs {
    pub(crate) fn target_assignments(&self) -> Result<Vec<Assignment>, BadInput> {
        if self.fault.is_some() && self.server.target != "reference" {
            refuse!("only the reference server has faults; remove --fault or --target");
        }
        let fault =
            self.fault.map(|fault| Assignment::from_flag("--fault", "server.env.SEARCHBENCH_FAULT", fault.to_string()));
        Ok(for_target(&self.scenario.assignments).chain(fault).collect())
    }
}

/// The assignments that change the target file.
pub(crate) fn for_target(assignments: &[Assignment]) -> impl Iterator<Item = Assignment> {
    assignments.iter().filter_map(|set| set.within(TARGET_PREFIX))
}

/// Those that change the scenario.
pub(crate) fn for_scenario(assignments: &[Assignment]) -> impl Iterator<Item = Assignment> {
    assignments.iter().filter(|set| set.within(TARGET_PREFIX).is_none()).cloned()
}
