//! k6, with the script in `runner/bench/peers`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::program;
use crate::stub::Stub;

/// How k6 gets at the hits of an answer.
#[derive(Clone, Copy)]
pub(crate) enum Reading {
    /// It parses the answer, as a script must that checks all of it.
    Whole,
    /// It picks out the ids with a selector, which is the fastest way that it has.
    Ids,
}

pub(crate) struct K6 {
    program: PathBuf,
    plan: PathBuf,
}

impl K6 {
    /// One that sends the stub's searches in turn, paced by `scenario`, which is in k6's own terms.
    pub(crate) fn new(bench: &Bench, stub: &Stub, scenario: Value) -> Result<Self> {
        let plan = std::path::absolute(bench.folder().join("k6.json"))?;
        fs::write(&plan, json!({ "scenario": scenario, "searches": stub.searches }).to_string())?;
        Ok(Self { program: program::peer("k6")?, plan })
    }

    /// It exits 0 only if every check held and no request was skipped.
    pub(crate) fn command(&self, reading: Reading) -> Command {
        let mut command = Command::new(&self.program);
        // An empty address turns off its own API server.
        command.args(["run", "--no-usage-report", "--quiet", "--address=", "runner/bench/peers/search.ts"]);
        command.env("K6_AUTO_EXTENSION_RESOLUTION", "false").env("PLAN", &self.plan);
        command.env(
            "READING",
            match reading {
                Reading::Whole => "whole",
                Reading::Ids => "ids",
            },
        );
        command
    }
}
