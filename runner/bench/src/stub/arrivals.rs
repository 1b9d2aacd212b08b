//! When the requests of one tool reached the server.

use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};

/// In order.
pub(crate) struct Arrivals(pub(super) Vec<Instant>);

impl Arrivals {
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// The first one, by the clock that files have.
    pub(super) fn began(&self) -> Result<SystemTime> {
        Ok(SystemTime::now() - self.0.first().context("no request arrived")?.elapsed())
    }

    /// Requests a second, from the first to the last.
    pub(crate) fn rate(&self) -> Result<f64> {
        let [first, .., last] = self.0[..] else { anyhow::bail!("too few requests arrived") };
        Ok((self.count() - 1) as f64 / (last - first).as_secs_f64())
    }

    /// The p99 of how far requests lag behind an even `rate`. The server does not know when the tool
    /// started its clock, so the most punctual request after the `warmup` counts as on time.
    pub(crate) fn lateness_p99_ms(&self, rate: u32, warmup: usize) -> Result<f64> {
        ensure!(self.count() >= warmup + 100, "only {} requests arrived", self.count());
        let lag = |(nth, time): (usize, &Instant)| (*time - self.0[0]).as_secs_f64() - nth as f64 / f64::from(rate);
        let mut lags = Vec::from_iter(self.0.iter().enumerate().skip(warmup).map(lag));
        lags.sort_by(f64::total_cmp);
        Ok((lags[(lags.len() * 99).div_ceil(100) - 1] - lags[0]) * 1e3)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// 210 requests, 10 ms apart, of which some are 3 ms late.
    fn with_late(late: &[u64]) -> Arrivals {
        let start = Instant::now();
        let time = |nth| start + Duration::from_millis(10 * nth + if late.contains(&nth) { 3 } else { 0 });
        Arrivals((0..210).map(time).collect())
    }

    #[test]
    fn lateness_shows_once_more_than_a_hundredth_after_the_warmup_is_late() {
        let p99 = |late| with_late(late).lateness_p99_ms(100, 10).unwrap().round();
        assert_eq!([p99(&[0, 1, 2, 50, 60]), p99(&[50, 60, 70])], [0.0, 3.0]);
        assert!(with_late(&[]).lateness_p99_ms(100, 200).is_err());
    }

    #[test]
    fn the_rate_counts_the_gaps_between_requests() {
        assert!((with_late(&[50]).rate().unwrap() - 100.0).abs() < 1e-9);
    }
}
