//! All that can be checked before any work: the arguments, the two files, and that they fit.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::document::{Document, Problem};
use searchbench_shared::scenario::{Plan, Scenario};
use searchbench_shared::{BadInput, refuse};

use super::fit::{check_events, check_pace, supported_plans};
use super::kept::{Kept, Shelf};
use super::running_server::{require_safe, server_url};
use super::storage::Storage;
use crate::api::Trace;
use crate::cli::{PostgresArgs, RunArgs, ServerArgs};
use crate::directory::Members;
use crate::judge;
use crate::postgres::Address;
use crate::record::{self, Command, Ending, Profile, Record, TargetSummary};
use crate::report::note;
use crate::secrets::{self, Secrets};
use crate::server::Launcher;
use crate::system::host::{self, Host, Mode, Started};
use crate::target::Target;
use crate::tls::Trust;
use crate::verify::PhaseRecord;

/// What a run is asked to do.
pub(crate) struct Job {
    pub(super) scenario: Scenario,
    pub(super) target: Target,
    /// The server, if it is running already.
    pub(super) url: Option<String>,
    /// Whether the run works in a database at all.
    pub(super) has_database: bool,
    /// Where a new one comes from.
    pub(super) postgres: PostgresArgs,
    /// The database that is there already: the user's, or the one that `load` kept.
    pub(super) storage: Option<Storage>,
    /// Where `load` keeps its state, held for as long as the job.
    pub(super) shelf: Option<Shelf>,
    /// The load that `replay` measures.
    pub(super) kept: Option<Kept>,
    /// The values of the target's `secrets`.
    pub(super) secret_values: Members,
    pub(super) secrets: Secrets,
    /// The CPUs that server and database are held to.
    pub(super) cpus: Option<u32>,
    pub(super) rewrites: bool,
    pub(super) trust: Trust,
    pub(super) launcher: Launcher,
    /// Present if requests and answers are to be shown.
    pub(super) trace: Option<Trace>,
}

impl Job {
    /// The job, and the record of a run that has not started yet.
    pub(crate) fn new(command: Command, args: &RunArgs) -> Result<(Self, Record)> {
        let (mut scenario, document) = args.scenario.open()?;
        let target = Target::open(&args.server.target, &args.target_assignments()?)?;
        let may_rewrite = args.server.url.is_none() || args.allow_rewrite;
        let forgoes_rewrite = scenario.rewrite.enabled && !may_rewrite && target.file.search_index.is_some();
        scenario.rewrite.enabled &= may_rewrite;
        Shelf::reclaim_all(&args.scenario.folder.artifacts)?;
        let (job, mut record) =
            Self::of(command, scenario, &document, target, &args.server, &args.scenario.folder.artifacts)?;
        if forgoes_rewrite {
            record
                .left_out
                .push("the rewrite, as it would lock a running server out; --allow-rewrite asks for it".into());
        }
        record.target.fault = args.fault.map(|fault| fault.to_string());
        Ok((job, record))
    }

    /// The same for files that are open already.
    pub(super) fn of(
        command: Command,
        mut scenario: Scenario,
        document: &Document,
        target: Target,
        args: &ServerArgs,
        artifacts: &Path,
    ) -> Result<(Self, Record)> {
        let trust = args.trust.open()?;
        let url = args.url.as_deref().map(server_url).transpose()?;
        if url.is_none() && target.file.server.is_none() {
            refuse!("the target `{}` has no [server] to start; name a running one with --url", target.file.name);
        }
        let plans = supported_plans(&scenario, &target);
        check_pace(&scenario, &plans, &target, url.is_some()).map_err(|problem| document.blame(problem))?;

        let artifacts = std::path::absolute(artifacts)?;
        if artifacts.to_str().is_none() {
            refuse!("the path {} is not UTF-8; name another folder with --artifacts", artifacts.display());
        }
        let shelf = (command != Command::Run).then(|| Shelf::path(&artifacts, &scenario, &target.file.name));
        let shelf = shelf.map(|path| Shelf::hold(path, command == Command::Load)).transpose()?;
        let kept = shelf.as_ref().filter(|_| command == Command::Replay).map(Shelf::read).transpose()?;
        let storage = storage(args, &target, kept.as_ref(), &trust)?;
        let has_database = target.file.database.is_some() && (url.is_none() || storage.is_some());
        if !args.allow_writes
            && let Some(url) = &url
        {
            require_safe(url, &target.file, has_database, kept.as_ref())?;
        }
        let started = Started { server: url.is_none(), database: !matches!(storage, Some(Storage::Url(_))) };
        let owns_database = started.database && has_database;
        if !owns_database && !scenario.postgres.settings.is_empty() {
            let message = "searchbench does not start this database, so it cannot apply settings; remove them";
            return Err(document.blame(Problem::new("postgres.settings", message)).into());
        }
        if command != Command::Load {
            check_events(&scenario, has_database, owns_database).map_err(|problem| document.blame(problem))?;
        }
        if let Some(kept) = &kept {
            scenario.load = kept.method.clone();
        }
        let index = target.file.search_index.as_ref();
        let rewrites = scenario.rewrite.enabled && index.is_some_and(|index| index.find_phrase.is_some());

        let host = Host::detect()?;
        let mode = host.mode(scenario.profile.as_ref(), started);
        let record = Record {
            format: record::FORMAT,
            command,
            started_at: jiff::Timestamp::now(),
            ending: Ending::Open,
            stage: "starting".into(),
            scenario: scenario.clone(),
            target: TargetSummary {
                name: target.file.name.clone(),
                url: url.clone(),
                fault: None,
                has_database,
                not_supported: target.not_supported(),
            },
            profile: Profile { mode, host, cpu_model: host::cpu_model(), postgres: None },
            artifacts,
            phases: plans.iter().map(|plan| PhaseRecord::new(plan, &target)).collect(),
            loaded: None,
            sizes: None,
            rewrite: None,
            findings: Default::default(),
            left_out: vec![],
            repeats: vec![],
        };
        judge::check_budgets(&record, index.is_some(), rewrites).map_err(|problem| document.blame(problem))?;

        let (secret_values, secrets) = (secret_values(&target, kept.as_ref(), started.server)?, Secrets::default());
        secret_values.values().cloned().chain(target.environment_values()).for_each(|value| secrets.add(value));
        secrets.add_literals_of(target.document.tree());
        let cpus = scenario.profile.filter(|_| mode == Mode::Emulated).map(|profile| profile.cpus);
        let postgres = args.postgres.clone();
        let launcher = Launcher::new(&target.file, owns_database, &trust)?;
        let job = Self {
            scenario,
            target,
            url,
            has_database,
            postgres,
            storage,
            shelf,
            kept,
            secret_values,
            secrets,
            cpus,
            rewrites,
            trust,
            launcher,
            trace: None,
        };
        Ok((job, record))
    }

    /// The time between two untimed requests of one user: that of a searcher in the fastest phase.
    pub(super) fn pace(&self) -> Duration {
        self.plans().iter().map(Plan::interval).min().unwrap_or_default()
    }

    /// The phases to replay.
    pub(super) fn plans(&self) -> Vec<Plan> {
        supported_plans(&self.scenario, &self.target)
    }
}

/// The database that is there already, if the target has one. Refuses a load that cannot be reached.
fn storage(args: &ServerArgs, target: &Target, kept: Option<&Kept>, trust: &Trust) -> Result<Option<Storage>> {
    let given = args.database_url.as_ref().map(|url| Address::parse(url, trust).map(|_| Storage::Url(url.clone())));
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
