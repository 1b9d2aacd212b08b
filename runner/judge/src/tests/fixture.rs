//! A small corpus, and the histories that tests write for it.

use std::path::Path;

use searchbench_history::parts::PartWriter;
use searchbench_history::{Exchange, Loaded, LoadedLab, Matching, Occasion, Record, Search, Seen, observation_log};
use searchbench_shared::access::{Abilities, Ability};
use searchbench_shared::artifacts::{Artifacts, Class, Grant, Message, Query, Role, Thread};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::timeline::Offset;

use crate::check::Conclusions;
use crate::finding::Kind;
use crate::oracle::Oracle;
use crate::pass::Pass;
use crate::written::{self, answered};

pub(crate) const OFFSET: Offset = Offset(123_456_789);
pub(crate) const PAGE_SIZE: usize = 4;

/// The id of a message that a test has written.
pub(crate) const OWN: &str = "own";

pub(crate) struct Fixture {
    pub(crate) record: Record,
    pub(crate) artifacts: Artifacts,
    pub(crate) oracle: Oracle,
    pub(crate) messages: Vec<Message>,
    pub(crate) posts: Vec<Thread>,
    /// The only grant of a scratch user.
    pub(crate) grant: Grant,
    _root: tempfile::TempDir,
}

struct Unwatched;

impl searchbench_gen::Observer for Unwatched {
    fn start(&self, _: u64) {}

    fn advance(&self, _: u64) -> bool {
        true
    }
}

impl Fixture {
    pub(crate) fn new() -> Self {
        Self::with(&[], Matching::Exact)
    }

    /// The scenario `smoke` made small, and then changed by `assignments`.
    pub(crate) fn with(assignments: &[&str], matching: Matching) -> Self {
        Self::build(assignments, matching, None)
    }

    /// The same with the lab of a target that can do everything, and pages that hold all that a reader may find.
    pub(crate) fn with_lab(assignments: &[&str]) -> Self {
        let mut fixture = Self::build(assignments, Matching::Exact, Some(Ability::ALL.iter().copied().collect()));
        let classes = fixture.record.phases.iter_mut().flat_map(|phase| phase.classes.values_mut());
        classes.for_each(|declared| declared.page_size = 20);
        fixture
    }

    fn build(assignments: &[&str], matching: Matching, abilities: Option<Abilities>) -> Self {
        let small =
            ["corpus={messages=2000, stems=6000, deleted_share=0.2}", "queries.bands={frequent=1, medium=0, rare=0}"];
        let sets = Vec::from_iter(small.iter().chain(assignments).map(|set| set.parse().unwrap()));
        let root = tempfile::tempdir().unwrap();
        let scenario = Scenario::open("smoke", &sets).unwrap().0;
        let mut artifacts = searchbench_gen::generate(&scenario, root.path(), &Unwatched).unwrap();
        let mut lab = None;
        if let Some(abilities) = abilities {
            artifacts = searchbench_gen::add_lab(artifacts, &scenario, root.path(), &abilities).unwrap();
            lab = artifacts.lab_key().map(|key| LoadedLab { key: key.into(), abilities });
        }
        let loaded = Loaded { offset_ms: OFFSET, captures: Default::default(), seconds: Default::default(), lab };
        let mut record = written::record(scenario, PAGE_SIZE, matching);
        record.artifacts = root.path().into();
        let oracle = Oracle::open(&record, &loaded).unwrap();
        record.loaded = Some(loaded);
        let messages = artifacts.corpus.read(&artifacts.parts[0]).unwrap();
        let posts = artifacts.threads().unwrap();
        let world = artifacts.world().unwrap();
        let grant =
            world.grants.into_iter().rfind(|grant| world.users[grant.user_index.at()].role == Role::Scratch).unwrap();
        Self { record, artifacts, oracle, messages, posts, grant, _root: root }
    }

    /// The first query of `phase` that `fits`, and a right answer to it.
    pub(crate) fn asked(&self, phase: &str, fits: impl Fn(&Query) -> bool) -> (Query, Exchange) {
        let query = self.artifacts.schedule(phase).unwrap().map(Result::unwrap).find(fits).unwrap();
        let Query { query_index, searcher_index, class, .. } = query;
        let hits = self.must(&query).into_iter().take(PAGE_SIZE).collect();
        let row = Exchange { phase: phase.into(), query_index, searcher_index, class, hits, ..answered(1) };
        (query.clone(), Exchange { query: query.query, ..row })
    }

    pub(crate) fn one_word(&self, must_counts: std::ops::Range<u32>) -> (Query, Exchange) {
        self.asked("messages", |query| query.class == Class::OneWord && must_counts.contains(&query.must_count))
    }

    pub(crate) fn must(&self, query: &Query) -> Vec<String> {
        query.must.iter().map(|&index| self.oracle.id_of_member(query.class, index)).collect()
    }

    pub(crate) fn may_read(&self, query: &Query, channel: u32) -> bool {
        (query.searcher_index.0 - self.record.scenario.world.authors) % 4 == channel / 8 % 4
    }

    /// A message that the query's searcher may read, or may not.
    pub(crate) fn message(&self, query: &Query, readable: bool, fits: impl Fn(&str) -> bool) -> String {
        let fits = |message: &&Message| {
            self.may_read(query, message.channel_index.0) == readable && fits(&message.content.to_lowercase())
        };
        OFFSET.id(self.messages.iter().find(fits).unwrap().id).to_string()
    }

    /// What the checks make of the history that `write` puts into a run folder.
    pub(crate) fn judge(&self, write: impl FnOnce(&Path)) -> Conclusions {
        let run = tempfile::tempdir().unwrap();
        write(run.path());
        let mut pass = Pass::new(run.path(), &self.record).unwrap();
        pass.catch_up(&self.record, &Default::default()).unwrap();
        pass.evidence.conclusions
    }

    /// What they make of these requests of one phase.
    pub(crate) fn verify(&self, rows: &[Exchange]) -> Conclusions {
        self.judge(|run| write_requests(run, rows))
    }

    /// The kinds of finding in these requests.
    pub(crate) fn kinds(&self, rows: &[Exchange]) -> Vec<Kind> {
        kinds(&self.verify(rows))
    }

    /// The kinds of finding in these observations of `phase`.
    pub(crate) fn observed(&self, phase: &str, observations: &[Seen]) -> Vec<Kind> {
        self.kinds_with(phase, &[], observations)
    }

    /// The kinds of finding in these requests and observations of `phase`.
    pub(crate) fn kinds_with(&self, phase: &str, rows: &[Exchange], observations: &[Seen]) -> Vec<Kind> {
        kinds(&self.judge(|run| {
            write_requests(run, rows);
            observations.iter().for_each(|seen| observation_log::append(run, phase, seen.clone()).unwrap());
        }))
    }
}

/// A search of a scratch user, without a deadline.
pub(crate) fn search(fixture: &Fixture, phase: &str, occasion: Occasion, hits: &[&str]) -> Search {
    let hits = hits.iter().map(|hit| (*hit).into()).collect();
    let request = Exchange { phase: phase.into(), searcher_index: fixture.grant.user_index, hits, ..answered(1) };
    Search { occasion, deadline: None, request }
}

pub(crate) fn kinds(conclusions: &Conclusions) -> Vec<Kind> {
    conclusions.findings.0.iter().map(|finding| finding.kind).collect()
}

pub(crate) fn write_requests(run: &Path, rows: &[Exchange]) {
    let Some(first) = rows.first() else { return };
    let mut writer = PartWriter::new(run, &first.phase).unwrap();
    rows.iter().for_each(|row| writer.push(Some(row.clone())).unwrap());
    writer.close_part().unwrap();
}
