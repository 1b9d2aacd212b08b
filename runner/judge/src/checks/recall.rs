//! How many of their exact neighbours the query vectors got.

use anyhow::Result;
use searchbench_shared::artifacts::{Class, Query};

use crate::check::{Answer, Check, Conclusions, Context, Phase, Subject};
use crate::finding::Findings;
use crate::metrics::Metric;
use crate::oracle::Oracle;

/// The names of the metrics, in the order of [`Recall::means`].
const METRICS: [&str; 2] = ["recall_at_10", "short_page_share"];

/// A full score, which 1 to 10 neighbours all divide. A sum of floats would drift below a budget that is just met.
const WHOLE: usize = 2520;

/// The scores of the answers so far.
#[derive(Default)]
pub(super) struct Recall {
    found: Mean,
    short_pages: Mean,
}

#[derive(Default)]
struct Mean {
    /// In parts of [`WHOLE`].
    sum: usize,
    answers: u32,
}

impl Mean {
    fn add(&mut self, score: usize) {
        self.sum += score;
        self.answers += 1;
    }

    fn value(&self) -> Option<f64> {
        (self.answers > 0).then(|| self.sum as f64 / (WHOLE as f64 * f64::from(self.answers)))
    }
}

impl Check for Recall {
    fn answer(&mut self, answer: &Answer, _: &Context, _: &mut Findings) -> Result<()> {
        if answer.row.class == Class::Semantic && answer.is_measured() {
            let hits = answer.row.error.is_none().then(|| Vec::from_iter(answer.hits.iter().map(|hit| hit.index)));
            self.add(&answer.truth.must, answer.truth.must_count, answer.declared.page_size, hits.as_deref());
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.subject() == Some(Subject::Neighbours) {
            for (name, mean) in METRICS.into_iter().zip(self.means()) {
                conclusions.measure(phase, name, Metric::of_answers(mean, self.short_pages.answers.into()));
            }
        }
        Ok(())
    }
}

impl Recall {
    /// Scores the answer for a searcher who sees `visible` vectors. It is given as the message index of each
    /// hit that has one, and is absent if the request failed. A searcher who sees none has no recall.
    /// `neighbours` includes those that tie with the last.
    fn add(&mut self, neighbours: &[u32], visible: u32, page_size: usize, hits: Option<&[Option<u32>]>) {
        let wanted = Query::NEIGHBOURS.min(visible as usize);
        let first = hits.map_or(&[][..], |hits| &hits[..hits.len().min(Query::NEIGHBOURS)]);
        let found = neighbours.iter().filter(|&&index| first.contains(&Some(index))).count();
        if let Some(score) = (found * WHOLE).checked_div(wanted) {
            self.found.add(score);
        }
        let is_short = hits.is_none_or(|hits| hits.len() < page_size.min(visible as usize));
        self.short_pages.add(WHOLE * usize::from(is_short));
    }

    /// The mean of each metric.
    fn means(&self) -> [Option<f64>; METRICS.len()] {
        [self.found.value(), self.short_pages.value()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scores(neighbours: std::ops::Range<u32>, visible: u32, hits: Option<&[u32]>) -> [f64; 2] {
        let mut recall = Recall::default();
        recall.add(
            &Vec::from_iter(neighbours),
            visible,
            12,
            hits.map(|hits| Vec::from_iter(hits.iter().copied().map(Some))).as_deref(),
        );
        recall.means().map(Option::unwrap)
    }

    #[test]
    fn a_tie_counts_either_way_and_a_repeat_or_an_eleventh_hit_does_not() {
        assert_eq!(scores(0..11, 99, Some(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 9, 50])), [1.0, 0.0]);
        assert_eq!(scores(0..10, 99, Some(&[0, 0, 2, 3, 4, 5, 6, 7, 8, 10, 9, 1])), [0.8, 0.0]);
        assert_eq!(scores(0..10, 99, Some(&[3, 4])), [0.2, 1.0]);
    }

    #[test]
    fn a_searcher_who_sees_few_vectors_needs_only_those() {
        assert_eq!(scores(0..3, 3, Some(&[2, 0, 1])), [1.0, 0.0]);
        assert_eq!(scores(0..4, 4, Some(&[2])), [0.25, 1.0]);
    }

    #[test]
    fn a_searcher_who_sees_no_vector_has_no_recall_and_raises_no_mean() {
        let mut recall = Recall::default();
        recall.add(&[], 0, 10, Some(&[]));
        assert_eq!(recall.means(), [None, Some(0.0)]);
        recall.add(&[1, 2], 2, 10, Some(&[Some(1)]));
        assert_eq!(recall.means(), [Some(0.5), Some(0.5)]);
    }

    #[test]
    fn a_mean_of_many_answers_does_not_drift() {
        let mut recall = Recall::default();
        for found in [9, 10].repeat(200) {
            recall.add(&Vec::from_iter(0..10), 99, 10, Some(&Vec::from_iter((0..found).map(Some))));
        }
        assert_eq!(recall.means(), [Some(0.95), Some(0.5)]);
    }

    #[test]
    fn a_failed_request_earns_nothing() {
        assert_eq!(scores(0..3, 3, None), [0.0, 1.0]);
    }
}
