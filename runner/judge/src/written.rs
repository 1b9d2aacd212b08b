//! A written-out run, for the tests of verdicts, comparisons and reports.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::{
    Command, Declared, Ending, Exchange, Host, Matching, PhaseRecord, Profile, Record, Started, TargetSummary,
};
use searchbench_shared::access::{Ability, Inquiry};
use searchbench_shared::artifacts::{Band, Class, Operation, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Scenario;

use crate::assessment;
use crate::baseline::Baseline;
use crate::evidence::Evidence;
use crate::feasible::check_budgets;
use crate::finding::Findings;
use crate::metrics::Timings;
use crate::results::Results;
use crate::verdict::Verdict;

/// An empty answer to a one-word query of the first searcher, due at 0 and complete after `ms`.
pub fn answered(ms: u64) -> Exchange {
    Exchange {
        band: Some(Band::Rare),
        sent_us: Some(Duration::ZERO),
        finished_us: Duration::from_millis(ms),
        status: Some(200),
        digest: Some("empty".into()),
        ..Exchange::of("messages", Query::of_word(UserIndex(32), "word"))
    }
}

/// The record of a finished run of `scenario`, on a target that can do everything and has pages of `page_size`.
pub(crate) fn record(scenario: Scenario, page_size: usize, matching: Matching) -> Record {
    let declared = |name: &String| PhaseRecord {
        name: name.clone(),
        has_cap_flag: true,
        classes: Class::ALL
            .iter()
            .map(|class| (*class, Declared { page_size, matching, has_hit_text: true, ..Declared::default() }))
            .collect(),
        operations: Operation::ALL.iter().copied().collect(),
    };
    let phases = scenario.phases.keys().map(declared).collect();
    let target = TargetSummary {
        name: "reference".into(),
        url: None,
        fault: None,
        has_database: true,
        not_supported: vec![],
        abilities: Ability::ALL.iter().copied().collect(),
        lacks: vec![],
        lacks_changes: vec![],
        inquiries: Inquiry::ALL.into(),
        lacks_inquiries: vec![],
        accounts: vec![],
    };
    let host = Host { cpus: 2, memory_gib: 8.0 };
    let mode = host.mode(scenario.profile.as_ref(), Started { server: true, database: true });
    let profile = Profile { mode, host, cpu_model: String::new(), postgres: None };
    let mut record = Record::new(Command::Run, scenario, target, profile, "artifacts".into(), phases);
    record.ending = Ending::Finished;
    record
}

/// A finished run of the first phase of `smoke`, 60 + 240 requests of 10 ms, to be spoilt by a test.
#[derive(Clone)]
pub struct Run {
    /// Its terms.
    pub record: Record,
    /// Its requests, whose answers are not checked.
    pub rows: Vec<Exchange>,
    /// What is taken to be wrong with it.
    pub findings: Findings,
    /// Those that it is held against.
    pub baselines: Vec<Baseline>,
    /// Further measurements of the same phase.
    pub(crate) repeats: Vec<Self>,
    /// The requests whose class the target lacks.
    pub(crate) unsupported: Vec<u32>,
}

impl Run {
    pub(crate) fn open(assignments: &[&str]) -> Result<Self> {
        let sets = ["phases={prefix=false, probe=false, checks=false}"].iter().chain(assignments);
        let (scenario, document) = Scenario::open("smoke", &Vec::from_iter(sets.map(|set| set.parse().unwrap())))?;
        let record = record(scenario, 20, Matching::Exact);
        check_budgets(&record, &document, true, record.scenario.rewrite.enabled)?;
        let plan = record.scenario.plans().remove(0);
        let rows = (0..plan.requests()).map(|query_index| Exchange {
            query_index,
            warmup: query_index < plan.warmup,
            hits: vec!["id".into()],
            ..answered(10)
        });
        Ok(Self {
            record,
            rows: rows.collect(),
            findings: Findings::default(),
            baselines: vec![],
            repeats: vec![],
            unsupported: vec![],
        })
    }

    /// The run, with these changes to its scenario.
    pub fn new(assignments: &[&str]) -> Self {
        Self::open(assignments).unwrap()
    }

    /// This run after `spoil`.
    pub fn with(mut self, spoil: impl FnOnce(&mut Self)) -> Self {
        spoil(&mut self);
        self
    }

    /// This run with other latencies, in milliseconds.
    pub fn taking(&self, mut ms: impl FnMut(&Exchange) -> f64) -> Self {
        let retime = |row: &mut Exchange| row.finished_us = Duration::from_micros((ms(row) * 1e3).round() as u64);
        self.clone().with(|run| run.rows.iter_mut().for_each(retime))
    }

    /// This run with one more baseline.
    pub fn against(mut self, earlier: &Self) -> Self {
        self.baselines.push(Baseline::new(&earlier.results(), &earlier.timings()));
        self
    }

    fn evidence(&self) -> Evidence {
        let mut evidence = Evidence::before_any_row(&self.record).unwrap();
        self.rows.iter().for_each(|row| evidence.add(row).unwrap());
        self.unsupported.iter().for_each(|request| evidence.phases[0].excuse(*request));
        evidence
    }

    /// The timings of its rows.
    pub fn timings(&self) -> Vec<Timings> {
        self.evidence().phases
    }

    /// What the judge makes of it.
    pub fn results(&self) -> Results {
        let repeats = Vec::from_iter(self.repeats.iter().map(Self::evidence));
        let repeats = Vec::from_iter(&repeats);
        assessment::results(&self.record, self.findings.clone(), &self.evidence(), &repeats, &self.baselines).unwrap()
    }

    /// Asserts its verdict, and that its first reason holds `reason`.
    #[track_caller]
    pub fn assert(&self, verdict: Verdict, reason: &str) {
        let results = self.results();
        assert_eq!(results.verdict, verdict, "{:?}", results.reasons);
        assert!(
            results.reasons.first().map_or(reason.is_empty(), |first| first.contains(reason)),
            "{:?}",
            results.reasons
        );
    }
}
