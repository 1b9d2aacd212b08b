//! The schedules: who asks what, and when.

mod messages;
mod prefix;

use anyhow::Result;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Band, Class, FileEntry, Language, Query, schedule_file};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::{PhaseKind, Plan};
use searchbench_shared::table::{BATCH_ROWS, Row};

use crate::random::Stream;
use crate::text::{ABSENT_TERM, PROBE_TERM};
use crate::{Corpus, Output};

/// What a request asks.
struct Question {
    class: Class,
    band: Option<Band>,
    language: Option<Language>,
    text: String,
}

/// Writes the schedule of every phase.
pub(crate) fn write(corpus: &Corpus, output: &Output) -> Result<Vec<(String, FileEntry)>> {
    let (mix, titles) = (messages::Mix::new(corpus), prefix::Titles::new(corpus));
    let write_phase = |plan: &Plan| {
        let stream = Stream::new(corpus.scenario.seed, &format!("phase {}", plan.name));
        let query = |index| {
            let (searcher, rng) = (plan.searcher(index), &mut stream.at(index));
            let Question { class, band, language, text } = match plan.kind {
                PhaseKind::Messages => mix.ask(rng, searcher)?,
                PhaseKind::Prefix => titles.ask(rng, searcher),
                PhaseKind::Probe => probe(plan, index),
            };
            Ok(Query {
                query_index: index,
                due_us: plan.due(index),
                warmup: index < plan.warmup,
                searcher_index: UserIndex(corpus.scenario.world.authors + searcher),
                class,
                band,
                language,
                query: text,
            })
        };
        let batches = (0..plan.requests()).step_by(BATCH_ROWS).map(|start| {
            let indexes = start..plan.requests().min(start + BATCH_ROWS as u32);
            output.advance(indexes.len())?;
            Query::to_batch(&indexes.into_par_iter().map(query).collect::<Result<Vec<_>>>()?)
        });
        FileEntry::write::<Query>(output.folder, &schedule_file(&plan.name), batches)
    };
    corpus.scenario.plans().par_iter().map(write_phase).collect()
}

/// The terms alternate both in time and for each searcher, so that neither drift nor the searcher
/// can pass for a difference between them.
fn probe(plan: &Plan, request: u32) -> Question {
    let (round, place) = plan.turn(request);
    let (class, term) = match (round + place) % 2 {
        0 => (Class::Hidden, PROBE_TERM),
        _ => (Class::Absent, ABSENT_TERM),
    };
    Question { class, band: None, language: None, text: term.into() }
}
