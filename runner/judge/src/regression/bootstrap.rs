//! How far a percentile's change could be chance: a paired block bootstrap.
//!
//! The window is cut into √n stretches of √n requests. Each round draws as many stretches again, with
//! replacement, and one of the baselines, and takes the percentile of both runs over the same
//! requests. So an expensive query weighs on both sides alike, a stall counts as one event however
//! many requests it held up, and the spread between baselines widens the interval.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::metrics::quantile;

const ROUNDS: usize = 1000;
/// The interval leaves out one round in this many at each end, and so covers 95%.
const TAIL: usize = 40;

/// The latencies that several runs have for the same requests.
pub(super) struct Pairs {
    /// The requests' positions, rising, and below `window`.
    pub(super) positions: Vec<usize>,
    pub(super) window: usize,
    /// Microseconds, one for each position.
    pub(super) now: Vec<u32>,
    pub(super) baselines: Vec<Vec<u32>>,
}

/// The ends of a change's interval.
pub(super) struct Interval {
    /// As a share of the baseline.
    pub(super) share: [f64; 2],
    pub(super) milliseconds: [f64; 2],
}

impl Pairs {
    /// There is none without a pair.
    pub(super) fn interval(&self, percent: usize, seed: u64) -> Option<Interval> {
        let stretches = self.window.isqrt();
        let stretch_of = Vec::from_iter(self.positions.iter().map(|at| at * stretches / self.window));
        let mut sizes = vec![0; stretches];
        stretch_of.iter().for_each(|&stretch| sizes[stretch] += 1);
        let falling = |micros: &Vec<u32>| {
            let mut run = Vec::from_iter(micros.iter().copied().zip(stretch_of.iter().copied()));
            run.sort_unstable_by(|a, b| b.cmp(a));
            run
        };
        let now = falling(&self.now);
        let baselines = Vec::from_iter(self.baselines.iter().map(falling));

        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let round = |nth: usize| {
            let mut drawn = vec![0; stretches];
            (0..stretches).for_each(|_| drawn[random.random_range(0..stretches as u32) as usize] += 1);
            let samples: usize = drawn.iter().zip(&sizes).map(|(times, size)| times * size).sum();
            let beyond = samples - (samples * percent).div_ceil(100);
            let percentile = |run: &[(u32, usize)]| {
                let mut passed = 0;
                let found = run.iter().find(|(_, stretch)| {
                    passed += drawn[*stretch];
                    passed > beyond
                });
                found.map(|(micros, _)| f64::from(*micros).max(1.0))
            };
            let now = percentile(&now)?;
            let before = percentile(&baselines[nth % baselines.len()])?;
            Some((now / before - 1.0, (now - before) / 1000.0))
        };
        let (shares, milliseconds) = (0..ROUNDS).filter_map(round).unzip();
        Some(Interval { share: ends(shares)?, milliseconds: ends(milliseconds)? })
    }
}

fn ends(mut rounds: Vec<f64>) -> Option<[f64; 2]> {
    rounds.sort_unstable_by(f64::total_cmp);
    Some([quantile(&rounds, 1, TAIL)?, quantile(&rounds, TAIL - 1, TAIL)?])
}
