//! A replay against one of ten times the requests, once each.

use anyhow::Result;

use super::row::Row;
use crate::bench::Bench;
use crate::comparison::{Comparison, Goal, Series};
use crate::stub::Stub;

pub(super) const ROW: Row =
    Row { name: "scale", title: "time and memory of a replay with ten times the requests", is_usual: false, measure };

/// What noise may add to a ratio of one.
const FLAT: Goal = Goal::AtMost(1.25);

fn measure(bench: &Bench) -> Result<Vec<Comparison>> {
    let (stub, [few, many]) = (Stub::start(bench)?, [5, 50].map(|times| bench.requests.saturating_mul(times)));
    println!("  {few} and {many} requests");
    let (short, long) = (stub.flood(few)?, stub.flood(many)?);
    let compare = |unit, long, short| {
        let series = [("long", long), ("short", short)].map(|(name, value)| Series { name, values: vec![value] });
        Comparison { unit, series, goal: FLAT }
    };
    Ok(vec![compare("s per million", 1e6 / long.rate, 1e6 / short.rate), compare("MB", long.peak_mb, short.peak_mb)])
}
