//! A stretch of time before some message, in the terms of the index's `periods`.

use uuid::Uuid;

/// The hexadecimal digits of an id that name its tick, the shortest period: about 17 minutes.
const TICK_DIGITS: u32 = 7;
/// Those that name the longest period.
const FEWEST_DIGITS: u32 = 4;
const BITS_BELOW_TICK: u32 = u128::BITS - 4 * TICK_DIGITS;
/// A window is rounded up to whole periods. With at least this many, it grows by a quarter at most.
const FEWEST_PERIODS: u64 = 4;
/// About nine years. The index would be slow to look up the periods of a longer window.
const MOST_TICKS: u64 = 64 << (4 * (TICK_DIGITS - FEWEST_DIGITS));

/// The tick in which an id was made.
pub fn tick(id: Uuid) -> u64 {
    (id.as_u128() >> BITS_BELOW_TICK) as u64
}

/// The messages from one id back to some tick.
#[derive(Debug, PartialEq)]
pub struct Window {
    /// Its newest message.
    pub newest: Uuid,
    /// Its length.
    pub ticks: u64,
    /// The periods that cover it. `None` if it reaches back to the oldest message.
    pub periods: Option<Vec<String>>,
}

impl Window {
    /// At least `ticks` ticks that end with `newest`, or all of them since `oldest`.
    pub fn new(oldest: Uuid, newest: Uuid, ticks: u64) -> Self {
        let whole = Self { newest, ticks: tick(newest) - tick(oldest) + 1, periods: None };
        if ticks >= whole.ticks || ticks > MOST_TICKS {
            return whole;
        }
        let digits = (FEWEST_DIGITS..TICK_DIGITS)
            .find(|digits| ticks >> (4 * (TICK_DIGITS - digits)) >= FEWEST_PERIODS)
            .unwrap_or(TICK_DIGITS);
        let shift = 4 * (TICK_DIGITS - digits);
        let first = (tick(newest) + 1 - ticks.max(1)) >> shift;
        if first << shift <= tick(oldest) {
            return whole;
        }
        let periods =
            (first..=tick(newest) >> shift).map(|period| format!("{period:0width$x}", width = digits as usize));
        Self { newest, ticks: tick(newest) + 1 - (first << shift), periods: Some(periods.collect()) }
    }

    /// The highest id before the window, unless no message is older.
    pub fn before(&self) -> Option<Uuid> {
        let first_tick = u128::from(tick(self.newest) + 1 - self.ticks);
        self.periods.is_some().then(|| Uuid::from_u128((first_tick << BITS_BELOW_TICK) - 1))
    }

    /// Whether shorter windows can take its place.
    pub fn can_be_split(&self) -> bool {
        (2..=MOST_TICKS).contains(&self.ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(tick: u128) -> Uuid {
        Uuid::from_u128(tick << BITS_BELOW_TICK | 7)
    }

    #[test]
    fn a_window_is_rounded_up_to_whole_periods() {
        let window = Window::new(id(0), id(0x19_a234), 0x40);
        assert_eq!(window.periods.as_ref().unwrap(), &["019a1f", "019a20", "019a21", "019a22", "019a23"]);
        assert_eq!(window.before().unwrap().to_string(), "019a1eff-ffff-ffff-ffff-ffffffffffff");
    }

    #[test]
    fn a_single_tick_cannot_be_split() {
        let window = Window::new(id(0), id(0x19_a234), 0);
        assert_eq!(window.periods.as_ref().unwrap(), &["019a234"]);
        assert!(!window.can_be_split());
    }

    #[test]
    fn nothing_is_before_a_window_that_reaches_the_oldest_message() {
        for ticks in [0x40, 0x45, u64::MAX] {
            assert_eq!(Window::new(id(0), id(0x44), ticks), Window { newest: id(0x44), ticks: 0x45, periods: None });
        }
        assert_eq!(Window::new(id(0), Uuid::max(), u64::MAX).before(), None);
    }
}
