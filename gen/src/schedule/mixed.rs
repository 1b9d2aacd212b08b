//! The operations of a mixed phase, and when each is due.

use std::time::Duration;

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Class, Language, Operation};
use searchbench_shared::scenario::{Arrivals, Phase, Plan};

use super::messages::Mix;
use super::prefix::Titles;
use super::question::Question;
use super::quotes::Quotes;
use crate::corpus::Corpus;
use crate::random::Stream;
use crate::world::searcher_locale;

/// Draws one request. Returns it with the number of the user who sends it, counted from the first searcher.
pub(super) fn ask(
    (corpus, mix, titles): (&Corpus, &Mix, &Titles),
    rng: &mut impl Rng,
    phase: &Phase,
    searcher: u32,
) -> Result<(Question, u32)> {
    let (scenario, mut left) = (corpus.scenario, rng.random::<f64>());
    let weighted = Operation::ALL.iter().filter(|&&operation| phase.share_of(operation) > 0.0);
    let reached = weighted.take_while(|&&operation| {
        let is_reached = left >= 0.0;
        left -= phase.share_of(operation);
        is_reached
    });
    let operation = *reached.last().expect("some operation has a weight");

    let (hot, others) = (scenario.writes.hot_threads, scenario.writes.threads);
    let scratch_thread = rng.random_range(if operation == Operation::HotCreate { 0..hot } else { hot..hot + others });
    let no_query = |language, text| Question { operation, ..Question::new(Class::NoQuery, language, text) };
    let question = match operation {
        Operation::Search => mix.ask(rng, searcher)?,
        Operation::Health => no_query(None, String::new()),
        Operation::ChangeRights => Question { thread: Some(rng.random()), ..no_query(None, String::new()) },
        Operation::ReadThread => {
            Question { thread: Some(titles.any_post(rng, searcher).0), ..no_query(None, String::new()) }
        }
        Operation::Workflow => {
            let search = Quotes::new(corpus, searcher, searcher_locale(searcher)).answerable(rng, Class::OneWord)?;
            Question { operation, thread: Some(scratch_thread), ..search }
        }
        _ => {
            // The scratch users follow the outsider, one per language.
            let nth = rng.random_range(0..Language::ALL.len() as u32);
            let language = Language::ALL[nth as usize];
            let write = no_query(Some(language), corpus.any_text(rng, language));
            return Ok((Question { thread: Some(scratch_thread), ..write }, scenario.world.searchers + 1 + nth));
        }
    };
    Ok((question, searcher))
}

/// The due time of each request of a phase, in order.
pub(super) fn due_times(plan: &Plan, arrivals: Arrivals, stream: Stream) -> impl Iterator<Item = Duration> {
    // Given their number, Poisson arrivals are uniform. These are drawn in rising order: `left` is
    // the share of the leg that follows the last one.
    let mut left = 1.0;
    (0..plan.requests()).map(move |request| {
        let Some(course) = plan.course.as_ref().filter(|_| arrivals == Arrivals::Poisson) else {
            return plan.due(request);
        };
        let leg = &course.legs()[course.leg_of(request)];
        if request == leg.requests.start {
            left = 1.0;
        }
        left *= libm::pow(1.0 - stream.at(request).random::<f64>(), 1.0 / f64::from(leg.requests.end - request));
        leg.time_at(1.0 - left)
    })
}
