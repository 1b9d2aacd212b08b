//! What a check is, and what it gets to see.

use anyhow::Result;
use searchbench_history::{Declared, Exchange, Gauges, Incidents, Matching, Occasion, PhaseRecord, Search, Seen};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Class, Operation};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::{self, PhaseKind, Plan, Scenario};

use crate::finding::{Asked, Example, Findings, Kind, Topic};
use crate::lab::tally::LabTally;
use crate::metrics::{Metric, Metrics};
use crate::oracle::{Hit, Oracle, Standing};
use crate::schedule::Truth;
use crate::trend::Trend;

/// One rule that a server is held to, or one figure of its answers.
///
/// Each phase has an instance of its own, which gets the phase's requests in the order in which they ended, and
/// then its observations. A check implements only the methods that it needs. An `Err` means that the files cannot be
/// read; what is wrong with the server goes into `findings`.
pub(crate) trait Check {
    /// Sees each row of the requests, whether it is a search or not.
    fn request(&mut self, _row: &Exchange, _context: &Context, _findings: &mut Findings) -> Result<()> {
        Ok(())
    }

    /// Sees each search among those rows, with what the artifacts say of its hits.
    fn answer(&mut self, _answer: &Answer, _context: &Context, _findings: &mut Findings) -> Result<()> {
        Ok(())
    }

    /// Sees each observation: a search that no schedule holds, a write, a count and so on.
    fn observation(&mut self, _seen: &Seen, _context: &Context, _findings: &mut Findings) -> Result<()> {
        Ok(())
    }

    /// Adds metrics and notes, and the findings that take more than one row. A run asks again when it has more rows.
    ///
    /// It is also called before any row, when there is no oracle yet, to learn which metrics a budget may name.
    fn conclude(&self, _phase: &Phase, _oracle: Option<&Oracle>, _conclusions: &mut Conclusions) -> Result<()> {
        Ok(())
    }
}

/// What a row is held against.
pub(crate) struct Context<'a> {
    pub(crate) phase: &'a Phase,
    pub(crate) oracle: &'a Oracle,
}

impl Context<'_> {
    /// The search of `row`, as the example of a finding shows it.
    pub(crate) fn asked(&self, row: &Exchange) -> Asked {
        Asked::of(row, self.oracle.name(row.searcher_index), &row.hits)
    }

    /// A search that no schedule holds, as the example of a finding.
    pub(crate) fn example(&self, search: &Search, detail: String) -> Example {
        let curl = if let Occasion::Inquiry { curl, .. } = &search.occasion { curl.clone() } else { None };
        Example { request: Some(Asked { curl, ..self.asked(&search.request) }), detail, why: None }
    }

    /// Notes that the search of an inquiry is wrong.
    pub(crate) fn report(
        &self,
        kind: Kind,
        inquiry: Inquiry,
        search: &Search,
        detail: String,
        findings: &mut Findings,
    ) {
        findings.add_about(kind, &self.phase.name, Topic::of_inquiry(inquiry), self.example(search, detail));
    }

    /// What a finding calls a scheduled request that is no search.
    pub(crate) fn request(&self, query_index: u32, operation: Operation, user: UserIndex) -> String {
        format!("request {query_index}, {operation} by {}", self.oracle.name(user))
    }
}

/// A phase of the scenario, or one of the checks around them, such as `load`.
pub(crate) struct Phase {
    pub(crate) name: String,
    pub(crate) scenario: Scenario,
    /// Absent unless it is a phase of the scenario.
    pub(crate) plan: Option<Plan>,
    pub(crate) declared: PhaseRecord,
    /// Known when the checks conclude.
    pub(crate) incidents: Incidents,
    /// Known when the checks conclude.
    pub(crate) gauges: Gauges,
}

impl Phase {
    pub(crate) fn new(name: &str, scenario: &Scenario) -> Self {
        Self {
            name: name.into(),
            scenario: scenario.clone(),
            plan: None,
            declared: PhaseRecord::default(),
            incidents: Incidents::default(),
            gauges: Gauges::default(),
        }
    }

    /// Its keys in the scenario.
    pub(crate) fn keys(&self) -> Option<&scenario::Phase> {
        self.plan.as_ref().and(self.scenario.phases.get(&self.name))
    }

    /// What its queries are about. This is the one place that knows the kinds of phase on behalf of the checks.
    pub(crate) fn subject(&self) -> Option<Subject> {
        Some(match self.plan.as_ref()?.kind {
            PhaseKind::Probe => Subject::HiddenWord,
            PhaseKind::Semantic => Subject::Neighbours,
            PhaseKind::Log => Subject::Logged,
            PhaseKind::Relevance => Subject::GradedMatches,
            PhaseKind::Messages | PhaseKind::Prefix | PhaseKind::Checks | PhaseKind::Mixed | PhaseKind::Code => {
                Subject::Matches
            }
        })
    }

    /// How closely the target's search for messages keeps to a word.
    pub(crate) fn matching(&self) -> Matching {
        self.declared_of(Class::OneWord).matching
    }

    /// What the target declares of the search that asks `class`.
    pub(crate) fn declared_of(&self, class: Class) -> Declared {
        self.declared.classes.get(&class).copied().unwrap_or_default()
    }
}

/// What the queries of a phase are about, and so which figures its answers have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The messages or posts that hold some words.
    Matches,
    /// Planted matches, each with a grade.
    GradedMatches,
    /// The messages nearest to a vector.
    Neighbours,
    /// Whether a word is in use where the searcher may not read.
    HiddenWord,
    /// Whatever a user's own queries find.
    Logged,
}

/// The answer to a query of the schedule: to its scheduled request, or one page of it.
#[derive(Clone, Copy)]
pub(crate) struct Answer<'a> {
    pub(crate) row: &'a Exchange,
    /// The ids of the hits: those of any earlier pages, and then the row's own.
    pub(crate) ids: &'a [String],
    /// What the artifacts say of each of `ids`.
    pub(crate) hits: &'a [Hit],
    /// What the schedule knows of the query.
    pub(crate) truth: &'a Truth,
    /// What the target declares of its search.
    pub(crate) declared: Declared,
}

impl Answer<'_> {
    /// How many of the hits came on earlier pages.
    pub(crate) fn earlier(&self) -> usize {
        self.ids.len() - self.row.hits.len()
    }

    /// Whether it is a page after which the server need give no more.
    pub(crate) fn is_at_max_hits(&self) -> bool {
        !self.row.is_scheduled() && self.declared.max_hits.is_some_and(|most| self.ids.len() >= most)
    }

    /// How many hits match the query.
    pub(crate) fn matches(&self) -> usize {
        self.hits.iter().filter(|hit| matches!(hit.standing, Standing::May | Standing::Must)).count()
    }

    /// Whether it counts towards the figures: it is a scheduled request's, and was due inside the window.
    pub(crate) fn is_measured(&self) -> bool {
        self.row.is_scheduled() && !self.row.warmup
    }

    /// Notes that this answer is wrong.
    pub(crate) fn report(&self, kind: Kind, detail: String, oracle: &Oracle, findings: &mut Findings) {
        findings.add(kind, &self.row.phase, self.example(detail, oracle));
    }

    /// This answer as the example of a finding.
    pub(crate) fn example(&self, detail: String, oracle: &Oracle) -> Example {
        let asked = Asked::of(self.row, oracle.name(self.row.searcher_index), self.ids);
        let asked = Asked { query_index: Some(self.row.query_index), ..asked };
        let page = self.row.page.map(|page| format!("on page {page}, ")).unwrap_or_default();
        Example { request: Some(asked), detail: page + &detail, why: None }
    }
}

/// What the checks make of a history.
#[derive(Default)]
pub(crate) struct Conclusions {
    pub(crate) findings: Findings,
    /// The figures of the answers, apart from their latency.
    pub(crate) metrics: Metrics,
    /// Whole sentences for every report, which explain some of those figures.
    pub(crate) notes: Vec<String>,
    /// Why the run proves nothing, though no answer is known to be wrong.
    pub(crate) doubts: Vec<String>,
    /// How the sampled values changed.
    pub(crate) trends: Vec<Trend>,
    /// What has held in the lab.
    pub(crate) lab: LabTally,
}

impl Conclusions {
    /// Adds the metric `PHASE.NAME`. A check adds the same names whatever its rows, with no value if it has none.
    pub(crate) fn measure(&mut self, phase: &Phase, name: &str, metric: Metric) {
        self.metrics.0.insert(format!("{}.{name}", phase.name), metric);
    }
}
