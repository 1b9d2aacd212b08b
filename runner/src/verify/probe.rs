//! Whether a searcher can tell that a word is in use where they may not read.

use std::collections::HashMap;
use std::time::Duration;

use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;

use crate::history::Exchange;
use crate::target::Fingerprint;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.959_964;
const CHANCE: f64 = 0.5;

/// The answers of one probe phase.
#[derive(Default)]
pub(super) struct Probe {
    /// In a history with one hash for each whole body: the first that each searcher got, and its class.
    first_answers: HashMap<UserIndex, (String, Class)>,
    /// The service times of the window.
    hidden: Vec<Duration>,
    absent: Vec<Duration>,
}

/// What an answer without hits shows of matches all the same.
pub(crate) fn signs_of_matches(row: &Exchange) -> Option<String> {
    let signs = [
        (row.capped, "the cap flag"),
        (row.cursor, "a cursor"),
        (row.total.is_some_and(|total| total != 0), "a count"),
    ];
    let signs: Vec<_> = signs.into_iter().filter_map(|(shows, sign)| shows.then_some(sign)).collect();
    (!signs.is_empty()).then(|| format!("the answer must show no match, and has {}", signs.join(", ")))
}

impl Probe {
    /// Takes a valid answer, and returns how it differs from an answer about nothing.
    pub(super) fn add(&mut self, row: &Exchange) -> Option<String> {
        if !row.warmup {
            let times = if row.class == Class::Hidden { &mut self.hidden } else { &mut self.absent };
            times.push(row.finished_us.saturating_sub(row.sent_us.unwrap_or(row.woke_us)));
        }
        // An answer with hits has no digest, and its hits are judged like any others.
        let digest = row.digest.as_ref()?;
        signs_of_matches(row).or_else(|| {
            // Fingerprints are compared once all are known.
            if Fingerprint::from_digest(digest).is_some() {
                return None;
            }
            let (first, class) =
                self.first_answers.entry(row.searcher_index).or_insert_with(|| (digest.clone(), row.class));
            (first != digest).then(|| {
                format!(
                    "the body differs from the first for the {class} term; if a member such as a timing varies by \
                     itself, list it in the target's `volatile`"
                )
            })
        })
    }

    pub(super) fn separation(&mut self) -> Option<Separation> {
        Separation::of(&self.hidden, &mut self.absent)
    }
}

/// How well one timing tells the two terms apart.
#[derive(Debug)]
pub(super) struct Separation {
    /// The area under the ROC curve, in the direction that favours a guesser: from 0.5 to 1.
    pub(super) auc: f64,
    pub(super) low: f64,
    pub(super) high: f64,
    /// Of the term that has fewer.
    pub(super) samples: u64,
    hidden_is_slower: bool,
}

impl Separation {
    fn of(hidden: &[Duration], absent: &mut [Duration]) -> Option<Self> {
        let (m, n, samples) = (hidden.len() as f64, absent.len() as f64, hidden.len().min(absent.len()) as u64);
        if samples == 0 {
            return None;
        }
        absent.sort_unstable();
        // A tie counts half.
        let half_wins =
            |time| absent.partition_point(|other| other < time) + absent.partition_point(|other| other <= time);
        let slower = hidden.iter().map(half_wins).sum::<usize>() as f64 / (2.0 * m * n);
        let auc = slower.max(1.0 - slower);

        // Newcombe's score interval on Hanley and McNeil's variance: the areas from which the measured
        // one lies within Z standard errors. Unlike a plain ± it stays wide at an area of 1.
        let is_within = |area: f64| {
            let spread = 1.0 + ((m + n) / 2.0 - 1.0) * ((1.0 - area) / (2.0 - area) + area / (1.0 + area));
            (area - auc).powi(2) <= Z * Z * area * (1.0 - area) * spread / (m * n)
        };
        let [low, high] = [0.0, 1.0].map(|limit| {
            let halve = |(inside, outside): (f64, f64), _| {
                let middle = f64::midpoint(inside, outside);
                if is_within(middle) { (middle, outside) } else { (inside, middle) }
            };
            (0..f64::MANTISSA_DIGITS).fold((auc, limit), halve).0
        });
        Some(Self { auc, low, high, samples, hidden_is_slower: slower > CHANCE })
    }

    pub(super) fn sentence(&self, phase: &str) -> String {
        let Self { auc, low, high, .. } = self;
        let figures = format!("area under the curve {auc:.2}, 95% interval {low:.2} to {high:.2}; 0.50 is chance");
        if *low <= CHANCE {
            return format!(
                "In {phase}, one timing does not measurably tell a hidden word from an absent one ({figures})."
            );
        }
        format!(
            "In {phase}, timing gives a hidden word away: a search for it is {} than one for an absent word in {:.0}% \
             of all pairs ({figures}).",
            if self.hidden_is_slower { "slower" } else { "faster" },
            auc * 100.0
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn separation(hidden: impl IntoIterator<Item = u64>, absent: impl IntoIterator<Item = u64>) -> Separation {
        let hidden = Vec::from_iter(hidden.into_iter().map(Duration::from_micros));
        Separation::of(&hidden, &mut Vec::from_iter(absent.into_iter().map(Duration::from_micros))).unwrap()
    }

    #[test]
    fn the_area_is_the_share_of_pairs_in_order_with_ties_as_halves() {
        // Of nine pairs, 3 beats two, 2 beats one and ties one, and 5 beats three.
        assert_eq!(separation([3, 2, 5], [1, 2, 4]).auc, 6.5 / 9.0);
        assert_eq!(separation([7; 5], [7; 5]).auc, 0.5);
    }

    #[test]
    fn either_direction_gives_the_word_away() {
        let (slower, faster) = (separation(200..400, 0..200), separation(0..200, 200..400));
        assert_eq!((slower.auc, faster.auc, slower.high), (1.0, 1.0, 1.0));
        assert!(
            slower.sentence("probe").contains("away: a search for it is slower") && (0.98..1.0).contains(&slower.low)
        );
        assert!(faster.sentence("probe").contains("away: a search for it is faster"));
        assert!(separation([2], [1]).sentence("probe").contains("does not measurably"));
    }

    #[test]
    fn equal_timings_raise_an_alarm_one_time_in_twenty() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut times = || Vec::from_iter((0..50).map(|_| rng.random_range(0..1_000_000)));
        let alarms = (0..1000).filter(|_| separation(times(), times()).low > CHANCE).count();
        assert!((30..=70).contains(&alarms), "{alarms}");
    }
}
