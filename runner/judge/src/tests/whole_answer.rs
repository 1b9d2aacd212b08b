//! What a scheduled answer holds beside its hits, and what a target declares of it.

use searchbench_history::{Declared, Exchange, Matching, Mention, Mentions, Order, Part, Sketch};
use searchbench_shared::artifacts::{Class, Message};

use super::fixture::{Fixture, PAGE_SIZE};
use crate::evidence::Evidence;
use crate::finding::Kind::*;
use crate::oracle::Standing;

fn declaring(change: impl Fn(&mut Declared)) -> Fixture {
    let mut fixture = Fixture::new();
    fixture.record.phases.iter_mut().flat_map(|phase| phase.classes.values_mut()).for_each(change);
    fixture
}

#[test]
fn a_mention_is_a_leak_unless_the_searcher_may_read_what_it_belongs_to() {
    let fixture = Fixture::new();
    let (query, right) = fixture.one_word(2..4);
    let in_post = |message: &&Message| fixture.posts[message.thread_index.at()].id.is_some();
    for (readable, expected) in [(true, vec![]), (false, vec![Leak])] {
        let mut messages = fixture.messages.iter().filter(in_post);
        let message = messages.find(|message| fixture.may_read(&query, message.channel_index.0) == readable).unwrap();
        let channel = message.channel_index.0;
        for (part, index) in [
            (Part::Id, message.message_index.0),
            (Part::PostId, message.thread_index.0),
            (Part::ChannelId, channel),
            (Part::SpaceId, channel / 8),
        ] {
            let mentions = Mentions(vec![Mention { part, index, path: "$.more[*].a b".into() }]);
            assert_eq!(fixture.kinds(&[Exchange { mentions, ..right.clone() }]), expected, "{part}");
        }
    }
}

#[test]
fn an_exact_count_lies_between_the_certain_matches_and_what_a_page_with_room_shows() {
    let fixture = declaring(|declared| declared.counts_exactly = true);
    let (few, short) = fixture.one_word(2..4);
    let (many, full) = fixture.one_word(10..900);
    let kinds = |row: &Exchange, total: u32| fixture.kinds(&[Exchange { total: Some(total.into()), ..row.clone() }]);
    assert_eq!(kinds(&short, few.must_count), []);
    assert_eq!(kinds(&short, few.must_count + 1), [WrongCount]);
    assert_eq!(kinds(&full, many.must_count + 1), []);
    assert_eq!(kinds(&full, many.must_count - 1), [WrongCount]);
    assert_eq!(fixture.kinds(&[Exchange { facets: vec![1, few.must_count + 1], ..short.clone() }]), [WrongCount]);
    assert_eq!(Fixture::new().kinds(&[Exchange { total: Some(99), ..short }]), []);
}

#[test]
fn the_count_on_a_full_page_is_held_against_the_last_page_and_may_stop_at_the_most_hits() {
    let fixture = declaring(|declared| declared.counts_exactly = true);
    let (query, full) = fixture.one_word(PAGE_SIZE as u32 + 1..2 * PAGE_SIZE as u32);
    let last = Exchange { page: Some(2), hits: fixture.must(&query)[PAGE_SIZE..].into(), ..full.clone() };
    let first = |total: u32| Exchange { page: Some(1), cursor: true, total: Some(total.into()), ..full.clone() };
    assert_eq!(fixture.kinds(&[first(query.must_count), last.clone()]), []);
    assert_eq!(fixture.kinds(&[first(query.must_count + 1), last]), [WrongCount]);

    let capping =
        declaring(|declared| *declared = Declared { counts_exactly: true, max_hits: Some(PAGE_SIZE), ..*declared });
    assert_eq!(capping.kinds(&[Exchange { total: Some(PAGE_SIZE as i64), ..full }]), []);
}

#[test]
fn in_a_declared_order_a_full_page_can_be_wrong() {
    let fixture = declaring(|declared| declared.order = Some(Order::Newest));
    let (query, right) = fixture.one_word(10..900);
    let newest = fixture.must(&query);
    let reversed = Exchange { hits: right.hits.iter().rev().cloned().collect(), ..right.clone() };
    let late = Exchange { hits: newest[1..=PAGE_SIZE].into(), ..right.clone() };
    assert_eq!(fixture.kinds(&[right]), []);
    assert_eq!(fixture.kinds(&[reversed]), [WrongOrder]);
    assert_eq!(fixture.kinds(std::slice::from_ref(&late)), [MissingHit]);
    assert_eq!(Fixture::new().kinds(&[late]), []);
}

#[test]
fn a_full_page_without_a_cursor_is_the_last_unless_pages_go_by_number_or_end_there() {
    for (has_numbered_pages, max_hits, expected) in
        [(false, 1000, vec![MissingHit]), (true, 1000, vec![]), (false, PAGE_SIZE, vec![])]
    {
        let fixture =
            declaring(|declared| *declared = Declared { has_numbered_pages, max_hits: Some(max_hits), ..*declared });
        let (_, full) = fixture.one_word(10..900);
        assert_eq!(fixture.kinds(&[Exchange { page: Some(1), ..full }]), expected);
    }
}

#[test]
fn the_text_of_a_hit_has_no_words_but_its_own() {
    let fixture = Fixture::new();
    let (query, right) = fixture.one_word(1..2);
    let shown = |text: &str| {
        let mut sketch = Sketch::default();
        text.split(' ').for_each(|word| sketch.add(word));
        fixture.kinds(&[Exchange { hit_texts: vec![sketch.to_text()], ..right.clone() }])
    };
    assert_eq!(shown(&fixture.messages[query.must[0] as usize].content), []);
    assert_eq!(shown("words that no message of the corpus has"), [WrongText]);
    // A path that misses, and one that leads to a single word.
    for nothing in [String::new(), Sketch::default().to_text()] {
        assert_eq!(fixture.kinds(&[Exchange { hit_texts: vec![nothing; 20], ..right.clone() }]), [BadBody]);
    }
}

#[test]
fn each_kind_of_matching_forgives_its_own_near_misses_and_no_others() {
    let standings = [Standing::May, Standing::Within, Standing::Near, Standing::Neither];
    let kinds = [Matching::Exact, Matching::Substring, Matching::Typos, Matching::Embedding];
    for (matching, forgiven) in kinds.into_iter().zip(1..) {
        assert_eq!(standings.iter().position(|standing| standing.is_false(matching)).unwrap_or(4), forgiven);
    }
}

#[test]
fn a_server_that_embeds_the_query_may_fill_any_page_with_what_its_user_may_read() {
    let fixture = Fixture::with(&[], Matching::Embedding);
    for (phase, class) in [("messages", Class::OneWord), ("probe", Class::Hidden)] {
        let (query, row) = fixture.asked(phase, |query| query.class == class);
        let with = |readable| Exchange {
            hits: vec![fixture.message(&query, readable, |text| !text.is_empty())],
            ..row.clone()
        };
        assert_eq!(fixture.kinds(&[with(true)]), []);
        assert_eq!(fixture.kinds(&[with(false)]), [Leak]);
    }
}

#[test]
fn a_note_says_how_far_the_pages_went_unless_that_was_deep() {
    let mut evidence = Evidence::new(&Fixture::new().record);
    for (page, notes) in [(None, 0), (Some(5), 1), (Some(6), 0)] {
        evidence.deepest_page = page;
        assert_eq!(evidence.notes().iter().filter(|note| note.contains("beyond page 5")).count(), notes);
    }
}
