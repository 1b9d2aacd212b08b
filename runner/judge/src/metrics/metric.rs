//! Every number of a run, under the dotted name that budgets and reports share.

use std::time::Duration;

use indexmap::IndexMap;
use searchbench_history::{Command, LoadTimes, Record, RewriteTimes, Sizes, VectorCosts};

use super::series::{quantile, samples_needed};

/// One number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Metric {
    /// Absent if there was nothing to compute it from.
    pub(crate) value: Option<f64>,
    /// The requests behind it, if it comes from requests.
    pub(crate) samples: Option<u64>,
    /// The samples that it needs before a budget may rest on it.
    pub(crate) needs: u64,
}

impl Metric {
    /// A figure that does not come from requests.
    pub(crate) fn plain(value: Option<f64>) -> Self {
        Self { value, samples: None, needs: 0 }
    }

    /// A percentile of `rising` times, in milliseconds.
    pub(crate) fn percentile(rising: &[Duration], percent: usize, min_tail_samples: u32) -> Self {
        Self {
            value: quantile(rising, percent, 100).map(|time| time.as_micros() as f64 / 1e3),
            samples: Some(rising.len() as u64),
            needs: samples_needed(percent, min_tail_samples),
        }
    }

    /// A figure of so many answers, of which a budget needs one.
    pub(crate) fn of_answers(value: Option<f64>, answers: u64) -> Self {
        Self { value, samples: Some(answers), needs: 1 }
    }
}

/// The values of metrics by name.
pub(crate) type Values = IndexMap<String, f64>;

/// Metrics by name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Metrics(pub(crate) IndexMap<String, Metric>);

impl Metrics {
    /// The figures of a run that do not come from requests.
    pub(crate) fn of_database(
        Record { command, scenario, .. }: &Record,
        load: Option<&LoadTimes>,
        sizes: Option<&Sizes>,
        rewrite: Option<&RewriteTimes>,
    ) -> Self {
        let mut metrics = Self::default();
        if *command == Command::Audit {
            return metrics;
        }
        let messages = f64::from(scenario.corpus.messages);
        let per_million = |value: f64| value * 1e6 / messages;
        metrics.plain("corpus.messages", messages);
        metrics.plain("corpus.posts", scenario.posts() as f64);
        if let Some(load) = load {
            metrics.plain("load.seconds", load.total);
            for (step, seconds) in [
                ("seed", load.seed),
                ("posts", load.posts),
                ("messages", load.messages),
                ("counters", load.counters),
                ("indexes", load.indexes),
                ("foreign_keys", load.foreign_keys),
                ("vacuum", load.vacuum),
            ] {
                metrics.plain(&format!("load.{step}_seconds"), seconds);
            }
        }
        if let Some(VectorCosts { copy, index, index_bytes }) =
            scenario.corpus.embeddings.and(load).map(|load| &load.vectors)
        {
            let bytes = index_bytes.map(|bytes| bytes as f64);
            for (name, value) in [
                ("load.embeddings_seconds", *copy),
                ("load.vector_index_seconds", *index),
                ("sizes.vector_index_bytes", bytes),
                ("sizes.vector_index_bytes_per_million", bytes.map(|bytes| per_million(bytes).round())),
            ] {
                metrics.plain(name, value.unwrap_or(f64::NAN));
            }
        }
        if let Some(sizes) = sizes {
            for (part, bytes) in
                [("table", sizes.table), ("search_index", sizes.search_index), ("database", sizes.database)]
            {
                metrics.plain(&format!("sizes.{part}_bytes"), bytes as f64);
                metrics.plain(&format!("sizes.{part}_bytes_per_million"), per_million(bytes as f64).round());
            }
            metrics.plain("sizes.search_index_share", sizes.search_index as f64 / sizes.database as f64);
        }
        if let Some(rewrite) = rewrite {
            for (step, seconds) in [("rewrite", rewrite.rewrite), ("index_build", rewrite.index_build)] {
                metrics.plain(&format!("rewrite.{step}_seconds"), seconds);
                metrics.plain(&format!("rewrite.{step}_seconds_per_million"), per_million(seconds));
            }
        }
        metrics
    }

    /// The metrics that have a value.
    pub(crate) fn values(&self) -> Values {
        self.0.iter().filter_map(|(name, metric)| Some((name.clone(), metric.value?))).collect()
    }

    /// Adds a figure that does not come from requests. One that is not finite has no value.
    pub(crate) fn plain(&mut self, name: &str, value: f64) {
        self.0.insert(name.into(), Metric::plain(value.is_finite().then_some(value)));
    }
}

/// The first part of a metric's name: its phase, or a group such as `load`.
pub(crate) fn group_of(metric: &str) -> &str {
    metric.split_once('.').map_or(metric, |(group, _)| group)
}
