//! The groups of arguments that several verbs share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use searchbench_driver::{PostgresKind, PostgresSource, Trust, Whereabouts};
use searchbench_reference::Fault;
use searchbench_report::{Format, Report};
use searchbench_shared::document::{Assignment, Document};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::{BadInput, count, refuse};

use crate::output::print_whole;

#[derive(Args)]
pub(crate) struct FolderArgs {
    /// The folder for all output
    #[arg(long, value_name = "DIR", default_value = "artifacts")]
    pub(crate) artifacts: PathBuf,
}

#[derive(Args)]
pub(crate) struct ScenarioArgs {
    /// A built-in scenario (search, smoke, relevance, writes, stress, capacity, recovery, soak, vector, access, NAME-smoke)
    /// or a file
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
    /// The scenario, with its files surveyed.
    pub(crate) fn open(&self) -> Result<(Scenario, Document)> {
        searchbench_gen::open_scenario(&self.scenario, &self.all_assignments())
    }

    /// The scenario's keys, without reading any file that they name.
    pub(crate) fn keys(&self) -> Result<Scenario> {
        Ok(Scenario::open(&self.scenario, &self.all_assignments())?.0)
    }

    fn all_assignments(&self) -> Vec<Assignment> {
        for_scenario(&self.assignments)
            .chain(self.seed.map(|seed| Assignment::from_flag("--seed", "seed", seed)))
            .chain(self.messages.map(|messages| Assignment::from_flag("--messages", "corpus.messages", messages)))
            .collect()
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
pub(crate) struct AuditArgs {
    /// A scenario file that extends `audit`, for another rate or for budgets
    #[arg(default_value = "audit")]
    scenario: String,
    /// A target file with accounts, or its folder. `searchbench init --audit` writes one
    #[arg(long, value_name = "FILE")]
    pub(crate) target: String,
    /// The running server
    #[arg(long, value_name = "URL")]
    pub(crate) url: String,
    /// The queries to ask, one a line or as a table. Short for --set queries.file=FILE
    #[arg(long, value_name = "FILE")]
    queries: Option<String>,
    /// Change a key of the scenario, or with `target.` in front one of the target file
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) assignments: Vec<Assignment>,
    #[command(flatten)]
    pub(crate) folder: FolderArgs,
    #[command(flatten)]
    pub(crate) trust: TrustArgs,
    #[command(flatten)]
    pub(crate) output: OutputArgs,
}

impl AuditArgs {
    /// The scenario, with so many `accounts` as its searchers.
    pub(crate) fn open_scenario(&self, accounts: usize) -> Result<(Scenario, Document)> {
        let queries = self.queries.as_deref().map(|file| Assignment::from_flag("--queries", "queries.file", file));
        let searchers = Assignment::from_flag("the target's accounts", "world.searchers", accounts);
        let assignments = Vec::from_iter(for_scenario(&self.assignments).chain(queries).chain([searchers]));
        searchbench_gen::open_scenario(&self.scenario, &assignments)
    }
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
    /// A built-in target (reference, synapse, gitea, redmine, opensearch, meilisearch), or a target file or its folder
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

impl ServerArgs {
    pub(crate) fn whereabouts<'a>(&'a self, artifacts: &'a Path) -> Result<Whereabouts<'a>, BadInput> {
        Ok(Whereabouts {
            url: self.url.as_deref(),
            database_url: self.database_url.as_deref(),
            allow_writes: self.allow_writes,
            postgres: PostgresSource { kind: self.postgres.kind, image: self.postgres.image.clone() },
            trust: self.trust.open()?,
            artifacts,
        })
    }
}

#[derive(Args)]
pub(crate) struct PostgresArgs {
    /// Where the throwaway PostgreSQL comes from
    #[arg(long = "postgres", value_name = "KIND", default_value = "auto", conflicts_with = "database_url")]
    pub(crate) kind: PostgresKind,
    /// The image of a PostgreSQL in Docker
    #[arg(long = "postgres-image", value_name = "IMAGE", env = "SEARCHBENCH_POSTGRES_IMAGE")]
    #[arg(default_value = "postgres:18")]
    pub(crate) image: String,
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

/// The assignments that change the scenario.
pub(crate) fn for_scenario(assignments: &[Assignment]) -> impl Iterator<Item = Assignment> {
    assignments.iter().filter(|set| set.within(TARGET_PREFIX).is_none()).cloned()
}

#[derive(Args)]
pub(crate) struct OutputArgs {
    /// Fail on a regression from this baseline file or run folder. Repeat it to allow for the spread between runs
    #[arg(long = "baseline", value_name = "RUN")]
    pub(crate) baselines: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) format: FormatArgs,
}

#[derive(Args)]
pub(crate) struct FormatArgs {
    /// What to print
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl FormatArgs {
    pub(crate) fn get(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    pub(crate) fn print(&self, report: &Report) -> Result<()> {
        print_whole(&report.render(self.get())?)
    }
}
