//! The rules that a mixed phase must meet before any work starts.

use super::limits::{RATE, SHARE, WEEK_S};
use super::mix::Action;
use super::model::{Phase, PhaseKind, RateLimits, Scenario};
use super::name::check_name;
use super::operation::Operation;
use super::plan::Plan;
use crate::document::{Check, require, within};

const MAX_STAGES: usize = 1000;
const MAX_EVENTS: usize = 1000;

impl Scenario {
    pub(super) fn validate_mix(&self, table: &str, phase: &Phase) -> Check {
        let Phase { operations, arrivals, stages, stage_budget, events, sample_s, soak, .. } = phase;
        let key = |name: &str| format!("{table}.{name}");
        if phase.kind != PhaseKind::Mixed {
            let given = [
                ("operations", !operations.is_empty()),
                ("arrivals", arrivals.is_some()),
                ("stages", !stages.is_empty()),
                ("stage_budget", stage_budget.is_some()),
                ("events", !events.is_empty()),
                ("sample_s", sample_s.is_some()),
                ("soak", soak.is_some()),
            ];
            let remedy = "only a phase with kind = \"mixed\" has this key";
            return given.into_iter().try_for_each(|(name, is_given)| require(!is_given, key(name), remedy));
        }
        self.validate_operations(table, phase)?;
        validate_stages(table, phase)?;
        sample_s.iter().try_for_each(|&seconds| within(&key("sample_s"), seconds, 0.1..=WEEK_S))?;
        if let Some(soak) = soak {
            require(sample_s.is_some(), key("soak"), "its rules need samples; set sample_s")?;
            require(!phase.has_outage(), key("soak"), "an outage breaks these rules; give it a phase of its own")?;
            within(&key("soak.context_growth_mb"), soak.context_growth_mb, 0.0..=1e6)?;
            within(&key("soak.rss_growth_mb"), soak.rss_growth_mb, 0.0..=1e6)?;
            within(&key("soak.rss_warmup_s"), soak.rss_warmup_s, 0.0..=soak.rss_min_window_s)?;
        }
        within(&key("events"), events.len(), 0..=MAX_EVENTS)?;
        for (at, event) in events.iter().enumerate() {
            within(&key(&format!("events[{at}].at_s")), event.at_s, 0.0..=WEEK_S)?;
            let Some(every_s) = event.every_s else { continue };
            let key = key(&format!("events[{at}].every_s"));
            within(&key, every_s, 1.0..=WEEK_S)?;
            require(!event.action.disrupts(), key, "only a vacuum repeats; list each outage")?;
        }
        Ok(())
    }

    fn validate_operations(&self, table: &str, phase: &Phase) -> Check {
        let (key, has) = (format!("{table}.operations"), |operation| phase.share_of(operation) > 0.0);
        for (operation, weight) in &phase.operations {
            within(&format!("{key}.{operation}"), *weight, 0.0..=1e6)?;
        }
        let is_measured = |&operation: &Operation| operation != Operation::Health && has(operation);
        require(
            Operation::ALL.iter().any(is_measured),
            key.clone(),
            "give a weight to an operation other than health",
        )?;
        let has_posts = self.posts() >= self.world.spaces.into();
        let remedy = "read_thread needs a post in every space; raise corpus.messages or world.posts_per_forum";
        require(has_posts || !has(Operation::ReadThread), key.clone(), remedy)?;
        let remedy = "change_rights works in the lab; set lab.enabled = true";
        require(self.lab.enabled || !phase.changes_rights(), key.clone(), remedy)?;
        let remedy = "the lab's own changes go by this name; give the phase another";
        require(table != "phases.lab" || !phase.changes_rights(), key.clone(), remedy)?;
        let remedy = "a change of rights cannot be followed through an outage; give it a phase of its own";
        require(!phase.has_outage() || !phase.changes_rights(), key.clone(), remedy)?;
        let remedy =
            "a few users make all writes and changes, which no limit per user allows; set rate_limits = \"raised\"";
        require(self.rate_limits == RateLimits::Raised || !(phase.writes() || phase.changes_rights()), key, remedy)
            .map_err(|problem| problem.or(["rate_limits"]))
    }

    /// The rules that need the phase's times.
    pub(super) fn validate_course(&self, plan: &Plan) -> Check {
        let (phase, key) = (&self.phases[&plan.name], |name: &str| format!("phases.{}.{name}", plan.name));
        let (window_s, p95_needs) = (plan.window_s.unwrap_or_default(), 20.0 * f64::from(self.replay.min_tail_samples));
        let stages = plan.course.iter().flat_map(|course| course.stages()).filter(|_| phase.stage_budget.is_some());
        for (at, (_, leg)) in stages.enumerate() {
            let samples = leg.requests.len() as f64 * (1.0 - phase.share_of(Operation::Health));
            let remedy = format!("the p95 of a stage needs {p95_needs} requests; lengthen it");
            require(samples >= p95_needs, key(&format!("stages[{at}].seconds")), &remedy)?;
        }
        if let Some(budget) = phase.stage_budget {
            let remedy = "a request that timed out would meet it; lower it, or raise replay.timeout_s";
            require(budget.p95_ms < self.replay.timeout_s * 1e3, key("stage_budget.p95_ms"), remedy)?;
        }

        let mut outages = Vec::from_iter(phase.events.iter().enumerate().filter(|(_, event)| event.action.disrupts()));
        outages.sort_by(|(_, one), (_, other)| one.at_s.total_cmp(&other.at_s));
        let mut is_stopped = false;
        for (at, event) in &outages {
            let key = key(&format!("events[{at}]"));
            let remedy = "start_database must follow stop_database, with no other outage between them";
            require(is_stopped == (event.action == Action::StartDatabase), key.clone(), remedy)?;
            is_stopped = event.action == Action::StopDatabase;
            // Without such requests, a server that never recovers would pass.
            let remedy = "the window must go on after this outage and replay.outage_grace_s; lengthen it";
            require(event.at_s + self.replay.outage_grace_s < window_s, key, remedy)
                .map_err(|problem| problem.or(["replay.window_s", "replay.outage_grace_s"]))?;
        }
        require(!is_stopped, key("events"), "the database stays stopped; add a start_database")?;

        let Some((soak, sample_s)) = phase.soak.zip(phase.sample_s) else { return Ok(()) };
        let watched_s = if window_s < soak.rss_min_window_s { window_s } else { window_s - soak.rss_warmup_s };
        let remedy = "each half of a soak needs two samples after the warm-up; lower it, or lengthen the window";
        require(4.0 * sample_s <= watched_s, key("sample_s"), remedy).map_err(|problem| problem.or(["replay.window_s"]))
    }
}

fn validate_stages(table: &str, Phase { stages, stage_budget, rate, window_s, .. }: &Phase) -> Check {
    let key = |name: &str| format!("{table}.{name}");
    within(&key("stages"), stages.len(), 0..=MAX_STAGES)?;
    for (name, own) in [("rate", rate), ("window_s", window_s)] {
        require(stages.is_empty() || own.is_none(), key(name), "the stages say this; remove one or the other")?;
    }
    for (at, stage) in stages.iter().enumerate() {
        let key = |name: &str| key(&format!("stages[{at}].{name}"));
        check_name(&key("name"), &stage.name)?;
        require(stages[..at].iter().all(|other| other.name != stage.name), key("name"), "another stage has this name")?;
        within(&key("seconds"), stage.seconds, 0.001..=WEEK_S)?;
        within(&key("rate"), stage.rate, RATE)?;
        stage.from_rate.iter().try_for_each(|&rate| within(&key("from_rate"), rate, 0.0..=*RATE.end()))?;
    }
    let Some(budget) = stage_budget else { return Ok(()) };
    let rises =
        stages.is_sorted_by(|one, next| one.rate < next.rate) && stages.iter().all(|one| one.from_rate.is_none());
    require(rises && !stages.is_empty(), key("stage_budget"), "it needs stages of steady and rising rates")?;
    within(&key("stage_budget.p95_ms"), budget.p95_ms, 0.001..=3.6e6)?;
    within(&key("stage_budget.error_share"), budget.error_share, SHARE)
}
