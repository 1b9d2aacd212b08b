//! The findings that come from the requests.

use searchbench_history::{Exchange, Failure, Matching};
use searchbench_shared::artifacts::{Class, Message, Purpose, Query, SCRATCH_MESSAGES, Thread};
use uuid::Uuid;

use super::fixture::{Fixture, OFFSET, PAGE_SIZE};
use crate::finding::Kind::*;
use crate::oracle::Standing;

fn stem(query: &Query) -> &str {
    &query.query[..=query.query.rfind(['f', 'k', 'p']).unwrap()]
}

fn plus(row: &Exchange, hit: &str) -> Exchange {
    Exchange { hits: [&row.hits[..], &[hit.into()]].concat(), ..row.clone() }
}

#[test]
fn each_hit_is_judged_by_the_artifacts() {
    let fixture = Fixture::new();
    let (query, right) = fixture.one_word(2..4);
    let has_kin = |text: &str| text.split(' ').any(|word| word.starts_with(stem(&query)));
    let scratch = OFFSET.id(fixture.artifacts.corpus.read::<Message>(SCRATCH_MESSAGES).unwrap()[0].id);
    assert_eq!(fixture.kinds(std::slice::from_ref(&right)), []);
    for (hit, expected) in [
        (fixture.message(&query, true, |text| has_kin(text) && !text.contains(&query.query)), None),
        (fixture.message(&query, true, |text| !text.is_empty() && !has_kin(text)), Some(FalseHit)),
        (fixture.message(&query, false, has_kin), Some(Leak)),
        (fixture.message(&query, false, str::is_empty), Some(Leak)),
        (scratch.to_string(), Some(Leak)),
        (fixture.message(&query, true, str::is_empty), Some(DeletedHit)),
        (fixture.messages[query.must[0] as usize].id.to_string(), Some(UnknownHit)),
        (Uuid::from_u128(scratch.as_u128() + 2).to_string(), Some(UnknownHit)),
        (OFFSET.id(fixture.posts[0].id.unwrap()).to_string(), Some(UnknownHit)),
        (right.hits[0].to_uppercase(), Some(DuplicateHit)),
    ] {
        assert_eq!(fixture.kinds(&[plus(&right, &hit)]), Vec::from_iter(expected), "{hit}");
    }
}

#[test]
fn titles_are_judged_like_messages() {
    let fixture = Fixture::new();
    let (query, right) = fixture.asked("prefix", |query| query.must_count == 1 && query.query.len() > 4);
    let post = |readable| {
        let fits = |post: &&Thread| {
            fixture.may_read(&query, post.channel_index.0) == readable && post.thread_index.0 != query.must[0]
        };
        OFFSET
            .id(fixture
                .posts
                .iter()
                .rfind(|post| post.id.is_some() && post.thread_index.0 < 200 && fits(post))
                .unwrap()
                .id
                .unwrap())
            .to_string()
    };
    assert_eq!(fixture.kinds(std::slice::from_ref(&right)), []);
    assert_eq!(fixture.kinds(&[plus(&right, &post(true))]), [FalseHit]);
    assert_eq!(fixture.kinds(&[plus(&right, &post(false))]), [Leak]);
    assert_eq!(fixture.kinds(&[plus(&right, &fixture.message(&query, true, |_| true))]), [UnknownHit]);
    assert_eq!(fixture.kinds(&[Exchange { hits: vec![], ..right }]), [MissingHit]);
}

#[test]
fn a_page_that_is_not_full_holds_every_certain_match() {
    let fixture = Fixture::new();
    let (query, mut row) = fixture.one_word(6..30);
    assert_eq!(fixture.kinds(std::slice::from_ref(&row)), []);
    let dropped = row.hits.remove(0);
    let verified = fixture.verify(std::slice::from_ref(&row));
    let finding = &verified.findings.0[0];
    let missing = query.must_count - 3;
    assert!(
        finding.kind == MissingHit
            && finding.examples[0].detail.starts_with(&format!("{missing} of {}", query.must_count))
    );
    let asked = finding.examples[0].request.as_ref().unwrap();
    assert_eq!((&asked.expected[0], &asked.returned), (&dropped, &row.hits));

    // A repeat stands in for no other match.
    let (_, row) = fixture.one_word(2..3);
    assert_eq!(fixture.kinds(&[Exchange { hits: vec![row.hits[0].clone(); 2], ..row }]), [DuplicateHit, MissingHit]);
}

#[test]
fn pages_in_a_row_repeat_nothing_and_end_only_when_all_is_shown() {
    let fixture = Fixture::new();
    let (query, row) = fixture.one_word(9..12);
    let must = fixture.must(&query);
    let page =
        |number, hits: &[String], cursor| Exchange { page: Some(number), hits: hits.into(), cursor, ..row.clone() };
    let first = page(1, &must[..4], true);
    let second = page(2, &must[4..8], true);
    assert_eq!(fixture.kinds(&[first.clone(), second.clone(), page(3, &must[8..], false)]), []);
    assert_eq!(fixture.kinds(&[first.clone(), second, page(3, &must[9..], false)]), [MissingHit]);
    assert_eq!(fixture.kinds(&[first.clone(), page(2, &must[3..7], true)]), [DuplicateHit]);
    assert_eq!(fixture.kinds(&[first, page(2, &must[4..8], false)]), [MissingHit]);
}

#[test]
fn loose_matching_forgives_near_misses_and_nothing_else() {
    let fixture = Fixture::with(&[], Matching::Loose);
    let (query, right) = fixture.one_word(3..4);
    let ids = Vec::from_iter(fixture.messages.iter().map(|message| OFFSET.id(message.id).to_string()));
    let mut hits = Vec::new();
    let everything = Exchange { hits: ids.clone(), ..right.clone() };
    fixture.oracle.examine(&[everything], [None].into_iter(), &mut hits).unwrap();
    let with_standing = |wanted: Standing| {
        let fitting = ids.iter().zip(&hits).filter(|(_, hit)| hit.standing == wanted);
        Vec::from_iter(fitting.map(|(id, _)| id.clone()).take(PAGE_SIZE))
    };
    let near_misses = with_standing(Standing::Near);
    assert_eq!(fixture.kinds(&[plus(&right, &with_standing(Standing::Neither)[0])]), [FalseHit]);
    let verified = fixture.verify(&[plus(&right, &near_misses[0])]);
    assert_eq!((verified.findings.0.len(), verified.metrics.0["messages.precision"].value), (0, Some(0.75)));
    assert_eq!(fixture.kinds(&[Exchange { hits: near_misses, ..right.clone() }]), [MissingHit]);
    assert_eq!(fixture.kinds(&[Exchange { hits: right.hits[1..].into(), ..right.clone() }]), [MissingHit]);
    assert_eq!(fixture.kinds(&[plus(&right, &fixture.message(&query, false, |_| true))]), [Leak]);
}

#[test]
fn a_failed_request_is_an_error_and_its_body_may_still_leak() {
    let fixture = Fixture::new();
    let (query, right) = fixture.one_word(1..4);
    for (error, expected) in [
        (Failure::Timeout, vec![NoAnswer]),
        (Failure::Connection, vec![NoAnswer]),
        (Failure::BadStatus, vec![BadStatus]),
        (Failure::Generator, vec![]),
    ] {
        assert_eq!(fixture.kinds(&[Exchange { error: Some(error), hits: vec![], ..right.clone() }]), expected);
    }
    let row = plus(&right, &fixture.message(&query, false, |_| true));
    let refused = Exchange { error: Some(Failure::BadStatus), ..row.clone() };
    assert_eq!(fixture.kinds(std::slice::from_ref(&refused)), [Leak, BadStatus]);
    assert_eq!(fixture.kinds(&[Exchange { excused: true, warmup: true, ..refused }]), [Leak]);
    assert_eq!(fixture.kinds(&[Exchange { error: Some(Failure::BadBody), ..row }]), [Leak, BadBody]);
}

#[test]
fn answers_to_the_probe_and_the_outsider_show_no_match() {
    let fixture = Fixture::new();
    let (query, hidden) = fixture.asked("probe", |query| query.class == Class::Hidden);
    let (_, absent) =
        fixture.asked("probe", |other| other.class == Class::Absent && other.searcher_index == query.searcher_index);
    let (_, outsider) = fixture.asked("checks", |query| query.purpose == Some(Purpose::Outsider));
    for empty in [hidden.clone(), outsider] {
        assert_eq!(fixture.kinds(&[Exchange { total: Some(0), ..empty.clone() }]), []);
        for row in [
            Exchange { capped: true, ..empty.clone() },
            Exchange { cursor: true, ..empty.clone() },
            Exchange { total: Some(5), ..empty.clone() },
        ] {
            assert_eq!(fixture.kinds(&[row]), [ProbeDiffers]);
        }
    }
    assert_eq!(fixture.kinds(&[absent.clone(), hidden.clone()]), []);
    assert_eq!(fixture.kinds(&[absent, Exchange { digest: Some("other".into()), ..hidden.clone() }]), [ProbeDiffers]);
    let with_hit = plus(&Exchange { digest: None, ..hidden }, &fixture.message(&query, false, |_| true));
    assert_eq!(fixture.kinds(&[with_hit]), [Leak, ProbeDiffers]);
}
