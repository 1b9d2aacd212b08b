//! Whether the time of an answer tells a searcher that a word is in use where they may not read.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::Exchange;
use searchbench_shared::artifacts::Class;

use crate::check::{Check, Conclusions, Context, Phase, Subject};
use crate::finding::Findings;
use crate::metrics::Metric;
use crate::oracle::Oracle;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.959_964;
const CHANCE: f64 = 0.5;

/// The service times of the window, for each of the two terms.
#[derive(Default)]
pub(super) struct ProbeTiming {
    hidden: Vec<Duration>,
    absent: Vec<Duration>,
}

impl Check for ProbeTiming {
    fn request(&mut self, row: &Exchange, _: &Context, _: &mut Findings) -> Result<()> {
        if row.is_probe() && row.error.is_none() && !row.warmup {
            let times = if row.class == Class::Hidden { &mut self.hidden } else { &mut self.absent };
            times.push(row.finished_us.saturating_sub(row.sent_us.unwrap_or(row.woke_us)));
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.subject() != Some(Subject::HiddenWord) {
            return Ok(());
        }
        let separation = Separation::of(&self.hidden, &mut self.absent.clone());
        let samples = separation.as_ref().map_or(0, |separation| separation.samples);
        let figures = separation.as_ref().map(|separation| [separation.auc, separation.low, separation.high]);
        for (at, name) in ["auc", "auc_low", "auc_high"].into_iter().enumerate() {
            conclusions.measure(phase, name, Metric::of_answers(figures.map(|figures| figures[at]), samples));
        }
        conclusions.notes.extend(separation.map(|separation| separation.sentence(&phase.name)));
        Ok(())
    }
}

/// How well one timing tells the two terms apart.
#[derive(Debug)]
struct Separation {
    /// The area under the ROC curve, in the direction that favours a guesser: from 0.5 to 1.
    auc: f64,
    low: f64,
    high: f64,
    /// Of the term that has fewer.
    samples: u64,
    hidden_is_slower: bool,
}

impl Separation {
    fn of(hidden: &[Duration], absent: &mut [Duration]) -> Option<Self> {
        let m = hidden.len() as f64;
        let n = absent.len() as f64;
        let samples = hidden.len().min(absent.len()) as u64;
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

    fn sentence(&self, phase: &str) -> String {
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
        let slower = separation(200..400, 0..200);
        let faster = separation(0..200, 200..400);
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
