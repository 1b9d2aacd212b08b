//! All that can be checked before any work: the arguments, the two files, and that they fit.

use std::time::Duration;

use anyhow::Result;
use searchbench_shared::document::Problem;
use searchbench_shared::scenario::{Plan, RateLimits, Scenario};
use searchbench_shared::{BadInput, refuse};

use super::kept::{Kept, Shelf, Storage};
use crate::cli::RunArgs;
use crate::directory::Members;
use crate::judge;
use crate::postgres::Database;
use crate::record::{self, Command, Ending, Profile, Record, TargetSummary};
use crate::secrets::{self, Secrets};
use crate::system::host::{Host, Mode, Started};
use crate::target::Target;
use crate::verify::PhaseRecord;

/// What a run is asked to do.
pub(crate) struct Job {
    pub(super) scenario: Scenario,
    pub(super) target: Target,
    /// The server, if it is running already.
    pub(super) url: Option<String>,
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
}

impl Job {
    /// The job, and the record of a run that has not started yet.
    pub(crate) fn new(command: Command, args: &RunArgs) -> Result<(Self, Record)> {
        let (mut scenario, document) = args.scenario.open()?;
        let target = Target::open(&args.target, &args.target_assignments()?)?;
        let url = args.url.as_deref().map(server_url).transpose()?;
        if url.is_none() && target.file.server.is_none() {
            refuse!("the target `{}` has no [server] to start; name a running one with --url", target.file.name);
        }
        let plans: Vec<_> = scenario.plans().into_iter().filter(|plan| target.search(plan.kind).is_some()).collect();
        check_pace(&scenario, &plans, &target, url.is_some()).map_err(|problem| document.blame(problem))?;

        let artifacts = std::path::absolute(&args.scenario.folder.artifacts)?;
        if artifacts.to_str().is_none() {
            refuse!("the path {} is not UTF-8; name another folder with --artifacts", artifacts.display());
        }
        let shelf = (command != Command::Run).then(|| Shelf::path(&artifacts, &scenario, &target.file.name));
        let shelf = shelf.map(|path| Shelf::hold(path, command == Command::Load)).transpose()?;
        let kept = shelf.as_ref().filter(|_| command == Command::Replay).map(Shelf::read).transpose()?;
        let storage = storage(args.database_url.as_deref(), kept.as_ref(), url.is_some())?;
        let started = Started { server: url.is_none(), database: !matches!(storage, Some(Storage::Url(_))) };
        if !started.database && !scenario.postgres.settings.is_empty() {
            let message = "searchbench does not start this database, so it cannot apply settings; remove them";
            return Err(document.blame(Problem::new("postgres.settings", message)).into());
        }
        if let Some(kept) = &kept {
            scenario.load = kept.method.clone();
        }
        let index = target.file.search_index.as_ref();
        scenario.rewrite.enabled &= started.server || args.allow_rewrite;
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
                fault: args.fault.map(|fault| fault.to_string()),
                not_supported: target.not_supported(),
            },
            profile: Profile { mode, host, postgres: None },
            artifacts,
            phases: plans.iter().map(|plan| PhaseRecord::new(plan, &target)).collect(),
            loaded: None,
            sizes: None,
            rewrite: None,
            findings: Default::default(),
        };
        judge::check_budgets(&record, index.is_some(), rewrites).map_err(|problem| document.blame(problem))?;

        let (secret_values, secrets) = (secret_values(&target, kept.as_ref(), started.server)?, Secrets::default());
        secret_values.values().for_each(|value| secrets.add(value));
        let cpus = scenario.profile.filter(|_| mode == Mode::Emulated).map(|profile| profile.cpus);
        Ok((Self { scenario, target, url, storage, shelf, kept, secret_values, secrets, cpus, rewrites }, record))
    }

    /// The time between two untimed requests of one user: that of a searcher in the fastest phase.
    pub(super) fn pace(&self) -> Duration {
        let plans = self.scenario.plans().into_iter().filter(|plan| self.target.search(plan.kind).is_some());
        plans.map(|plan| plan.interval()).min().unwrap_or_default()
    }
}

fn server_url(text: &str) -> Result<String, BadInput> {
    let is_plain = |url: &reqwest::Url| {
        url.scheme() == "http"
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().or(url.fragment()).is_none()
    };
    match text.parse() {
        Ok(url) if is_plain(&url) => Ok(url.as_str().trim_end_matches('/').into()),
        _ => refuse!("--url must be plain HTTP without credentials or a query, such as http://127.0.0.1:8080"),
    }
}

/// Refuses a plan that the target would not run, or would answer with its rate limit.
fn check_pace(scenario: &Scenario, plans: &[Plan], target: &Target, is_running: bool) -> Result<(), Problem> {
    if plans.is_empty() {
        return Err(Problem::new("phases", "the target supports none of these phases; add one that it does"));
    }
    let Some(limit) = target.file.rate_limit.as_ref().map(|limit| limit.per_minute) else { return Ok(()) };
    let can_raise = is_running || target.file.server.as_ref().is_some_and(|server| !server.seeding_env.is_empty());
    if scenario.rate_limits == RateLimits::Raised {
        let message =
            "the target has a rate limit and no server.seeding_env that raises it; add one, or use \"default\"";
        return if can_raise { Ok(()) } else { Err(Problem::new("rate_limits", message)) };
    }
    for Plan { name, rate, .. } in plans {
        let planned = 60.0 * rate / f64::from(scenario.world.searchers);
        if planned >= limit {
            let message = format!(
                "in the phase `{name}` each searcher would send {} requests a minute, and the target's rate limit \
                 is {limit}; lower the rate, add searchers, or set rate_limits = \"raised\"",
                planned as f32
            );
            return Err(Problem::new(format!("phases.{name}.rate"), message).or([
                "replay.rate",
                "world.searchers",
                "rate_limits",
            ]));
        }
    }
    Ok(())
}

fn storage(database_url: Option<&str>, kept: Option<&Kept>, is_running: bool) -> Result<Option<Storage>, BadInput> {
    database_url.map(Database::parse_url).transpose()?;
    let storage = database_url.map(|url| Storage::Url(url.into())).or(kept.map(|kept| kept.storage.clone()));
    match &storage {
        Some(Storage::Local(cluster)) if !cluster.exists() => {
            refuse!("the database that `load` kept is gone; run `searchbench load` again")
        }
        None | Some(Storage::Local(_)) if is_running => {
            refuse!("the corpus is loaded by COPY, so --url needs that server's database too; add --database-url")
        }
        _ => Ok(storage),
    }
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
