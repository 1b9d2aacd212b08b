//! The time that a user lets pass between two requests that no schedule holds.

use std::time::Duration;

use searchbench_shared::scenario::{Plan, RateLimits, Scenario};

use super::fit::supported_plans;
use crate::target_file::Target;

/// That of a searcher in the fastest phase, or none on a server that the run itself starts with raised limits. In a
/// world with rules it has a limit, as a round of thousands of searchers takes minutes.
pub(super) fn of_world(scenario: &Scenario, target: &Target, is_running: bool) -> Duration {
    if scenario.rate_limits == RateLimits::Raised && !is_running && target.can_raise_limits() {
        return Duration::ZERO;
    }
    let of_searcher = supported_plans(scenario, target).iter().map(Plan::interval).min().unwrap_or_default();
    if scenario.world.rights.is_none() {
        return of_searcher;
    }
    of_searcher.min(longest_pace(target.file.rate_limit.as_ref().map(|limit| limit.per_minute)))
}

/// None, unless the server keeps a rate limit.
pub(super) fn of_lab(scenario: &Scenario, target: &Target) -> Duration {
    let limit = target.file.rate_limit.as_ref().filter(|_| scenario.rate_limits == RateLimits::Default);
    limit.map_or(Duration::ZERO, |limit| Duration::from_secs_f64(60.0 / limit.per_minute))
}

/// A time that is long enough for a target with this rate limit.
fn longest_pace(limit_per_minute: Option<f64>) -> Duration {
    const UNHURRIED: Duration = Duration::from_secs(3);
    let at_half_the_limit = limit_per_minute.map(|limit| Duration::from_secs_f64(2.0 * 60.0 / limit));
    at_half_the_limit.unwrap_or_default().max(UNHURRIED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_pace_stays_below_a_rate_limit() {
        assert_eq!([None, Some(600.0), Some(6.0)].map(|limit| longest_pace(limit).as_secs()), [3, 3, 20]);
    }

    #[test]
    fn only_limits_that_the_run_has_raised_itself_end_the_pace() {
        let pace_ms = |scenario, target, is_running| {
            let (scenario, _) = Scenario::open(scenario, &[]).unwrap();
            of_world(&scenario, &Target::open(target, &[]).unwrap(), is_running).as_millis()
        };
        assert_eq!(pace_ms("smoke", "reference", false), 0);
        assert_eq!(pace_ms("smoke", "reference", true), 400);
        assert_eq!(pace_ms("smoke", "meilisearch", false), 400);
        assert_eq!(pace_ms("search", "reference", false), 2000);
    }
}
