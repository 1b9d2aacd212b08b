//! The semantic phases of a run, as cells of one table.

use searchbench_judge::{MOSTLY, Results};
use searchbench_shared::scenario::{Phase, PhaseKind};
use searchbench_shared::text::text_of;

/// A semantic phase that was measured.
pub(super) struct Cell<'a> {
    results: &'a Results,
    pub(super) name: &'a str,
    phase: &'a Phase,
}

impl<'a> Cell<'a> {
    pub(super) fn all(results: &'a Results) -> impl Iterator<Item = Self> {
        let phases = results.scenario.phases.iter().filter(|(_, phase)| phase.kind == PhaseKind::Semantic);
        phases
            .map(move |(name, phase)| Self { results, name, phase })
            .filter(|cell| cell.metric("short_page_share").is_some())
    }

    /// Whether a metric is one of a cell.
    pub(super) fn owns(results: &Results, metric: &str) -> bool {
        let phase = metric.split('.').next().and_then(|phase| results.scenario.phases.get(phase));
        phase.is_some_and(|phase| phase.kind == PhaseKind::Semantic)
    }

    pub(super) fn metric(&self, name: &str) -> Option<f64> {
        self.results.metrics.get(&format!("{}.{name}", self.name)).copied()
    }

    /// The share of the spaces that its searchers may read, on average.
    pub(super) fn visible(&self) -> f64 {
        let world = &self.results.scenario.world;
        let mean = || world.searcher_grants() as f64 / f64::from(world.searchers);
        self.phase.readable_spaces.map_or_else(mean, f64::from) / f64::from(world.spaces)
    }

    /// Its settings that are numbers, or the others.
    pub(super) fn settings(&self, numbers: bool) -> impl Iterator<Item = (&str, String)> {
        let settings = self.phase.settings.iter().filter(move |(_, value)| value.is_number() == numbers);
        settings.filter_map(|(name, value)| Some((name.as_str(), text_of(value)?)))
    }

    /// Whether most of its searches went through a vector index, if PostgreSQL has told.
    pub(super) fn used_index(&self) -> Option<bool> {
        self.metric("postgres.vector_index_share").map(|share| share >= MOSTLY)
    }
}

/// Settings in words.
pub(super) fn spelled<'a>(settings: impl Iterator<Item = (&'a str, String)>) -> Option<String> {
    settings.map(|(name, value)| format!("{name} {value}")).reduce(|all, next| format!("{all}, {next}"))
}
