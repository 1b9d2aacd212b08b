//! Whether the target and its database can do what the scenario asks.

use searchbench_shared::artifacts::Class;
use searchbench_shared::document::{Check, Problem};
use searchbench_shared::scenario::{Phase, PhaseKind, Plan, RateLimits, Scenario};
use searchbench_shared::{BadInput, refuse};

use crate::kept::Kept;
use crate::target_file::Target;

/// The phases of which the target can ask at least one class of query.
pub(super) fn supported_plans(scenario: &Scenario, target: &Target) -> Vec<Plan> {
    let can_ask = |plan: &Plan| match Class::of(plan.kind) {
        [] if plan.kind == PhaseKind::Relevance => target.search_for(Class::TwoWords).is_some(),
        [] => target.search(plan.kind).is_some(),
        classes => classes.iter().any(|class| target.search_for(*class).is_some()),
    };
    scenario.plans().into_iter().filter(can_ask).collect()
}

/// Refuses an event without a database, and an outage of one that is not the tool's own.
pub(super) fn check_events(scenario: &Scenario, has_database: bool, owns_database: bool) -> Check {
    for (name, phase) in scenario.phases.iter().filter(|(_, phase)| !phase.events.is_empty()) {
        let message = if phase.has_outage() && !owns_database {
            "an outage happens only on a database that searchbench starts, and this run has none".into()
        } else if !has_database {
            format!("this run has no database to vacuum; set phases.{name}.events = []")
        } else {
            continue;
        };
        return Err(Problem::new(format!("phases.{name}.events"), message));
    }
    Ok(())
}

/// Refuses a plan that the target would not run, or would answer with its rate limit.
pub(super) fn check_pace(scenario: &Scenario, plans: &[Plan], target: &Target, is_running: bool) -> Check {
    if plans.is_empty() {
        return Err(Problem::new("phases", "the target supports none of these phases; add one that it does"));
    }
    let Some(limit) = target.file.rate_limit.as_ref().map(|limit| limit.per_minute) else { return Ok(()) };
    let can_raise = is_running || target.can_raise_limits();
    if scenario.rate_limits == RateLimits::Raised {
        let message =
            "the target has a rate limit and no server.seeding_env that raises it; add one, or use \"default\"";
        return if can_raise { Ok(()) } else { Err(Problem::new("rate_limits", message)) };
    }
    for plan in plans {
        let name = &plan.name;
        let planned = plan.per_minute();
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

/// Refuses a kept load whose lab this target file cannot work, and changes of rights that its lab has no scenes for.
pub(super) fn require_kept_lab(scenario: &Scenario, target: &Target, kept: &Kept) -> Result<(), BadInput> {
    let now = target.file.abilities();
    let then = kept.loaded.lab.as_ref().map(|lab| &lab.abilities);
    if let Some(lost) = then.and_then(|then| then.difference(&now).next()) {
        refuse!(
            "`load` built its lab for the target's `{}`, which has changed; run `searchbench load` again",
            lost.key()
        );
    }
    if scenario.phases.values().any(Phase::changes_rights) && then != Some(&now) {
        refuse!("`change_rights` needs the lab for this target, and the load lacks it; run `searchbench load` again");
    }
    Ok(())
}
