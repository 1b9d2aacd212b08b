//! The rate of a mixed phase over time, and when that makes each request due.

use std::ops::Range;
use std::time::Duration;

use super::mix::Stage;

/// A stage with its place in the phase.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Leg {
    /// The name of a stage that the scenario has.
    pub name: Option<String>,
    /// The requests that are due in it.
    pub requests: Range<u32>,
    /// Seconds from the start of the phase.
    pub start_s: f64,
    /// Its length.
    pub seconds: f64,
    /// The rate at its start, and at its end.
    pub rates: [f64; 2],
}

impl Leg {
    /// Its mean rate.
    pub fn rate(&self) -> f64 {
        f64::midpoint(self.rates[0], self.rates[1])
    }

    /// When `share` of its requests have been due, from the start of the phase.
    pub fn time_at(&self, share: f64) -> Duration {
        // The rate is linear in time, so the count is quadratic. This form of its root also holds for
        // a steady rate, and a square root is the same on every machine.
        let [from, to] = self.rates;
        let divisor = from + (from * from + share * (to * to - from * from)).sqrt();
        let elapsed = if divisor > 0.0 { self.seconds * share * (from + to) / divisor } else { 0.0 };
        Duration::from_micros(((self.start_s + elapsed) * 1e6).round() as u64)
    }
}

/// The warm-up of a mixed phase, then its stages.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Course(Vec<Leg>);

impl Course {
    /// Without stages, the window is one stretch at `rate`. The warm-up has the window's first rate.
    pub(super) fn new(stages: &[Stage], rate: f64, warmup_s: f64, window_s: f64) -> Self {
        let named = stages.iter().map(|stage| {
            (Some(stage.name.clone()), stage.seconds, [stage.from_rate.unwrap_or(stage.rate), stage.rate])
        });
        let window: Vec<_> = named.chain(stages.is_empty().then_some((None, window_s, [rate; 2]))).collect();
        let (warmup, mut start_s, mut first) = ((None, warmup_s, [window[0].2[0]; 2]), 0.0, 0u32);
        let legs = [warmup].into_iter().chain(window).map(|(name, seconds, rates)| {
            let mut leg = Leg { name, requests: first..first, start_s, seconds, rates };
            (start_s, first) = (start_s + seconds, first.saturating_add((leg.rate() * seconds).round() as u32));
            leg.requests.end = first;
            leg
        });
        Self(legs.collect())
    }

    /// All legs, the warm-up first.
    pub fn legs(&self) -> &[Leg] {
        &self.0
    }

    /// The stages that the scenario names.
    pub fn stages(&self) -> impl Iterator<Item = (&str, &Leg)> {
        self.0.iter().filter_map(|leg| Some((leg.name.as_deref()?, leg)))
    }

    /// The position of the leg in which a request is due.
    pub fn leg_of(&self, request: u32) -> usize {
        self.0.partition_point(|leg| leg.requests.end <= request).min(self.0.len() - 1)
    }

    /// The seconds from the start of the phase at which the window starts and ends.
    pub fn window_s(&self) -> Range<f64> {
        self.0[0].seconds..self.0.iter().map(|leg| leg.seconds).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_second_of_a_ramp_has_the_requests_of_its_rate() {
        let stage = |name: &str, from_rate, rate| Stage { name: name.into(), seconds: 4.0, rate, from_rate };
        let stages = [stage("up", Some(0.0), 80.0), stage("hold", None, 80.0), stage("down", Some(80.0), 0.0)];
        let (course, mut per_second) = (Course::new(&stages, 1.0, 0.0, 1.0), [0; 12]);
        for request in 0..course.legs()[3].requests.end {
            let leg = &course.legs()[course.leg_of(request)];
            let share = (f64::from(request - leg.requests.start) + 0.5) / leg.requests.len() as f64;
            per_second[leg.time_at(share).as_secs() as usize] += 1;
        }
        assert_eq!(per_second, [10, 30, 50, 70, 80, 80, 80, 80, 70, 50, 30, 10]);
    }
}
