//! How many requests the server has answered, and how long they took.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Totals by route pattern and status. Clients choose neither, so the map stays small.
#[derive(Default)]
pub struct Totals(Mutex<BTreeMap<(String, u16), Total>>);

/// The answers of one route with one status.
#[derive(Default)]
pub struct Total {
    /// How many there were.
    pub requests: u64,
    /// The time that they took together.
    pub time: Duration,
}

impl Totals {
    /// The totals, to read or to add to.
    pub fn lock(&self) -> MutexGuard<'_, BTreeMap<(String, u16), Total>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
