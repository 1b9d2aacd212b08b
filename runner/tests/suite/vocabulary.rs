//! The vocabulary, asked of PostgreSQL's own stemmers.

use searchbench_shared::artifacts::{Artifacts, VOCABULARY, Word, WordKind};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::truth::{ABSENT_TERM, PROBE_TERM, endings};

use crate::rig::{Postgres, Sandbox};

#[test]
fn no_two_families_share_an_index_term() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    // The vocabulary depends on the seed, not on the number of messages: this is that of `search`.
    sandbox.run("gen smoke", &[]).expect(0, "");
    let artifacts = Artifacts::of(&sandbox.path("artifacts"), &Scenario::open("smoke", &[]).unwrap().0).unwrap();
    let words: Vec<Word> = artifacts.corpus.read(VOCABULARY).unwrap();
    assert_eq!(words.len(), 2 * (40 + 50_000));
    // Function words may meet each other, so together they count as one family.
    let families = words.iter().map(|Word { word, language, kind, .. }| match kind {
        WordKind::Function => format!("('function', '{word}')"),
        _ => format!(
            "('{word}', '{}')",
            Vec::from_iter(endings(*language).iter().map(|ending| format!("{word}{ending}"))).join(" ")
        ),
    });
    let terms = [PROBE_TERM, ABSENT_TERM].map(|term| format!("('{term}', '{term}')"));
    let rows = Vec::from_iter(families.chain(terms)).join(",");
    postgres.sql(&format!("CREATE UNLOGGED TABLE families (family, forms) AS VALUES {rows}; SET work_mem = '256MB'"));
    let shared_terms = "
        SELECT term FROM families, unnest(tsvector_to_array(
            to_tsvector('german', forms) || to_tsvector('english', forms) || to_tsvector('simple', forms))) AS term
        GROUP BY term HAVING min(family COLLATE \"C\") <> max(family COLLATE \"C\") ORDER BY term";
    // Two families that differ in an umlaut alone show that the query can find a clash.
    postgres.sql("INSERT INTO families VALUES ('xüf', 'xüf'), ('xuf', 'xuf')");
    assert_eq!(postgres.sql(shared_terms), ["xuf"]);
}
