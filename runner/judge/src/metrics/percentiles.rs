//! Exact percentiles of many series of times, in two scans and without holding the times.
//!
//! The first scan counts the times of each series in buckets about a thousandth wide, which tells the bucket of each
//! percentile. The second counts the single values in those buckets.

use std::collections::BTreeMap;

use anyhow::Result;

use super::metric::Metric;
use super::samples::{Sample, Samples};
use super::series::samples_needed;

/// The percentiles that metrics have. 100 is the maximum.
const PERCENTS: [usize; 4] = [50, 95, 99, 100];
/// The leading bits of a time that decide its bucket.
const BUCKET_BITS: u32 = 10;

fn bucket_of(micros: u64) -> usize {
    let shift = (u64::BITS - micros.leading_zeros()).saturating_sub(BUCKET_BITS);
    ((shift as usize) << (BUCKET_BITS - 1)) + (micros >> shift) as usize
}

/// One series of times while it is being scanned.
#[derive(Clone, Default)]
pub(super) struct Tally {
    buckets: Vec<u64>,
    /// Known after the first scan. Per percentile: its bucket, and its rank in there from 1.
    wanted: Option<[(usize, u64); PERCENTS.len()]>,
    /// How often each time in those buckets occurs.
    values: BTreeMap<u64, u64>,
}

impl Tally {
    pub(super) fn add(&mut self, micros: u64) {
        let bucket = bucket_of(micros);
        match &self.wanted {
            None => {
                if self.buckets.len() <= bucket {
                    self.buckets.resize(bucket + 1, 0);
                }
                self.buckets[bucket] += 1;
            }
            Some(wanted) if wanted.iter().any(|(own, _)| *own == bucket) => {
                *self.values.entry(micros).or_default() += 1
            }
            Some(_) => {}
        }
    }

    fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    fn find_buckets(&mut self) {
        let place = |percent: usize| {
            let rank = (self.count() * percent as u64).div_ceil(100);
            at_rank(self.buckets.iter().copied().enumerate(), rank).unwrap_or_default()
        };
        self.wanted = Some(PERCENTS.map(place));
    }

    fn times(&self, min_tail_samples: u32) -> Times {
        let value = |(bucket, rank): (usize, u64)| {
            let inside = self.values.iter().filter(|(micros, _)| bucket_of(**micros) == bucket);
            at_rank(inside.map(|(micros, count)| (*micros, *count)), rank).map(|(micros, _)| micros)
        };
        Times { count: self.count(), micros: self.wanted.unwrap_or_default().map(value), min_tail_samples }
    }
}

/// Of rising values, each with its count: the one that has `rank`, and the rank among its equals.
fn at_rank<T>(counted: impl Iterator<Item = (T, u64)>, mut rank: u64) -> Option<(T, u64)> {
    for (value, count) in counted {
        if rank <= count {
            return Some((value, rank));
        }
        rank -= count;
    }
    None
}

/// The percentiles of `series` series. `sort` adds the times of one sample to those series that it belongs to.
pub(super) fn select(
    samples: &Samples,
    series: usize,
    min_tail_samples: u32,
    sort: impl Fn(&Sample, &mut [Tally]),
) -> Result<Vec<Times>> {
    let mut tallies = vec![Tally::default(); series];
    samples.scan(|sample| sort(sample, &mut tallies))?;
    tallies.iter_mut().for_each(Tally::find_buckets);
    samples.scan(|sample| sort(sample, &mut tallies))?;
    Ok(tallies.iter().map(|tally| tally.times(min_tail_samples)).collect())
}

/// The percentiles of one series.
pub(super) struct Times {
    count: u64,
    micros: [Option<u64>; PERCENTS.len()],
    min_tail_samples: u32,
}

impl Times {
    pub(super) fn count(&self) -> Metric {
        Metric { value: Some(self.count as f64), samples: Some(self.count), needs: 0 }
    }

    /// Some other figure of these requests.
    pub(super) fn figure(&self, value: f64) -> Metric {
        Metric::of_answers((self.count > 0).then_some(value), self.count)
    }

    /// The exact percentile by nearest rank, in milliseconds.
    pub(super) fn percentile(&self, percent: usize) -> Metric {
        let at = PERCENTS.iter().position(|known| *known == percent).expect("metrics have this percentile");
        let value = self.micros[at].map(|micros| micros as f64 / 1000.0);
        Metric { value, needs: samples_needed(percent, self.min_tail_samples), ..self.count() }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::{RngExt, SeedableRng};
    use searchbench_history::Exchange;

    use super::*;
    use crate::metrics::series::quantile;
    use crate::written::answered;

    #[test]
    fn percentiles_equal_those_of_a_sorted_list_in_memory_and_from_disk() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut row: Exchange = answered(0);
        for (count, bits) in [(0, 1), (1, 1), (2, 31), (101, 4), (1000, 12), (5000, 32), (150_000, 22)] {
            let mut times =
                Vec::from_iter((0..count).map(|_| rng.random_range(0..1u64 << bits) >> rng.random_range(0..8)));
            let mut samples = Samples::default();
            for micros in &times {
                row.finished_us = Duration::from_micros(*micros);
                samples.push(Sample::of(&row));
            }
            let selected = select(&samples, 1, 1, |sample, tallies| tallies[0].add(sample.service.into())).unwrap();
            times.sort_unstable();
            assert_eq!(selected[0].count, count);
            assert_eq!(selected[0].micros, PERCENTS.map(|percent| quantile(&times, percent, 100)), "{count} times");
        }
    }
}
