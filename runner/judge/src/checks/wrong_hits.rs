//! Every hit is one that its searcher may read, is live, matches its query, and comes once.

use anyhow::Result;
use searchbench_history::{Declared, Exchange, Matching, Occasion, Seen};
use searchbench_shared::rights::Explanation;

use crate::check::{Answer, Check, Conclusions, Context, Phase};
use crate::finding::{Example, Findings, Kind, some_hits};
use crate::oracle::{Hit, Oracle, Standing};
use crate::schedule::Truth;

/// Each way in which a hit can be wrong, with its words.
const WRONG: [(Kind, &str); 5] = [
    (Kind::Leak, "in a space that the searcher may not read"),
    (Kind::DeletedHit, "deleted"),
    (Kind::UnknownHit, "not in the corpus"),
    (Kind::FalseHit, "not a match"),
    (Kind::DuplicateHit, "returned before"),
];
/// The hits that may wait until all written messages are known. A server with more has failed either way.
const MAX_WAITING_HITS: usize = 100_000;

#[derive(Default)]
pub(super) struct WrongHits {
    /// Answers with an id that the corpus lacks. It may be that of a message whose write is yet to be read.
    waiting: Vec<Waiting>,
    waiting_hits: usize,
}

struct Waiting {
    row: Exchange,
    ids: Vec<String>,
    hits: Vec<Hit>,
    declared: Declared,
}

impl Check for WrongHits {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        let has_unknown = answer.hits.iter().any(|hit| hit.standing == Standing::Unknown);
        if has_unknown && context.oracle.expects_writes && self.waiting_hits < MAX_WAITING_HITS {
            let Answer { row, ids, hits, declared, .. } = *answer;
            self.waiting.push(Waiting { row: row.clone(), ids: ids.into(), hits: hits.into(), declared });
            self.waiting_hits += ids.len();
        } else {
            report(answer, context.oracle, findings)?;
        }
        Ok(())
    }

    /// Any search is held to the rights. Other checks know which message a scratch user's search should find.
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        // The checks of the lab know which rights hold for its searches.
        if search.occasion.is_held_to_the_lab() {
            return Ok(());
        }
        let row = &search.request;
        let hits = context.oracle.hits_of_unscheduled(row)?;
        for (kind, detail) in wrong(&row.hits, &hits, 0, Matching::Loose) {
            match (&search.occasion, kind) {
                (Occasion::Load { .. }, Kind::Leak) => {
                    let user = context.oracle.name(row.searcher_index);
                    let detail = format!("the first search, for `{}` as {user}, has {detail}", row.query);
                    findings.failed(kind, &row.phase, detail);
                }
                (Occasion::Trial, _) | (_, Kind::Leak) => {
                    let why = explanation(kind, row, &row.hits, &hits, context.oracle, findings)?;
                    findings.add(kind, &row.phase, Example { request: Some(context.asked(row)), detail, why });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn conclude(&self, _: &Phase, oracle: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let Some(oracle) = oracle else { return Ok(()) };
        for Waiting { row, ids, hits, declared } in &self.waiting {
            let mut hits = hits.clone();
            oracle.recognise_written(row.searcher_index, ids, &mut hits);
            let answer = Answer { row, ids, hits: &hits, truth: &Truth::default(), declared: *declared };
            report(&answer, oracle, &mut conclusions.findings)?;
        }
        Ok(())
    }
}

fn report(answer: &Answer, oracle: &Oracle, findings: &mut Findings) -> Result<()> {
    let Answer { row, ids, hits, declared, .. } = *answer;
    let earlier = answer.earlier();
    for (kind, detail) in wrong(ids, hits, earlier, declared.matching) {
        let why = explanation(kind, row, &ids[earlier..], &hits[earlier..], oracle, findings)?;
        findings.add(kind, &row.phase, Example { why, ..answer.example(detail, oracle) });
    }
    Ok(())
}

/// For a leak that is kept as an example: why its first hidden hit is one.
fn explanation(
    kind: Kind,
    row: &Exchange,
    ids: &[String],
    hits: &[Hit],
    oracle: &Oracle,
    findings: &Findings,
) -> Result<Option<Explanation>> {
    let hidden = hits.iter().position(|hit| hit.standing == Standing::Hidden);
    match hidden.filter(|_| kind == Kind::Leak && findings.has_room(kind, &row.phase)) {
        Some(at) => oracle.explain(row.searcher_index, &ids[at]),
        None => Ok(None),
    }
}

/// What is wrong with the hits after the `earlier` ones, each kind once.
pub(super) fn wrong(ids: &[String], hits: &[Hit], earlier: usize, matching: Matching) -> Vec<(Kind, String)> {
    let kind_of = |at: usize| match hits[at].standing {
        Standing::Unknown => Some(Kind::UnknownHit),
        Standing::Hidden => Some(Kind::Leak),
        Standing::Deleted => Some(Kind::DeletedHit),
        _ if hits[at].is_repeat => Some(Kind::DuplicateHit),
        standing => standing.is_false(matching).then_some(Kind::FalseHit),
    };
    let wrong = Vec::from_iter((earlier..ids.len()).filter_map(|at| Some((kind_of(at)?, ids[at].as_str()))));
    if wrong.is_empty() {
        return vec![];
    }
    let describe = |(kind, what)| {
        let of_kind = Vec::from_iter(wrong.iter().filter(|(of, _)| *of == kind).map(|(_, id)| *id));
        Some((kind, some_hits(&of_kind, ids.len() - earlier, what)?))
    };
    WRONG.into_iter().filter_map(describe).collect()
}
