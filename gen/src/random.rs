//! Random choices that come out the same on every machine.

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::weighted::WeightedAliasIndex;
use rand_pcg::Pcg64Mcg;
use sha2::{Digest, Sha256};

/// A family of generators, one per index, so that any row can be drawn alone.
#[derive(Clone, Copy, Debug)]
pub struct Stream(u64);

impl Stream {
    /// The stream that `seed` gives to one purpose.
    pub fn new(seed: u64, purpose: &str) -> Self {
        let digest = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).finalize();
        Self(u64::from_le_bytes(std::array::from_fn(|at| digest[at])))
    }

    /// The generator of one index.
    pub fn at(self, index: u32) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(self.0.wrapping_add(index.into()))
    }
}

/// A choice by weight, in constant time.
pub(crate) type Weighted = WeightedAliasIndex<u64>;

/// The choice among `shares` that add up to 1. They are rounded to integers, whose arithmetic is
/// the same everywhere.
pub(crate) fn weighted(shares: impl IntoIterator<Item = f64>) -> Weighted {
    const WHOLE: f64 = (1u64 << 40) as f64;
    let weights = shares.into_iter().map(|share| (share * WHOLE).round() as u64).collect();
    Weighted::new(weights).expect("the shares add up to 1")
}

/// The shares of `count` ranks by Zipf's law. `libm` gives the same bits on every platform.
pub(crate) fn zipf(count: usize, exponent: f64) -> Vec<f64> {
    let weights: Vec<_> = (1..=count).map(|rank| libm::pow(rank as f64, -exponent)).collect();
    let sum: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / sum).collect()
}

/// One of `items`, all equally likely.
pub(crate) fn pick<'a, T>(rng: &mut impl Rng, items: &'a [T]) -> &'a T {
    &items[rng.random_range(0..items.len() as u32) as usize]
}
