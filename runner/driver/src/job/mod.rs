//! All that can be checked before any work: the arguments, the two files, and that they fit.

mod audit;
mod fit;
mod given;
mod pace;
mod running_server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use searchbench_history::{Command, Members, Mode, Profile, Record, Started, TargetSummary};
use searchbench_shared::access::Inquiry;
use searchbench_shared::document::{Document, Problem};
use searchbench_shared::scenario::{Plan, Scenario};
use searchbench_shared::{BadInput, refuse};

pub use self::audit::AuditJob;
use self::fit::{check_events, check_pace, require_kept_lab, supported_plans};
use self::given::{artifacts_folder, known_secrets};
use self::running_server::{require_safe, server_url};
use crate::kept::{Kept, Shelf};
use crate::postgres::Address;
use crate::progress::note;
use crate::secrets::{self, Secrets};
use crate::server::Launcher;
use crate::storage::{PostgresSource, Storage};
use crate::system::host;
use crate::target_file::Target;
use crate::tls::Trust;
use crate::trace::{Exchanged, Trace};

/// Where the server and its database are, as the command line says.
pub struct Whereabouts<'a> {
    /// The server, if it is running already.
    pub url: Option<&'a str>,
    /// The database, if it is the user's.
    pub database_url: Option<&'a str>,
    /// Whether a running server may be written to though nothing shows that it is empty.
    pub allow_writes: bool,
    /// Where a new database comes from.
    pub postgres: PostgresSource,
    /// Whose certificates count.
    pub trust: Trust,
    /// The folder for all output.
    pub artifacts: &'a Path,
}

/// What a run is asked to do.
pub struct Job {
    /// The verb that it is for.
    pub command: Command,
    /// What to do.
    pub scenario: Scenario,
    /// How to talk to the server.
    pub target: Target,
    /// The server, if it is running already.
    pub(crate) url: Option<String>,
    /// Whether the run works in a database at all.
    pub(crate) has_database: bool,
    /// Where a new one comes from.
    pub(crate) postgres: PostgresSource,
    /// The database that is there already: the user's, or the one that `load` kept.
    pub(crate) storage: Option<Storage>,
    /// Where `load` keeps its state, held for as long as the job.
    pub(crate) shelf: Option<Shelf>,
    /// The load that `replay` measures.
    pub(crate) kept: Option<Kept>,
    /// The values of the target's `secrets`.
    pub(crate) secret_values: Members,
    pub(crate) secrets: Secrets,
    /// The CPUs that server and database are held to.
    pub(crate) cpus: Option<u32>,
    /// Whether the rewrite of the search column is timed.
    pub rewrites: bool,
    /// The folder for all output.
    artifacts: PathBuf,
    profile: Profile,
    pub(crate) trust: Trust,
    pub(crate) launcher: Launcher,
    /// Present if requests and answers are to be shown.
    pub(crate) trace: Option<Trace>,
}

impl Job {
    /// Refuses a scenario, written in `document`, that does not fit the target or its whereabouts.
    pub fn new(
        command: Command,
        mut scenario: Scenario,
        document: &Document,
        target: Target,
        given: Whereabouts,
    ) -> Result<Self> {
        let url = given.url.map(server_url).transpose()?;
        if url.is_none() && target.file.server.is_none() {
            refuse!("the target `{}` has no [server] to start; name a running one with --url", target.file.name);
        }
        let plans = supported_plans(&scenario, &target);
        check_pace(&scenario, &plans, &target, url.is_some()).map_err(|problem| document.blame(problem))?;

        let artifacts = artifacts_folder(given.artifacts)?;
        let shelf = (command != Command::Run).then(|| Shelf::path(&artifacts, &scenario, &target.file.name));
        let shelf = shelf.map(|path| Shelf::hold(path, command == Command::Load)).transpose()?;
        let kept = shelf.as_ref().filter(|_| command == Command::Replay).map(Shelf::read).transpose()?;
        if let Some(kept) = &kept {
            scenario.load = kept.method.clone();
            require_kept_lab(&scenario, &target, kept)?;
        }

        let storage = storage(&given, &target, kept.as_ref())?;
        let has_database = target.file.database.is_some() && (url.is_none() || storage.is_some());
        if let Some(url) = url.as_ref().filter(|_| !given.allow_writes) {
            require_safe(url, &target.file, has_database, kept.as_ref())?;
        }
        let started = Started { server: url.is_none(), database: !matches!(storage, Some(Storage::Url(_))) };
        let owns_database = started.database && has_database;
        check_database(command, &scenario, has_database, owns_database).map_err(|problem| document.blame(problem))?;

        let host = host::detect()?;
        let mode = host.mode(scenario.profile.as_ref(), started);
        let secret_values = secret_values(&target, kept.as_ref(), started.server)?;
        let can_rewrite = target.file.search_index.as_ref().is_some_and(|index| index.find_phrase.is_some());
        Ok(Self {
            command,
            url,
            has_database,
            postgres: given.postgres,
            storage,
            shelf,
            kept,
            secrets: known_secrets(&target, &secret_values),
            secret_values,
            cpus: scenario.profile.filter(|_| mode == Mode::Emulated).map(|profile| profile.cpus),
            rewrites: scenario.rewrite.enabled && can_rewrite,
            artifacts,
            profile: Profile { mode, host, cpu_model: host::cpu_model(), postgres: None },
            launcher: Launcher::new(&target.file, owns_database, &given.trust)?,
            trust: given.trust,
            trace: None,
            scenario,
            target,
        })
    }

    /// This job as a trial of its target: it remembers its last request, and leaves no rows in a user's database.
    pub fn as_trial(self) -> Self {
        Self { trace: Some(Trace::default()), ..self }
    }

    /// The record of a run of this job that starts now.
    pub fn record(&self) -> Record {
        let inquiries = || Inquiry::ALL.iter().copied();
        let target = TargetSummary {
            name: self.target.file.name.clone(),
            url: self.url.clone(),
            fault: None,
            has_database: self.has_database,
            not_supported: self.target.not_supported(&self.scenario),
            abilities: self.target.file.abilities(),
            lacks: self.target.file.access.lacks.clone(),
            lacks_changes: self.target.file.access.lacks_changes.clone(),
            inquiries: inquiries().filter(|inquiry| self.target.file.can_inquire(*inquiry)).collect(),
            lacks_inquiries: inquiries().filter(|inquiry| self.target.file.lacks_inquiry(*inquiry)).collect(),
            accounts: vec![],
        };
        let phases = self.plans().iter().map(|plan| self.target.declare(plan)).collect();
        Record::new(self.command, self.scenario.clone(), target, self.profile.clone(), self.artifacts.clone(), phases)
    }

    /// An error with its causes, without the secrets of this job.
    pub fn describe(&self, error: &anyhow::Error) -> String {
        self.secrets.describe(error)
    }

    /// In a trial: the last request and its answer without their secrets, unless they are known to have gone well.
    pub fn last_exchange(&self) -> Option<Exchanged> {
        self.trace.as_ref()?.take_masked(&self.secrets)
    }

    /// Whether it makes a new load by COPY. A load through the API has been searched by the time that it ends.
    pub fn copies(&self) -> bool {
        self.kept.is_none() && self.target.file.load.copy.is_some()
    }

    /// The time between two untimed requests of one user.
    pub fn pace(&self) -> Duration {
        pace::of_world(&self.scenario, &self.target, self.url.is_some())
    }

    /// The time between two searches of a user of the lab.
    pub fn lab_pace(&self) -> Duration {
        pace::of_lab(&self.scenario, &self.target)
    }

    /// The phases to replay.
    pub fn plans(&self) -> Vec<Plan> {
        supported_plans(&self.scenario, &self.target)
    }
}

/// Refuses settings and events that need a database which the run lacks, or does not start itself.
fn check_database(
    command: Command,
    scenario: &Scenario,
    has_database: bool,
    owns_database: bool,
) -> Result<(), Problem> {
    if !owns_database && !scenario.postgres.settings.is_empty() {
        let message = "searchbench does not start this database, so it cannot apply settings; remove them";
        return Err(Problem::new("postgres.settings", message));
    }
    if command == Command::Load { Ok(()) } else { check_events(scenario, has_database, owns_database) }
}

/// The database that is there already, if the target has one. Refuses a load that cannot be reached.
fn storage(args: &Whereabouts, target: &Target, kept: Option<&Kept>) -> Result<Option<Storage>> {
    let given = args.database_url.map(|url| Address::parse(url, &args.trust).map(|_| Storage::Url(url.into())));
    let mut storage = given.transpose()?.or(kept.and_then(|kept| kept.storage.clone()));
    if target.file.database.is_none() && storage.take().is_some() {
        note("the target has no [database], so no database is used");
    }
    let own = storage.iter().filter_map(Storage::workspace).chain(kept.and_then(|kept| kept.data.as_ref()));
    let is_running = args.url.is_some();
    if !is_running && own.clone().any(|workspace| !workspace.exists()) {
        refuse!("the files that `load` kept are gone; run `searchbench load` again");
    }
    if let Some(key) = target.file.first_sql().filter(|_| is_running && !matches!(storage, Some(Storage::Url(_)))) {
        refuse!(
            "the target's `{key}` works in PostgreSQL, so --url needs that server's database too; add --database-url"
        );
    }
    if is_running && own.count() > 0 {
        refuse!("`load` filled a server that searchbench starts itself; remove --url, or load again with it");
    }
    Ok(storage)
}

/// Each secret from the environment, else as `load` had it, else new for a server of our own.
fn secret_values(target: &Target, kept: Option<&Kept>, starts_server: bool) -> Result<Members, BadInput> {
    let value = |(name, variable): (&String, &String)| {
        let value = (std::env::var(variable).ok().filter(|value| !value.is_empty()))
            .or_else(|| kept?.secrets.get(name).cloned())
            .or_else(|| starts_server.then(secrets::random));
        let missing = || BadInput(format!("set the environment variable {variable} to the running server's `{name}`"));
        Ok((name.clone(), value.ok_or_else(missing)?))
    };
    target.file.secrets.iter().map(value).collect()
}
