//! The schedule of an audit, which has a log of queries and no corpus.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Class, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::{Plan, Scenario};

use super::log::Log;
use crate::random::Stream;

/// Who asks what in an audit. Its searchers are the target's accounts.
pub struct AuditSchedule {
    /// The requests, each with the name of its query.
    pub requests: Vec<Query>,
    /// The texts of those queries, by their names.
    pub texts: BTreeMap<String, String>,
    /// The distinct queries of the log that are not among them.
    pub left_out: usize,
}

impl AuditSchedule {
    /// At a rate, all accounts ask a query in a row, and take turns at being the first: a shared cache shows only to
    /// who comes later. In the log's own rhythm, each query goes to the next account.
    pub fn new(scenario: &Scenario, plan: &Plan) -> Result<Self> {
        let log = Log::read(Path::new(scenario.queries.file.as_ref().context("there is no log")?), &scenario.queries)?;
        let stream = Stream::new(scenario.seed, "audit");
        let request = |index: u32| {
            let (round, place) = plan.turn(index);
            let in_rhythm =
                scenario.phases[&plan.name].speed.and_then(|speed| Some(log.since_start(index)?.div_f64(speed)));
            let name = match in_rhythm {
                Some(_) => log.at(index),
                None => log.draw(&mut stream.at(round)).unwrap_or_else(|| log.at(round)),
            };
            let first = if in_rhythm.is_some() { 0 } else { round };
            Query {
                query_index: index,
                due_us: in_rhythm.unwrap_or_else(|| plan.due(index)),
                warmup: index < plan.warmup,
                class: Class::Logged,
                ..Query::of_word(UserIndex((first + place) % scenario.world.searchers), &name)
            }
        };
        let requests = Vec::from_iter((0..plan.requests()).map(request));
        let mut texts = BTreeMap::from_iter(requests.iter().map(|request| (request.query.clone(), String::new())));
        let mut left_out = 0;
        for query in log.rows() {
            match texts.get_mut(&query.name) {
                Some(text) => *text = query.text,
                None => left_out += 1,
            }
        }
        Ok(Self { requests, texts, left_out })
    }
}
