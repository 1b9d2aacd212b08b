//! The truth of the schedules, against a naive scan that shares no code with it.

use searchbench_shared::truth::{Dictionary, Pattern};

use super::*;

/// Whether a message of the words `text` is in *must*, and whether it is in *may*.
pub(super) fn naive(
    query: &Query,
    wanted: &[String],
    text: &[String],
    families: &HashMap<String, &Word>,
) -> (bool, bool) {
    let family =
        |word: &String| families.get(word).filter(|word| word.kind != WordKind::Function).map(|word| &word.word);
    let is_kin = |word: &String, other: &String| {
        word == other || family(word).is_some_and(|stem| other.starts_with(stem) && family(other) == Some(stem))
    };
    let has_kin = |word: &String| text.iter().any(|other| is_kin(word, other));
    match query.class {
        Class::Negation => {
            (text.contains(&wanted[0]) && !has_kin(&wanted[1]), has_kin(&wanted[0]) && !text.contains(&wanted[1]))
        }
        Class::Phrase => {
            let content: Vec<_> = wanted.iter().filter(|word| family(word).is_some()).collect();
            let in_a_row = text.windows(2).any(|two| is_kin(&wanted[0], &two[0]) && is_kin(&wanted[1], &two[1]));
            (text.windows(2).any(|two| two == wanted), if content.len() == 2 { in_a_row } else { has_kin(content[0]) })
        }
        _ => (wanted.iter().all(|word| text.contains(word)), wanted.iter().all(has_kin)),
    }
}

#[track_caller]
pub(super) fn assert_truth(query: &Query, must: &[u32]) {
    assert_eq!(
        (query.must_count as usize, &query.must[..]),
        (must.len(), &must[..must.len().min(Query::LISTED)]),
        "{query:?}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_truth_is_what_a_naive_scan_finds(seed: u32, spaces in 2..6u32, stems in 30..400u32, count in 500..1500u32, answerable in 0.0..1.0) {
        let world = format!("world={{spaces={spaces}, searchers=5, spaces_per_searcher={}}}", spaces / 2);
        let corpus = format!("corpus={{messages={count}, stems={stems}, deleted_share=0.1, gold_queries=5}}");
        let queries = format!("queries={{last_frequent_rank=5, last_medium_rank=20, per_purpose=4, from_message_share={answerable:?}}}");
        let replay = "replay={warmup_s=0, window_s=10, min_samples=1, warmup_pairs=0, pairs=3}";
        let tables = Tables::of(&scenario(&[&format!("seed={seed}"), &world, &corpus, &queries, replay, "phases.gold.kind=relevance"]));
        let mut families = tables.forms(Language::De);
        families.extend(tables.forms(Language::En));
        let dictionary = Dictionary::new(tables.vocabulary.clone());
        let rights = Rights::new(&tables.world);
        let terms: Vec<_> = tables.messages.iter().map(|message| dictionary.terms(&message.content, message.language).unwrap()).collect();

        for query in tables.schedules.values().flatten() {
            let (wanted, mut must) = (words(&query.query), Vec::new());
            if query.class.is_prefix() {
                for post in tables.threads.iter().rev() {
                    let title = words(post.title.as_deref().unwrap_or_default());
                    if rights.may_read(query.searcher_index, rights.audience(post.channel_index))
                        && wanted.iter().all(|start| title.iter().any(|word| word.starts_with(start)))
                    {
                        must.push(post.thread_index.0);
                    }
                }
            } else {
                let pattern = Pattern::new(&dictionary, query.class, &query.query, query.language).unwrap();
                for (message, text) in tables.readable(query) {
                    let (terms, sets) = (&terms[message.message_index.at()], naive(query, &wanted, text, &families));
                    prop_assert_eq!((pattern.must(terms), pattern.may(terms)), sets, "{} in {}", query.query, message.content);
                    must.extend(sets.0.then_some(message.message_index.0));
                }
            }
            assert_truth(query, &must);
        }
    }
}

#[test]
fn the_truth_spans_the_blocks_of_a_larger_corpus() {
    let queries = DEFAULT.schedules["messages"].iter().filter(|query| query.class == Class::OneWord).take(100);
    let counts = queries.map(|query| {
        let must = DEFAULT.readable(query).filter(|(_, text)| text.contains(&query.query));
        assert_truth(query, &Vec::from_iter(must.map(|(message, _)| message.message_index.0)));
        query.must_count as usize
    });
    assert!(counts.max() > Some(Query::LISTED));
}

#[test]
fn queries_from_messages_are_all_answerable() {
    let tables = Tables::of(&small(&["queries.from_message_share=1"]));
    assert!(tables.schedules["messages"].iter().all(|query| query.must_count > 0 && query.band.is_none()));
}
