//! A written-out run, for the tests of verdicts, comparisons and reports.

use std::time::Duration;

use anyhow::Result;
use clap::Parser;

use super::{Baseline, Evidence, Results, Verdict};
use crate::cli::{Cli, Verb};
use crate::history::Exchange;
use crate::history::tests::answered;
use crate::metrics::Timings;
use crate::pipeline::Job;
use crate::record::{Command, Ending, Record};

/// A finished run of the first phase of `smoke`, 60 + 240 requests of 10 ms, to be spoilt by a test.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) record: Record,
    pub(crate) rows: Vec<Exchange>,
    pub(crate) baselines: Vec<Baseline>,
    /// Further measurements of the same phase.
    pub(super) repeats: Vec<Self>,
    /// The requests whose class the target lacks.
    pub(super) unsupported: Vec<u32>,
}

impl Run {
    pub(super) fn open(assignments: &[&str]) -> Result<Self> {
        let sets = ["phases={prefix=false, probe=false, checks=false}"]
            .iter()
            .chain(assignments)
            .flat_map(|set| ["--set", set]);
        let Verb::Run(args) = Cli::parse_from(["searchbench", "run", "smoke"].into_iter().chain(sets)).verb else {
            panic!()
        };
        let record = Record { ending: Ending::Finished, ..Job::new(Command::Run, &args)?.1 };
        let plan = record.scenario.plans().remove(0);
        let rows = (0..plan.requests()).map(|query_index| Exchange {
            query_index,
            warmup: query_index < plan.warmup,
            hits: vec!["id".into()],
            ..answered(10)
        });
        Ok(Self { record, rows: rows.collect(), baselines: vec![], repeats: vec![], unsupported: vec![] })
    }

    pub(crate) fn new(assignments: &[&str]) -> Self {
        Self::open(assignments).unwrap()
    }

    pub(crate) fn with(mut self, spoil: impl FnOnce(&mut Self)) -> Self {
        spoil(&mut self);
        self
    }

    /// This run with other latencies, in milliseconds.
    pub(crate) fn taking(&self, mut ms: impl FnMut(&Exchange) -> f64) -> Self {
        let retime = |row: &mut Exchange| row.finished_us = Duration::from_micros((ms(row) * 1e3).round() as u64);
        self.clone().with(|run| run.rows.iter_mut().for_each(retime))
    }

    /// This run with one more baseline.
    pub(crate) fn against(mut self, earlier: &Self) -> Self {
        self.baselines.push(Baseline::new(&earlier.results(), &earlier.timings()));
        self
    }

    fn evidence(&self) -> Evidence {
        let mut evidence = Evidence { baselines: self.baselines.clone(), ..Evidence::new(&self.record) };
        self.rows.iter().for_each(|row| evidence.add(row).unwrap());
        evidence.phases[0].excuse(&self.unsupported);
        evidence.repeats = self.repeats.iter().map(Self::evidence).collect();
        evidence
    }

    pub(crate) fn timings(&self) -> Vec<Timings> {
        self.evidence().phases
    }

    pub(crate) fn results(&self) -> Results {
        Results::new(&self.record, self.evidence())
    }

    #[track_caller]
    pub(crate) fn assert(&self, verdict: Verdict, reason: &str) {
        let results = self.results();
        assert_eq!(results.verdict, verdict, "{:?}", results.reasons);
        assert!(
            results.reasons.first().map_or(reason.is_empty(), |first| first.contains(reason)),
            "{:?}",
            results.reasons
        );
    }
}
