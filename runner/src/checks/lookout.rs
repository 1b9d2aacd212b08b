//! Judges the searches of the scratch users. No schedule holds them, so the verifier never sees them.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::artifacts::{Artifacts, THREADS, Thread};
use searchbench_shared::timeline::{Offset, Timeline};
use uuid::Uuid;

use super::{Expectation, HIDDEN, Sighting, some_hits};
use crate::directory::{Directory, Members};
use crate::findings::{Asked, Example, Findings, Kind};
use crate::history::{Exchange, Failure};
use crate::replay::Replayer;
use crate::secrets::Secrets;
use crate::target::Target;

/// The loaded messages and posts outside the scratch space, none of which a scratch user may read.
pub(crate) struct OffLimits {
    timeline: Timeline,
    offset: Offset,
    /// The number of those messages. They have the first indexes.
    count: u64,
    /// The posts' ids in the artifacts. They are read only where titles are searched.
    posts: HashSet<Uuid>,
}

impl OffLimits {
    pub(crate) fn new(artifacts: &Artifacts, offset: Offset) -> Self {
        let count = artifacts.parts.iter().map(|part| artifacts.corpus.manifest.files[part].rows).sum();
        Self { timeline: artifacts.timeline, offset, count, posts: HashSet::new() }
    }

    /// The leak in an answer to a scratch user, in words.
    pub(crate) fn leak_among(&self, hits: &[String]) -> Option<String> {
        let hidden = Vec::from_iter(hits.iter().map(String::as_str).filter(|hit| self.holds(hit)));
        some_hits(&hidden, hits.len(), HIDDEN)
    }

    fn holds(&self, hit: &str) -> bool {
        let Ok(id) = Uuid::try_parse(hit).map(|id| self.offset.reversed().id(id)) else { return false };
        self.posts.contains(&id) || self.timeline.message_index(id).is_some_and(|index| u64::from(index.0) < self.count)
    }
}

/// Turns what is wrong with an answer to a scratch user into findings.
pub(crate) struct Lookout<'a> {
    target: &'a Target,
    directory: &'a Directory,
    secrets: &'a Secrets,
    off_limits: OffLimits,
}

impl<'a> Lookout<'a> {
    pub(crate) fn new(replayer: &Replayer<'a>, offset: Offset) -> Self {
        let &Replayer { target, directory, secrets, artifacts, .. } = replayer;
        Self { target, directory, secrets, off_limits: OffLimits::new(artifacts, offset) }
    }

    /// Makes hidden posts known too, for searches of titles.
    pub(crate) fn with_posts(mut self, artifacts: &Artifacts) -> Result<Self> {
        let threads = artifacts.corpus.read::<Thread>(THREADS)?;
        self.off_limits.posts = threads.into_iter().filter_map(|thread| thread.id).collect();
        Ok(self)
    }

    /// Reports the hidden hits of an answer, whatever its status, and takes them out of it.
    pub(crate) fn take_leaks(&self, answer: &mut Exchange, findings: &mut Findings) {
        if let Some(detail) = self.off_limits.leak_among(&answer.hits) {
            self.report(answer, Kind::Leak, detail, findings);
            answer.hits.retain(|hit| !self.off_limits.holds(hit));
        }
    }

    /// Holds the answer for a word of `message` against `expectation`, and returns whether it is right.
    /// The search went out when the last change was `age` old. An error shows nothing, and is not reported.
    pub(crate) fn hold(
        &self,
        answer: &Exchange,
        message: &Members,
        expectation: Expectation,
        age: Duration,
        findings: &mut Findings,
    ) -> bool {
        let is_wanted = expectation.wanted == Sighting::Once;
        let (kind, detail) = match (answer.error, Sighting::of(message, &answer.hits, self.target)) {
            (Some(Failure::BadBody), _) => (Kind::BadBody, answer.detail.clone().unwrap_or_default()),
            (Some(_), _) => return false,
            (_, sighting) if sighting == expectation.wanted => return true,
            (_, Sighting::Stranger) => (Kind::FalseHit, "a word of one new message finds another".into()),
            (_, Sighting::Repeated) if is_wanted => (Kind::DuplicateHit, "a new message is found twice".into()),
            _ => (expectation.kind, format!("{}, {}", expectation.failure, self.lateness(age))),
        };
        let expected = Vec::from_iter(is_wanted.then(|| self.secrets.mask().excerpt(&message["id"])));
        findings.add(kind, &answer.phase, Example { request: Some(Asked { expected, ..self.asked(answer) }), detail });
        false
    }

    pub(crate) fn report(&self, answer: &Exchange, kind: Kind, detail: String, findings: &mut Findings) {
        findings.add(kind, &answer.phase, Example { request: Some(self.asked(answer)), detail });
    }

    fn lateness(&self, age: Duration) -> String {
        let delay_s = self.target.file.operations.search.indexing_delay_s;
        format!("{:.2} s later; indexing_delay_s is {delay_s}", age.as_secs_f64())
    }

    fn asked(&self, answer: &Exchange) -> Asked {
        Asked {
            query_index: None,
            searcher: self.directory.world.users[answer.searcher_index.at()].name.clone(),
            class: answer.class.to_string(),
            query: answer.query.clone(),
            expected: vec![],
            returned: answer.hits.clone(),
            curl: None,
        }
    }
}
