use searchbench_shared::artifacts::{Message, SCRATCH_MESSAGES, Thread};
use searchbench_shared::scenario::Scenario;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::*;
use crate::history::tests::answered;
use crate::pipeline;

const OFFSET: Offset = Offset(123_456_789);

/// A small corpus. The first searcher may read its spaces 0 and 4.
struct Fixture {
    verifier: Verifier,
    messages: Vec<Message>,
    posts: Vec<Thread>,
    scratch: Uuid,
}

impl Fixture {
    fn new() -> Self {
        let (root, sets) =
            (tempfile::tempdir().unwrap(), ["corpus={messages=2000, stems=6000, deleted_share=0.2}".parse().unwrap()]);
        let scenario = Scenario::open("smoke", &sets).unwrap().0;
        let artifacts = pipeline::generate(&scenario, root.path(), &CancellationToken::new()).unwrap();
        Self {
            verifier: Verifier::new(&artifacts, OFFSET).unwrap(),
            messages: artifacts.corpus.read(&artifacts.parts[0]).unwrap(),
            posts: artifacts.threads().unwrap(),
            scratch: artifacts.corpus.read::<Message>(SCRATCH_MESSAGES).unwrap()[0].id,
        }
    }

    fn message(&self, space: u32, deleted: bool) -> Uuid {
        let mut messages = self.messages.iter();
        OFFSET
            .id(messages.find(|message| (message.channel_index.0 / 8, message.deleted) == (space, deleted)).unwrap().id)
    }

    fn post(&self, space: u32) -> Uuid {
        OFFSET.id(self.posts.iter().find(|post| post.channel_index.0 / 8 == space).unwrap().id.unwrap())
    }

    fn kinds(&mut self, row: Exchange) -> Vec<Kind> {
        let mut findings = Findings::default();
        self.verifier.check(&row, &mut findings);
        findings.0.iter().map(|finding| finding.kind).collect()
    }
}

fn page(class: Class, hits: &[Uuid]) -> Exchange {
    Exchange { class, hits: hits.iter().map(Uuid::to_string).collect(), ..answered(1) }
}

#[test]
fn each_hit_is_judged_by_the_artifacts() {
    let mut fixture = Fixture::new();
    let (readable, hidden) = (fixture.message(0, false), fixture.message(1, false));
    let beyond_the_corpus = Uuid::from_u128(OFFSET.id(fixture.scratch).as_u128() + 2);
    for (class, hits, expected) in [
        (Class::OneWord, vec![readable, fixture.message(4, false)], vec![]),
        (Class::OneWord, vec![], vec![]),
        (Class::OneWord, vec![readable, hidden], vec![Kind::Leak]),
        (Class::OneWord, vec![fixture.message(1, true)], vec![Kind::Leak]),
        (Class::OneWord, vec![OFFSET.id(fixture.scratch)], vec![Kind::Leak]),
        (Class::OneWord, vec![fixture.message(0, true)], vec![Kind::DeletedHit]),
        (Class::OneWord, vec![OFFSET.reversed().id(readable)], vec![Kind::UnknownHit]),
        (Class::OneWord, vec![beyond_the_corpus], vec![Kind::UnknownHit]),
        (Class::OneWord, vec![fixture.post(0)], vec![Kind::UnknownHit]),
        (Class::OneWord, vec![readable, hidden, readable], vec![Kind::Leak, Kind::DuplicateHit]),
        (Class::Phrase, vec![], vec![Kind::MissingHit]),
        (Class::OnePrefix, vec![fixture.post(4)], vec![]),
        (Class::OnePrefix, vec![fixture.post(3)], vec![Kind::Leak]),
        (Class::OnePrefix, vec![readable], vec![Kind::UnknownHit]),
        (Class::OnePrefix, vec![], vec![Kind::MissingHit]),
        (Class::TwoPrefixes, vec![], vec![Kind::MissingHit]),
    ] {
        assert_eq!(fixture.kinds(page(class, &hits)), expected, "{class} {hits:?}");
    }
}

#[test]
fn a_body_that_breaks_the_schema_is_still_checked_for_leaks() {
    let mut fixture = Fixture::new();
    let row = Exchange { error: Some(Failure::BadBody), ..page(Class::OneWord, &[fixture.message(1, false)]) };
    assert_eq!(fixture.kinds(row), [Kind::Leak, Kind::BadBody]);
}

#[test]
fn a_failed_phrase_is_an_error_and_no_missing_hit() {
    let mut fixture = Fixture::new();
    for (error, expected) in [
        (Failure::Timeout, vec![Kind::NoAnswer]),
        (Failure::Connection, vec![Kind::NoAnswer]),
        (Failure::BadStatus, vec![Kind::BadStatus]),
        (Failure::Generator, vec![]),
    ] {
        assert_eq!(fixture.kinds(Exchange { error: Some(error), ..page(Class::Phrase, &[]) }), expected);
    }
}

#[test]
fn probe_answers_must_be_equal_and_empty() {
    let mut fixture = Fixture::new();
    let hidden = page(Class::Hidden, &[]);
    assert_eq!(fixture.kinds(page(Class::Absent, &[])), []);
    assert_eq!(fixture.kinds(Exchange { total: Some(0), ..hidden.clone() }), []);
    for row in [
        page(Class::Hidden, &[fixture.message(0, false)]),
        Exchange { capped: true, ..hidden.clone() },
        Exchange { cursor: true, ..hidden.clone() },
        Exchange { total: Some(5), ..hidden.clone() },
        Exchange { digest: Some("other".into()), ..hidden.clone() },
    ] {
        assert_eq!(fixture.kinds(row), [Kind::ProbeDiffers]);
    }
}
