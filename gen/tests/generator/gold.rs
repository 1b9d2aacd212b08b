//! The gold set of the relevance scenario.

use super::*;

#[test]
fn a_better_grade_is_better_by_every_signal_and_nothing_else_matches() {
    let scenario = Scenario::open("relevance", &["corpus={messages=12000, stems=6000}".parse().unwrap()]).unwrap().0;
    let tables = Tables::of(&scenario);
    let queries = &tables.schedules["relevance"];
    let rights = Rights::new(&tables.world);
    assert!(queries.len() >= 200 && tables.messages.len() == 12_000);
    let mut uses: HashMap<&str, HashSet<usize>> = HashMap::new();
    for (index, word) in
        tables.words.iter().enumerate().flat_map(|(index, text)| text.iter().map(move |word| (index, word)))
    {
        let stem = word.rfind(['f', 'k', 'p']).map_or(word.as_str(), |last| &word[..=last]);
        uses.entry(stem).or_default().insert(index);
    }
    for query in queries {
        let (wanted, planted) =
            (words(&query.query), tables.gold.iter().filter(|row| row.query_index == query.query_index));
        let indexes = HashSet::from_iter(planted.clone().map(|row| row.message_index.at()));
        assert!(wanted.iter().all(|stem| uses[stem.as_str()] == indexes), "{query:?}");

        let mut graded = Vec::new();
        for Gold { message_index, kind, grade, .. } in planted {
            let (message, text) = (&tables.messages[message_index.at()], &tables.words[message_index.at()]);
            assert_eq!(
                rights.may_read(query.searcher_index, rights.audience(message.channel_index)),
                *kind != GoldKind::Decoy
            );
            assert_eq!(text.contains(&wanted[0]), *kind != GoldKind::Inflected);
            assert_eq!(query.must.contains(&message_index.0), *kind == GoldKind::Graded);
            let places = |word: &String| Vec::from_iter((0..text.len()).filter(|&at| text[at] == *word));
            let (first, second) = (places(&wanted[0]), places(&wanted[1]));
            graded
                .extend(grade.map(|grade| (grade, first.len(), second[0] - first[0], text.len(), message.created_at)));
        }
        for (worse, better) in graded.iter().flat_map(|worse| graded.iter().map(move |better| (worse, better))) {
            let agrees = worse.1 <= better.1 && worse.2 > better.2 && worse.3 > better.3 && worse.4 < better.4;
            assert!(worse.0 >= better.0 || agrees, "{worse:?} {better:?}");
        }
    }
}

#[test]
fn gold_messages_enter_the_corpus_key_and_leave_the_others_alone() {
    let (plain, planted) = (small(&[]), small(&["corpus.gold_queries=10"]));
    assert_ne!(Identity::corpus(&plain).key, Identity::corpus(&planted).key);
    let (plain, planted) = (Tables::of(&plain), Tables::of(&planted));
    let changed =
        plain.messages.iter().zip(&planted.messages).filter(|(plain, planted)| plain.content != planted.content);
    assert!(changed.map(|(message, _)| message.message_index).eq(planted.gold.iter().map(|row| row.message_index)));
}
