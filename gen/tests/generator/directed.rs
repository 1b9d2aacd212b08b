//! Every directed query has its certain match, or its trap.

use super::*;

#[test]
fn each_directed_query_has_what_its_purpose_promises() {
    let (tables, mut counts) = (&*DEFAULT, HashMap::new());
    for query in &tables.schedules["checks"] {
        let (purpose, wanted) = (query.purpose.unwrap(), words(&query.query));
        let user = &tables.world.users[query.searcher_index.at()];
        let some = |holds: &dyn Fn(&[String]) -> bool| tables.readable(query).any(|(_, text)| holds(text));
        let is_there = match purpose {
            Purpose::Words => wanted.len() > 1 && query.must_count > 0,
            Purpose::Phrase => query.class == Class::Phrase && query.must_count > 0,
            Purpose::Excluded => some(&|text| wanted.iter().all(|word| text.contains(word))),
            Purpose::Reversed => some(&|text| text.windows(2).any(|two| two.iter().rev().eq(&wanted))),
            Purpose::Gapped => some(&|text| text.windows(3).any(|three| three.iter().step_by(2).eq(&wanted))),
            Purpose::Seam => some(&|text| (text.last(), text.first()) == (wanted.first(), wanted.last())),
            Purpose::Capitals => query.query.contains(['Ä', 'Ö', 'Ü']) && query.must_count > 0,
            Purpose::OtherLanguage => query.language != Some(user.locale) && query.must_count > 0,
            Purpose::MostlyHidden => {
                let stem = &wanted[0][..=wanted[0].rfind(['f', 'k', 'p']).unwrap()];
                let newer = &tables.words[query.must[0] as usize + 1..];
                newer.iter().filter(|text| text.iter().any(|word| word.starts_with(stem))).count() >= 10
            }
            Purpose::ProbeTerm => query.query == PROBE_TERM && query.must_count > 0,
            Purpose::Pages => query.must_count > 0,
            Purpose::Outsider => user.role == Role::Outsider && query.must_count == 0,
        };
        assert!(is_there && (purpose == Purpose::Outsider) == (user.role != Role::Searcher), "{query:?}");
        *counts.entry(purpose).or_insert(0) += 1;
    }
    assert!(Purpose::of_searchers().iter().all(|purpose| counts[purpose] >= 14), "{counts:?}");
    assert_eq!(counts[&Purpose::Outsider], 8);
}

#[test]
fn the_excluded_words_take_every_ending() {
    let excluded = DEFAULT.schedules["checks"].iter().filter(|query| query.purpose == Some(Purpose::Excluded));
    let ending = |query: &Query| (query.language, query.query.rsplit(['f', 'k', 'p']).next().map(str::to_owned));
    assert_eq!(
        HashSet::<_>::from_iter(excluded.map(ending)).len(),
        endings(Language::De).len() + endings(Language::En).len()
    );
}

#[test]
fn nobody_asks_faster_than_in_a_timed_phase() {
    let mut last = HashMap::new();
    for query in &DEFAULT.schedules["checks"] {
        let before = last.insert(query.searcher_index, query.due_us);
        assert!(before.is_none_or(|before| (query.due_us - before).as_secs() >= 2), "{query:?}");
    }
}
