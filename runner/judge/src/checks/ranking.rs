//! How well the answers to the gold queries are ranked.

use std::collections::HashMap;

use anyhow::Result;
use searchbench_shared::artifacts::{GOLD, Gold, GoldKind};

use crate::check::{Answer, Check, Conclusions, Context, Phase, Subject};
use crate::finding::Findings;
use crate::metrics::Metric;
use crate::oracle::Oracle;

/// The names of the metrics, in the order of [`Ranking::scores`].
const METRICS: [&str; 6] =
    ["precision_at_5", "recall_at_10", "mrr", "ndcg_at_10", "best_grade_share", "inflection_share"];

/// The planted messages by query, and the scores of the answers so far.
#[derive(Default)]
pub(super) struct Ranking {
    gold: HashMap<u32, Vec<Gold>>,
    sums: [f64; METRICS.len()],
    queries: u64,
}

impl Check for Ranking {
    fn answer(&mut self, answer: &Answer, context: &Context, _: &mut Findings) -> Result<()> {
        if context.phase.subject() != Some(Subject::GradedMatches) || !answer.is_measured() {
            return Ok(());
        }
        if self.queries == 0 {
            for planted in context.oracle.artifacts.corpus.read::<Gold>(GOLD)? {
                self.gold.entry(planted.query_index).or_default().push(planted);
            }
        }
        // The hits beside an error earn nothing.
        let hits = Vec::from_iter(answer.hits.iter().filter(|_| !answer.row.is_error()).map(|hit| hit.index));
        let scores = Self::scores(self.gold.get(&answer.row.query_index).map_or(&[], Vec::as_slice), &hits);
        self.sums.iter_mut().zip(scores).for_each(|(sum, score)| *sum += score);
        self.queries += 1;
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.subject() == Some(Subject::GradedMatches) {
            for (name, sum) in METRICS.into_iter().zip(self.sums) {
                let mean = (self.queries > 0).then(|| sum / self.queries as f64);
                conclusions.measure(phase, name, Metric::of_answers(mean, self.queries));
            }
        }
        Ok(())
    }
}

impl Ranking {
    /// Scores one answer, given as the message index of each hit that has one.
    ///
    /// The formulas are trec_eval's: a grade of 1 or more is relevant, and the gain is the grade.
    /// Sensible rankers disagree on where another inflection belongs, so those are counted apart
    /// and take no rank.
    fn scores(gold: &[Gold], hits: &[Option<u32>]) -> [f64; METRICS.len()] {
        let mut grades = Vec::new();
        let mut inflected = 0;
        for (at, hit) in hits.iter().enumerate() {
            let planted = gold.iter().find(|row| Some(row.message_index.0) == *hit && !hits[..at].contains(hit));
            match planted {
                Some(Gold { kind: GoldKind::Inflected, .. }) => inflected += 1,
                _ => grades.push(planted.and_then(|row| row.grade).unwrap_or(0)),
            }
        }
        let mut ideal: Vec<_> = gold.iter().filter_map(|row| row.grade).collect();
        ideal.sort_by(|a, b| b.cmp(a));
        let relevant = |grades: &[u32], depth| grades.iter().take(depth).filter(|grade| **grade > 0).count() as f64;
        let gain = |grades: &[u32]| -> f64 {
            grades.iter().take(10).zip(2..).map(|(grade, place)| f64::from(*grade) / f64::from(place).log2()).sum()
        };
        [
            relevant(&grades, 5) / 5.0,
            relevant(&grades, 10) / relevant(&ideal, ideal.len()),
            grades.iter().position(|grade| *grade > 0).map_or(0.0, |at| 1.0 / (at + 1) as f64),
            gain(&grades) / gain(&ideal),
            f64::from(grades.first() == Some(&Gold::BEST_GRADE)),
            f64::from(inflected) / gold.iter().filter(|row| row.kind == GoldKind::Inflected).count() as f64,
        ]
    }
}

#[cfg(test)]
mod tests {
    use searchbench_shared::index::MessageIndex;

    use super::*;

    /// Messages 0 to 3 have their index as their grade, 4 and 5 are inflected, and 6 is a decoy.
    fn scores(hits: &[u32]) -> [f64; METRICS.len()] {
        let planted = |index| {
            let kind = [GoldKind::Graded, GoldKind::Graded, GoldKind::Inflected, GoldKind::Decoy][index as usize / 2];
            Gold { query_index: 0, message_index: MessageIndex(index), kind, grade: (index < 4).then_some(index) }
        };
        let scores =
            Ranking::scores(&Vec::from_iter((0..7).map(planted)), &Vec::from_iter(hits.iter().copied().map(Some)));
        scores.map(|score| (score * 1e4).round() / 1e4)
    }

    #[test]
    fn the_ideal_order_scores_in_full_wherever_the_inflections_stand() {
        assert_eq!(scores(&[4, 3, 2, 5, 1, 0]), [0.6, 1.0, 1.0, 1.0, 1.0, 1.0]);
    }

    #[test]
    fn a_worked_example() {
        // Grades 0, 1, 3: a gain of 1 / log2(3) + 3 / 2 = 2.1309, of an ideal 3 + 2 / log2(3) + 1 / 2 = 4.7619.
        assert_eq!(scores(&[0, 1, 4, 3]), [0.4, 0.6667, 0.5, 0.4475, 0.0, 0.5]);
    }

    #[test]
    fn repeats_decoys_and_late_hits_earn_nothing() {
        assert_eq!(scores(&[3, 3, 6]), [0.2, 0.3333, 1.0, 0.63, 1.0, 0.0]);
        assert_eq!(scores(&[10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 3]), [0.0, 0.0, 0.0909, 0.0, 0.0, 0.0]);
        assert_eq!(scores(&[]), [0.0; 6]);
    }
}
