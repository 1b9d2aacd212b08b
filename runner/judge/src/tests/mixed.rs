//! The findings of a phase that writes, and of a soak.

use std::time::Duration;

use searchbench_history::{
    Counted, Exchange, Failure, GaugeWriter, Listed, Matching, Mention, Mentions, Occasion, Part, RSS_ANON, Reading,
    Seen, Write, Written, digest,
};
use searchbench_shared::artifacts::{Class, Operation};

use super::fixture::{Fixture, OWN, kinds, search};
use crate::finding::Kind::*;
use crate::written::answered;

const PHASE: &str = "soak";

fn soak() -> Fixture {
    let phase = "phases.soak={kind='mixed', warmup_s=0, window_s=8, sample_s=1, operations={create=1, search=1}}";
    let rules = "phases.soak.soak={rss_warmup_s=0, rss_min_window_s=8, rss_growth_mb=10, context_growth_mb=10}";
    Fixture::with(&[phase, rules], Matching::Exact)
}

/// The request `query_index`, which the server has confirmed. Any but the first follows the first up.
fn write(operation: Operation, query_index: u32) -> Exchange {
    let subject = (query_index > 0).then_some(0);
    Exchange {
        phase: PHASE.into(),
        operation,
        class: Class::NoQuery,
        query_index,
        subject,
        hits: vec![OWN.into()],
        ..answered(1)
    }
}

/// A thread whose messages have these places, each with the word of a request.
fn listed(messages: &[(i64, u32)]) -> Seen {
    let message = |&(thread_seq, word_of): &(i64, u32)| Listed {
        id: OWN.into(),
        thread_seq,
        content: String::new(),
        word_of: Some(word_of),
    };
    Seen::WrittenMessages { messages: messages.iter().map(message).collect() }
}

/// A search for the word of the request `word_of`, after the phase.
fn audit(fixture: &Fixture, word_of: u32, hits: &[&str]) -> Seen {
    let occasion = Occasion::Audit { created_by: 0, word_of, client_msg_id: "echoed".into() };
    Seen::Search(search(fixture, PHASE, occasion, hits).into())
}

#[test]
fn a_confirmed_write_is_listed_once() {
    let fixture = soak();
    let created = [write(Operation::Create, 0)];
    let edited = [write(Operation::Create, 0), write(Operation::Edit, 1)];
    let two = [write(Operation::Create, 0), Exchange { subject: None, ..write(Operation::Create, 1) }];
    for (rows, messages, expected) in [
        (&created[..], &[(1, 0)][..], None),
        (&created, &[], Some(LostWrite)),
        (&created, &[(1, 0), (2, 0)], Some(DoubleWrite)),
        (&edited, &[(1, 1)], None),
        (&edited, &[(1, 0)], Some(LostWrite)),
        (&two, &[(1, 0), (3, 1)], Some(Inconsistent)),
    ] {
        assert_eq!(
            fixture.kinds_with(PHASE, rows, &[listed(messages), Seen::Audited]),
            Vec::from_iter(expected),
            "{messages:?}"
        );
    }
    // A run that ends in the middle of the audit has shown no loss.
    assert_eq!(fixture.kinds_with(PHASE, &created, &[listed(&[])]), []);
}

#[test]
fn without_a_list_a_write_is_known_by_search() {
    let fixture = soak();
    let created = write(Operation::Create, 0);
    let kinds =
        |rows: &[Exchange], searches: &[Seen]| fixture.kinds_with(PHASE, rows, &[searches, &[Seen::Audited]].concat());
    assert_eq!(kinds(std::slice::from_ref(&created), &[audit(&fixture, 0, &["echoed"])]), []);
    assert_eq!(kinds(std::slice::from_ref(&created), &[audit(&fixture, 0, &[])]), [MissingHit, LostWrite]);
    let edited = [created.clone(), write(Operation::Edit, 1)];
    assert_eq!(kinds(&edited, &[audit(&fixture, 0, &[]), audit(&fixture, 1, &[OWN])]), []);
    assert_eq!(kinds(&edited, &[audit(&fixture, 0, &[OWN]), audit(&fixture, 1, &[])]), [Stale, LostWrite]);
    assert_eq!(kinds(&[created, write(Operation::Delete, 1)], &[audit(&fixture, 0, &[OWN])]), [DeletedHit, LostWrite]);
}

#[test]
fn a_write_is_announced_once() {
    let fixture = soak();
    for (times, expected) in [(0, vec![WrongNotification]), (1, vec![]), (2, vec![WrongNotification])] {
        let announced = Seen::Announcements { counts: [(digest(OWN), times)].into() };
        let observations = [announced, listed(&[(1, 0)]), Seen::Audited];
        assert_eq!(fixture.kinds_with(PHASE, &[write(Operation::Create, 0)], &observations), expected);
    }
}

#[test]
fn a_new_message_is_found_in_time_once_and_alone() {
    let fixture = soak();
    let unfound = write(Operation::CreateAndFind, 0);
    let found = Exchange { searchable_us: Some(Duration::ZERO), ..unfound.clone() };
    let finding = |hits: &[&str]| {
        let search = search(&fixture, PHASE, Occasion::NewMessage { created_by: 0, ids: vec![OWN.into()] }, hits);
        fixture.kinds_with(PHASE, std::slice::from_ref(&found), &[Seen::Search(search.into())])
    };
    assert_eq!(finding(&[OWN]), []);
    assert_eq!([finding(&[OWN, OWN]), finding(&[OWN, "another"])], [[BadBody], [BadBody]]);
    assert_eq!(fixture.kinds(std::slice::from_ref(&unfound)), [MissingHit]);
    assert_eq!(fixture.kinds(&[Exchange { error: Some(Failure::Timeout), ..unfound }]), [NoAnswer]);
}

#[test]
fn a_written_message_leaks_even_to_a_search_that_ended_before_its_write() {
    let fixture = soak();
    let (_, mut shown) = fixture
        .asked(PHASE, |query| query.query_index > 0 && query.operation == Operation::Search && query.must_count < 3);
    shown.hits.push(OWN.into());
    assert_eq!(fixture.kinds(std::slice::from_ref(&shown)), [UnknownHit]);
    assert_eq!(fixture.kinds(&[shown.clone(), write(Operation::Create, 0)]), [Leak]);
    let written = Written::Workflow { created_by: 0 };
    let by_a_workflow = Seen::Write(Write { user_index: fixture.grant.user_index, id: Some(OWN.into()), written });
    assert_eq!(fixture.kinds_with(PHASE, &[shown], &[by_a_workflow]), [Leak]);
}

#[test]
fn a_scratch_user_may_see_the_id_that_a_workflow_was_given_and_no_other() {
    let fixture = soak();
    let (query, found) = fixture.asked(PHASE, |query| query.operation == Operation::Search && query.must_count > 1);
    let workflow = [Exchange { operation: Operation::Workflow, ..found }];
    let mentioning = |index: u32| {
        let mut search = search(&fixture, PHASE, Occasion::NewMessage { created_by: 0, ids: vec![OWN.into()] }, &[OWN]);
        search.request.mentions = Mentions(vec![Mention { part: Part::Id, index, path: "$.text".into() }]);
        [Seen::Search(search.into())]
    };
    assert_eq!(fixture.kinds_with(PHASE, &workflow, &mentioning(query.must[0])), []);
    assert_eq!(fixture.kinds_with(PHASE, &workflow, &mentioning(query.must[1])), [Leak]);
    assert_eq!(fixture.observed(PHASE, &mentioning(query.must[0])), [Leak]);
}

#[test]
fn a_soak_fails_on_a_logged_error_an_ended_server_or_growing_memory() {
    let fixture = soak();
    let logged = [Seen::Logged { detail: "server.log has a line with `FATAL`".into(), lines: 9 }];
    assert_eq!(fixture.observed(PHASE, &logged), [LoggedError]);
    for (count, expected) in [(0, vec![LoggedError]), (1, vec![])] {
        assert_eq!(fixture.observed(PHASE, &[Seen::Count { of: Counted::ServerProcesses, count }]), expected);
    }
    for (mb_a_second, expected) in [(1.0, vec![]), (5.0, vec![MemoryGrowth])] {
        let conclusions = fixture.judge(|run| {
            let mut gauges = GaugeWriter::new(run, PHASE).unwrap();
            for second in 0..8 {
                let reading = Reading::new(RSS_ANON, "server 1", f64::from(second) * mb_a_second * 1e6);
                gauges.append(Duration::from_secs(second as u64), vec![reading]).unwrap();
            }
        });
        assert_eq!(kinds(&conclusions), expected);
    }
}
