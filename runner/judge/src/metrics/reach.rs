//! Latency by how much a searcher may read, and by how many groups they have joined.

use anyhow::Result;
use searchbench_shared::artifacts::{Artifacts, Role, THREADS, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::rights::Rights;
use searchbench_shared::scenario::{PhaseKind, Plan, Scenario, WorldRights};

use super::metric::Metrics;
use super::samples::Clock;
use super::timings::Timings;

/// The buckets of the visible share, each with the least share that it holds.
const VISIBLE: [(&str, f64); 4] = [
    ("visible.under_1_percent", 0.0),
    ("visible.1_to_10_percent", 0.01),
    ("visible.10_to_50_percent", 0.1),
    ("visible.50_percent_or_more", 0.5),
];
/// The buckets of the number of groups, each with the least number that it holds.
const GROUPS: [(&str, u32); 4] =
    [("groups.none", 0), ("groups.1_to_3", 1), ("groups.4_to_9", 4), ("groups.10_or_more", 10)];

/// Per searcher: the share of the corpus's live messages that stand in channels which they may read.
#[derive(Default)]
pub(crate) struct VisibleShares(Vec<f64>);

impl VisibleShares {
    pub(crate) fn of(artifacts: &Artifacts) -> Result<Self> {
        let world = artifacts.world()?;
        let rights = Rights::new(&world);
        let mut messages = vec![0; rights.audience_count()];
        for thread in artifacts.read::<Thread>(THREADS)? {
            messages[rights.audience(thread.channel_index).at()] += thread.message_count;
        }
        let all = messages.iter().sum::<u32>().max(1);
        let share = |user: UserIndex| {
            let visible: u32 = rights.audiences(user).iter().map(|audience| messages[audience.at()]).sum();
            f64::from(visible) / f64::from(all)
        };
        Ok(Self(world.users_with(Role::Searcher).map(|user| share(user.user_index)).collect()))
    }

    fn bucket(&self, searcher: u32) -> Option<usize> {
        self.0.get(searcher as usize).map(|&share| bucket_of(&VISIBLE, share))
    }
}

impl Timings {
    /// Adds these figures to a phase that searches messages or titles in a world with rules. Their names do not depend
    /// on the rows.
    pub(crate) fn measure_reach(
        &self,
        scenario: &Scenario,
        shares: &VisibleShares,
        clock: Clock,
        metrics: &mut Metrics,
    ) -> Result<()> {
        let is_search = matches!(self.plan.kind, PhaseKind::Messages | PhaseKind::Prefix);
        let Some(rights) = scenario.world.rights.as_ref().filter(|_| is_search) else { return Ok(()) };
        let times = self.times(VISIBLE.len() + GROUPS.len(), |sample, series| {
            let (by_share, by_groups) = series.split_at_mut(VISIBLE.len());
            let searcher = self.plan.searcher(sample.query_index);
            let latency = self.latency(sample, clock);
            if let Some(bucket) = shares.bucket(searcher) {
                by_share[bucket].add(latency);
            }
            by_groups[group_bucket(rights, searcher)].add(latency);
        })?;
        let names = VISIBLE.iter().map(|(name, _)| name).chain(GROUPS.iter().map(|(name, _)| name));
        for (name, times) in names.zip(times) {
            let part = format!("{}.{name}", self.plan.name);
            metrics.0.insert(format!("{part}.samples"), times.count());
            for percent in [50, 95] {
                metrics.0.insert(format!("{part}.p{percent}_ms"), times.percentile(percent));
            }
        }
        Ok(())
    }
}

/// The requests of the window that `metric` rests on, if it is one by number of groups. What is visible is known only
/// once the corpus exists.
pub(crate) fn samples_by_groups(scenario: &Scenario, plan: &Plan, metric: &str) -> Option<u64> {
    let rights = scenario.world.rights.as_ref()?;
    let bucket = GROUPS.iter().position(|(name, _)| metric.contains(&format!(".{name}.")))?;
    let searchers = (plan.warmup..plan.requests()).map(|request| plan.searcher(request));
    Some(searchers.filter(|&searcher| group_bucket(rights, searcher) == bucket).count() as u64)
}

fn group_bucket(rights: &WorldRights, searcher: u32) -> usize {
    bucket_of(&GROUPS, rights.groups_per_searcher.of(searcher))
}

fn bucket_of<T: PartialOrd>(buckets: &[(&str, T)], value: T) -> usize {
    buckets[1..].partition_point(|(_, least)| *least <= value)
}
