//! The schedules: who asks what, when, and what they must find.

mod code;
mod directed;
mod messages;
mod mixed;
mod neighbours;
mod prefix;
mod question;
mod quotes;
mod truth;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use searchbench_shared::artifacts::{Class, FileEntry, LOGGED_QUERIES, Purpose, Query, schedule_file};
use searchbench_shared::scenario::{PhaseKind, Plan};
use searchbench_shared::table::{BATCH_ROWS, Row};
use searchbench_shared::truth::{ABSENT_TERM, PROBE_TERM};

use self::question::Question;
use crate::corpus::Corpus;
use crate::gold;
use crate::matcher::Pass;
use crate::output::Output;
use crate::own::log::Log;
use crate::random::Stream;

/// The queries that are in memory at a time, and share one pass over the corpus.
const PASS_QUERIES: usize = 16 * BATCH_ROWS;

/// Writes the schedule of every phase. It makes one `pass` or more.
pub(crate) fn write(corpus: &Corpus, output: &Output, mut pass: impl Pass) -> Result<Vec<(String, FileEntry)>> {
    let (mix, titles) = (messages::Mix::new(corpus), prefix::Titles::new(corpus));
    let (counter, directed) =
        rayon::join(|| truth::Counter::new(corpus, output), || directed::Directed::new(corpus, &titles));
    let keys = &corpus.scenario.queries;
    let log = keys.file.as_ref().map(|path| Log::read(Path::new(path), keys)).transpose()?;
    let speed_of = |plan: &Plan| corpus.scenario.phases[&plan.name].speed;
    let query = |(plan, stream, index, due_us): (&Plan, Stream, u32, Duration)| {
        let in_rhythm = || Some(log.as_ref()?.since_start(index)?.div_f64(speed_of(plan)?));
        let (mut searcher, rng) = (plan.searcher(index), &mut stream.at(index));
        let Question { operation, thread, class, band, language, text, purpose } = match plan.kind {
            PhaseKind::Messages => mix.ask(rng, searcher)?,
            PhaseKind::Prefix => titles.ask(rng, searcher),
            PhaseKind::Code => code::ask(corpus, rng, searcher)?,
            PhaseKind::Probe => probe(plan, index),
            PhaseKind::Checks => directed.ask(rng, index, searcher)?,
            PhaseKind::Mixed => {
                let question;
                (question, searcher) =
                    mixed::ask((corpus, &mix, &titles), rng, &corpus.scenario.phases[&plan.name], searcher)?;
                question
            }
            PhaseKind::Semantic => {
                let vector = corpus.scenario.corpus.embeddings.unwrap_or_default().query_of(index);
                let purpose = (searcher == corpus.scenario.world.searchers).then_some(Purpose::Outsider);
                Question { purpose, ..Question::new(Class::Semantic, None, format!("vector {vector}")) }
            }
            PhaseKind::Log => {
                let log = log.as_ref().context("there is no log")?;
                let drawn = log.draw(rng).filter(|_| speed_of(plan).is_none());
                Question::new(Class::Logged, None, drawn.unwrap_or_else(|| log.at(index)))
            }
            PhaseKind::Relevance => {
                let lexicon = corpus.vocabulary.of(corpus.placer.gold.language(index));
                Question::spelled(Class::TwoWords, lexicon, &gold::words(lexicon, index))
            }
        };
        Ok(Query {
            query_index: index,
            due_us: in_rhythm().unwrap_or(due_us),
            warmup: index < plan.warmup,
            searcher_index: corpus.searcher(searcher),
            operation,
            thread,
            class,
            band,
            language,
            query: text,
            purpose,
            must_count: 0,
            must: vec![],
        })
    };

    let plans = corpus.scenario.plans();
    let mut requests = plans.iter().flat_map(|plan| {
        let [stream, times] =
            ["phase", "arrivals"].map(|name| Stream::new(corpus.scenario.seed, &format!("{name} {}", plan.name)));
        let times = mixed::due_times(plan, corpus.scenario.phases[&plan.name].arrivals.unwrap_or_default(), times);
        times.zip(0..).map(move |(due, index)| (plan, stream, index, due))
    });
    let mut ready = Vec::new().into_iter();
    let mut next_query = || {
        if ready.len() == 0 {
            let due = Vec::from_iter(requests.by_ref().take(PASS_QUERIES));
            let mut queries = due.into_par_iter().map(query).collect::<Result<Vec<_>>>()?;
            let (semantic, of_words) = queries.iter_mut().partition(|query| query.class == Class::Semantic);
            neighbours::fill(corpus, output, semantic)?;
            counter.fill(of_words, &mut pass)?;
            ready = queries.into_iter();
        }
        Ok(ready.next().expect("there is a query for each request"))
    };
    let write_phase = |plan: &Plan| {
        let batches = (0..plan.requests() as usize).step_by(BATCH_ROWS).map(|start| {
            let rows = BATCH_ROWS.min(plan.requests() as usize - start);
            output.advance(rows)?;
            Query::to_batch(&(0..rows).map(|_| next_query()).collect::<Result<Vec<_>>>()?)
        });
        FileEntry::write::<Query>(output.folder, &schedule_file(&plan.name), batches)
    };
    let of_log = log.iter().map(|log| output.table(LOGGED_QUERIES, log.rows()));
    plans.iter().map(write_phase).chain(of_log).collect()
}

/// The terms alternate both in time and for each searcher, so that neither drift nor the searcher
/// can pass for a difference between them.
fn probe(plan: &Plan, request: u32) -> Question {
    let (round, place) = plan.turn(request);
    let (class, term) = match (round + place) % 2 {
        0 => (Class::Hidden, PROBE_TERM),
        _ => (Class::Absent, ABSENT_TERM),
    };
    Question::new(class, None, term.into())
}
