//! The limit on each user's searches.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use uuid::Uuid;

/// The time in which a user earns one search: 60 a minute.
const INTERVAL: Duration = Duration::from_secs(1);
const BURST: u32 = 20;

/// A token bucket per user, each kept as the time at which it is full again.
#[derive(Default)]
pub struct RateLimit(Mutex<HashMap<Uuid, Instant>>);

impl RateLimit {
    /// Takes one search from the user's bucket, or says how long it is until there is one.
    pub fn take(&self, user: Uuid, now: Instant) -> Result<(), Duration> {
        let mut buckets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let full_at = buckets.entry(user).or_insert(now);
        let full_after_taking = now.max(*full_at) + INTERVAL;
        let latest_allowed = now + INTERVAL * BURST;
        if full_after_taking > latest_allowed {
            return Err(full_after_taking - latest_allowed);
        }
        *full_at = full_after_taking;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USER: Uuid = Uuid::from_u128(1);

    fn allowed_at_once(limit: &RateLimit, user: Uuid, now: Instant) -> usize {
        (0..100).filter(|_| limit.take(user, now).is_ok()).count()
    }

    #[test]
    fn each_user_has_a_burst_of_20() {
        let (limit, now) = (RateLimit::default(), Instant::now());
        assert_eq!(allowed_at_once(&limit, USER, now), 20);
        assert_eq!(allowed_at_once(&limit, Uuid::from_u128(2), now), 20);
    }

    #[test]
    fn a_refusal_names_the_wait_and_does_not_lengthen_it() {
        let (limit, now) = (RateLimit::default(), Instant::now());
        allowed_at_once(&limit, USER, now);
        let refusal = limit.take(USER, now + Duration::from_millis(300));
        assert_eq!(refusal, Err(Duration::from_millis(700)));
        assert_eq!(allowed_at_once(&limit, USER, now + INTERVAL), 1);
    }

    #[test]
    fn sixty_a_minute_are_never_refused() {
        let (limit, now) = (RateLimit::default(), Instant::now());
        assert!((0..600).all(|second| limit.take(USER, now + Duration::from_secs(second)).is_ok()));
    }

    #[test]
    fn a_long_pause_saves_up_one_burst_only() {
        let (limit, now) = (RateLimit::default(), Instant::now());
        allowed_at_once(&limit, USER, now);
        let later = now + Duration::from_secs(3600);
        assert_eq!(allowed_at_once(&limit, USER, later), 20);
    }
}
