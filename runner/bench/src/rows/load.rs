//! A deferred load against a plain one, and the query plans after each.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};

use super::row::Row;
use crate::bench::Bench;
use crate::comparison::{Comparison, Goal, Series};
use crate::plans::{self, Plans};
use crate::program;

pub(super) const ROW: Row =
    Row { name: "load", title: "the deferred method against the plain one", is_usual: true, measure };

fn measure(bench: &Bench) -> Result<Vec<Comparison>> {
    let (plans, version) = (RefCell::new(BTreeMap::<_, Plans>::new()), RefCell::new(String::new()));
    let load = |method: &'static str| {
        let searchbench = |verb| {
            let mut command = bench.searchbench(verb);
            command.args([
                "runner/bench/scenarios/load.toml",
                "--postgres=local",
                &format!("--messages={}", bench.messages),
            ]);
            command
        };
        bench.clear()?;
        let results = program::results(searchbench("load").arg(format!("--set=load.method={method}")))?;
        version.replace(results["profile"]["postgres_version"].as_str().context("no version")?.into());
        program::output(searchbench("replay").args(plans::LOGGING))?;
        let log = fs::read_to_string(bench.newest_run()?.join("postgres.log"))?;
        plans.borrow_mut().entry(method).or_default().extend(plans::of_searches(&log));
        results["metrics"]["load.seconds"].as_f64().context("the results lack load.seconds")
    };
    let series = bench.alternate([("plain", &|| load("plain")), ("deferred", &|| load("deferred"))])?;
    println!("  {} messages, PostgreSQL {}", bench.messages, version.take());

    let plans = plans.take();
    let (plain, deferred) = (&plans["plain"], &plans["deferred"]);
    ensure!(!plain.is_empty() && !deferred.is_empty(), "PostgreSQL logged no plan of a search");
    for plan in plain.symmetric_difference(deferred) {
        println!("  only after a {} load:\n{plan}", if plain.contains(plan) { "plain" } else { "deferred" });
    }
    let counts = [plain.intersection(deferred).count(), plain.union(deferred).count()];
    let [shared, all] = counts.map(|count| vec![count as f64]);
    let plans = [("after both", shared), ("after either", all)];
    let plans = plans.map(|(name, values)| Series { name, values });
    Ok(vec![
        Comparison { unit: "s", series, goal: Goal::AtLeast(2.5) },
        Comparison { unit: "plans", series: plans, goal: Goal::AtLeast(1.0) },
    ])
}
