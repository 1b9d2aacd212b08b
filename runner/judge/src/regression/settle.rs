//! Settles an unclear comparison by the majority of several measurements.

use super::change::Outcome;

/// The outcome that more than half of the measurements have. Without one, it stays unclear.
pub(super) fn majority(outcomes: &[Outcome]) -> Outcome {
    let has_majority = |outcome: &Outcome| 2 * count(outcomes, *outcome) > outcomes.len();
    [Outcome::Within, Outcome::Regressed].into_iter().find(has_majority).unwrap_or(Outcome::Unclear)
}

/// Whether further measurements, up to `most` in all, could still give a majority.
pub(super) fn is_worth_repeating(outcomes: &[Outcome], most: usize) -> bool {
    let left = most.saturating_sub(outcomes.len());
    let leading = count(outcomes, Outcome::Within).max(count(outcomes, Outcome::Regressed));
    left > 0 && majority(outcomes) == Outcome::Unclear && 2 * (leading + left) > most
}

fn count(outcomes: &[Outcome], wanted: Outcome) -> usize {
    outcomes.iter().filter(|outcome| **outcome == wanted).count()
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Regressed, Unclear, Within};
    use super::*;

    #[test]
    fn measuring_goes_on_until_there_is_a_majority_or_none_can_come() {
        for (outcomes, settled, goes_on) in [
            (&[Unclear][..], Unclear, true),
            (&[Unclear, Within], Unclear, true),
            (&[Unclear, Within, Within], Within, false),
            (&[Unclear, Regressed, Regressed], Regressed, false),
            (&[Unclear, Within, Regressed], Unclear, true),
            (&[Unclear, Unclear, Unclear], Unclear, false),
            (&[Unclear, Unclear, Within, Within], Unclear, true),
            (&[Unclear, Unclear, Within, Within, Regressed], Unclear, false),
        ] {
            assert_eq!((majority(outcomes), is_worth_repeating(outcomes, 5)), (settled, goes_on), "{outcomes:?}");
        }
        assert!(!is_worth_repeating(&[Unclear], 1) && !is_worth_repeating(&[Unclear], 2));
    }
}
