//! The answers that one core gets through in a second, against k6, with wrk as the ceiling.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::row::Row;
use crate::bench::Bench;
use crate::comparison::{Comparison, Goal};
use crate::k6::{K6, Reading};
use crate::program;
use crate::stub::{CONNECTIONS, Search, Stub};

pub(super) const ROW: Row =
    Row { name: "replay", title: "checked answers of 20 hits, on one core", is_usual: true, measure };

const PEER_TIME: &str = "5s";

fn measure(bench: &Bench) -> Result<Vec<Comparison>> {
    let stub = Stub::start(bench)?;
    let k6 = K6::new(bench, &stub, json!({ "executor": "constant-vus", "vus": CONNECTIONS, "duration": PEER_TIME }))?;
    let (wrk, Search { url, authorization }) = (program::peer("wrk")?, &stub.searches[0]);
    let ceiling = || {
        let mut command = Command::new(&wrk);
        command.args(["--threads", "1", "--connections", &CONNECTIONS.to_string(), "--duration", PEER_TIME]);
        stub.serve(command.args(["--header", &format!("Authorization: {authorization}"), url]))?.rate()
    };
    let [ours, k6, k6_ids, wrk] = bench.alternate([
        ("searchbench", &|| Ok(stub.flood(bench.requests)?.rate)),
        ("k6", &|| stub.serve(&mut k6.command(Reading::Whole))?.rate()),
        ("k6 (ids alone)", &|| stub.serve(&mut k6.command(Reading::Ids))?.rate()),
        ("wrk", &ceiling),
    ])?;
    Ok(vec![
        Comparison { unit: "answers/s", series: [ours.clone(), k6], goal: Goal::AtLeast(8.0) },
        Comparison { unit: "answers/s", series: [ours.clone(), k6_ids], goal: Goal::None },
        Comparison { unit: "answers/s", series: [ours, wrk], goal: Goal::None },
    ])
}
