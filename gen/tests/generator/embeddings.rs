//! The vectors of a corpus, and the exact neighbours of its query vectors.

use searchbench_gen::{Source, nearest};

use super::*;

fn vector_scenario(assignments: &[&str]) -> Scenario {
    let base = [
        "corpus={messages=3000, part_messages=1100, stems=6000, embeddings={dimensions=50, queries=20}}",
        "phases.checks=false",
    ];
    let assignments: Vec<_> = base.iter().chain(assignments).map(|text| text.parse().unwrap()).collect();
    Scenario::open("vector-smoke", &assignments).unwrap().0
}

/// Those of the messages, and the query vectors.
fn vectors(scenario: &Scenario) -> [Vec<Vec<f32>>; 2] {
    let root = tempfile::tempdir().unwrap();
    let artifacts = render(scenario, root.path()).unwrap();
    let files = [artifacts.parts.iter().map(|part| embedding_file(part)).collect(), vec![QUERY_VECTORS.into()]];
    files.map(|files| {
        let rows = files.iter().flat_map(|file| artifacts.corpus.read::<Embedding>(file).unwrap());
        rows.zip(0..).inspect(|(row, index)| assert_eq!(row.index, *index)).map(|(row, _)| row.embedding).collect()
    })
}

fn cosine(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum()
}

#[test]
fn the_neighbours_are_those_of_a_naive_scan_over_what_the_searcher_may_read() {
    for (seed, messages) in [(1, 3000), (2, 400)] {
        let sets = [&*format!("seed={seed}"), &format!("corpus.messages={messages}"), "corpus.deleted_share=0.2"];
        let (tables, [all, asked]) = (Tables::of(&vector_scenario(&sets)), vectors(&vector_scenario(&sets)));
        let queries = ["see100_ef40_on", "defaults", "see1_ef40_off"].map(|phase| &tables.schedules[phase][..40]);
        for query in queries.into_iter().flatten() {
            let vector = &asked[query.query_index as usize % asked.len()];
            let indexes = tables.readable(query).map(|(message, _)| message.message_index.0);
            let mut scored = Vec::from_iter(indexes.map(|index| (cosine(vector, &all[index as usize]), index)));
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            assert_eq!(query.must_count as usize, scored.len());
            let last = scored.get(Query::NEIGHBOURS - 1).map_or(-2.0, |(score, _)| *score);
            scored.retain(|(score, _)| *score >= last - 1e-5);
            assert_eq!(query.must, Vec::from_iter(scored.iter().map(|(_, index)| *index)), "{query:?}");
        }
    }
}

/// Vectors on a circle, each at its angle from the query.
struct Circle(Vec<f64>);

impl Source for Circle {
    fn count(&self) -> u32 {
        self.0.len() as u32
    }

    fn audience(&self, _: u32) -> &[usize] {
        &[0]
    }

    fn read(&self, index: u32, vector: &mut [f32]) {
        let (sine, cosine) = self.0[index as usize].sin_cos();
        vector.copy_from_slice(&[cosine as f32, sine as f32]);
    }

    fn proceed(&self) -> anyhow::Result<()> {
        Ok(())
    }
}

#[test]
fn a_near_tie_with_the_last_neighbour_is_listed_from_any_block() {
    let mut angles = vec![2.0; 5000];
    (0..10).for_each(|nth| angles[100 + nth] = 0.1 * (nth + 1) as f64);
    (angles[4000], angles[2500]) = (1.0 + 5e-6, 1.0 + 5e-5);
    let found = nearest(&Circle(angles), &[vec![1.0, 0.0]], 2).unwrap();
    assert_eq!(found[0][0], Vec::from_iter((100..110).chain([4000])));
}

#[test]
fn vectors_have_length_one_and_near_neighbours_far_above_chance() {
    let [all, asked] = vectors(&vector_scenario(&["corpus.embeddings={dimensions=384, topics=50}"]));
    assert!(all.iter().chain(&asked).all(|vector| vector.len() == 384 && (cosine(vector, vector) - 1.0).abs() < 1e-6));
    let mean = |of: fn(Vec<f64>) -> f64| {
        asked.iter().map(|query| of(all.iter().map(|vector| cosine(query, vector)).collect())).sum::<f64>() / 20.0
    };
    let nearest = mean(|scores| scores.into_iter().fold(0.0, f64::max));
    let any = mean(|scores| scores.iter().sum::<f64>() / scores.len() as f64);
    // For uniform noise these would be 0.18 and 0.
    assert!((0.55..0.8).contains(&nearest) && (0.05..0.2).contains(&any), "{nearest} {any}");
}

#[test]
fn the_vectors_and_their_neighbours_are_the_same_on_any_machine_and_any_number_of_threads() {
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let (numbers, tables) = pool.install(|| (vectors(&vector_scenario(&[])), Tables::of(&vector_scenario(&[]))));
        let mut digest = Sha256::new();
        numbers.iter().flatten().flatten().for_each(|number| digest.update(number.to_le_bytes()));
        tables
            .schedules
            .values()
            .flatten()
            .flat_map(|query| &query.must)
            .for_each(|at| digest.update(at.to_le_bytes()));
        assert_eq!(hex::encode(&digest.finalize()[..8]), "c2ba37644acc3390");
    }
}

#[test]
fn a_text_corpus_has_no_file_of_vectors() {
    assert!(Identity::corpus(&small(&[])).files.iter().all(|file| !file.contains("embedding")));
}
