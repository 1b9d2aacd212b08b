//! How late requests reach the server at a steady rate, against k6.

use anyhow::Result;
use serde_json::json;

use super::row::Row;
use crate::bench::Bench;
use crate::comparison::{Comparison, Goal};
use crate::k6::{K6, Reading};
use crate::stub::{CONNECTIONS, Stub};

pub(super) const ROW: Row = Row { name: "lateness", title: "p99 of arrivals at 700 a second", is_usual: true, measure };

const RATE: u32 = 700;
/// Long enough for searchbench to write a part of its history meanwhile.
const SECONDS: u32 = 12;
/// The first second, in which connections are opened, does not count.
const WARMUP: usize = RATE as usize;

fn measure(bench: &Bench) -> Result<Vec<Comparison>> {
    let stub = Stub::start(bench)?;
    let duration = format!("{SECONDS}s");
    let scenario = json!({ "executor": "constant-arrival-rate", "rate": RATE, "duration": duration, "preAllocatedVUs": CONNECTIONS });
    let k6 = K6::new(bench, &stub, scenario)?;
    let p99_ms = |mut command| stub.serve_unconfined(&mut command)?.lateness_p99_ms(RATE, WARMUP);
    let series = bench.alternate([
        ("searchbench", &|| p99_ms(stub.replay(RATE, RATE * SECONDS))),
        ("k6", &|| p99_ms(k6.command(Reading::Ids))),
    ])?;
    Ok(vec![Comparison { unit: "ms", series, goal: Goal::AtMost(0.2) }])
}
