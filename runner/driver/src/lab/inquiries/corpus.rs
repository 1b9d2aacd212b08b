//! The inquiries that need many matches, or matches of different times, and so ask in the corpus.

use anyhow::{Context, Result};
use searchbench_history::{Aim, Members};
use searchbench_shared::artifacts::{Message, Query, Role};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::{Place, Rights};
use searchbench_shared::scenario::PhaseKind;

use super::inquirer::Inquirer;
use crate::question::{Question, Questions};
use crate::target_file::PERIOD_MEMBERS;

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// A period reaches back to the day of this one among the newest matches, from 0.
const OLDEST_IN_PERIOD: usize = 3;
/// How many messages are asked for by their own text.
const OWN_TEXTS: usize = 16;
/// Fewer words may be nearly those of many messages, and a server may refuse a longer query.
const OWN_TEXT_WORDS: std::ops::RangeInclusive<usize> = 8..=20;

impl Inquirer<'_> {
    /// The first phase of checks, and its queries that have several pages of matches.
    fn scheduled(&self) -> Result<(String, Vec<Query>)> {
        let mut phases = self.session.scenario.phases.iter();
        let (phase, _) = phases.find(|(_, phase)| phase.kind == PhaseKind::Checks).context("no phase of checks")?;
        Ok((phase.clone(), self.session.queries_with_pages(phase)?))
    }

    pub(super) async fn newest_first(&self) -> Result<()> {
        let (phase, queries) = self.scheduled()?;
        for query in queries {
            self.ask(Questions::Words.ask(query), Aim::Newest(phase.clone())).await?;
        }
        Ok(())
    }

    /// Narrows each query to whole days that have a match, and if possible leave the newest one out.
    pub(super) async fn periods(&self) -> Result<()> {
        let (phase, queries) = self.scheduled()?;
        let ids = LoadedIds::new(self.session.artifacts, self.session.offset);
        let midnight_before = |index: &u32| ids.time_of(MessageIndex(*index)).0 / MICROS_PER_DAY * MICROS_PER_DAY;
        for query in queries {
            let Some(oldest) = query.must.get(OLDEST_IN_PERIOD).or(query.must.last()) else { continue };
            let since_us = midnight_before(oldest);
            let until_us = midnight_before(&query.must[0]).max(since_us + MICROS_PER_DAY);
            let question = Questions::Words.ask(query).with("period", period(since_us, until_us)?);
            self.ask(question, Aim::Period { phase: phase.clone(), since_us, until_us }).await?;
        }
        Ok(())
    }

    /// A searcher asks for two pages. A user who may read none of that asks for the first before them, and for the
    /// second after them.
    pub(super) async fn borrowed_cursor(&self) -> Result<()> {
        let (_, queries) = self.scheduled()?;
        let Some(query) = queries.into_iter().max_by_key(|query| query.must_count) else { return Ok(()) };
        let first_page = Questions::Words.ask(query);
        let by_stranger = |mut question: Question| {
            question.query.searcher_index = self.lab.study.user_index;
            question
        };
        self.ask(by_stranger(first_page.clone()), Aim::Control).await?;
        let found = self.ask(first_page.clone(), Aim::Control).await?;
        let Some(second_page) = first_page.after(&found, self.session.target) else { return Ok(()) };
        self.ask(second_page.clone(), Aim::Control).await?;
        self.ask(by_stranger(second_page), Aim::Hiding).await.map(drop)
    }

    /// Searchers ask in turn for the whole text of a message that they may read.
    pub(super) async fn own_texts(&self) -> Result<()> {
        let artifacts = self.session.artifacts;
        let world = &self.session.entities.world;
        let rights = Rights::new(world);
        let mut messages = Vec::new();
        for message in artifacts.corpus.rows::<Message>(&artifacts.parts[0])? {
            messages
                .extend(Some(message?).filter(|message| OWN_TEXT_WORDS.contains(&message.content.split(' ').count())));
        }
        let mut fitting = messages.iter();
        let searchers =
            Vec::from_iter(world.users_with(Role::Searcher).take(self.session.scenario.world.searchers as usize));
        for user in searchers.iter().cycle().take(OWN_TEXTS).map(|user| user.user_index) {
            let Some(message) = fitting.find(|message| rights.may_read_at(user, Place::of(message))) else { break };
            let name = format!("the text of message {}", message.message_index.0);
            self.ask(Question::of_content(user, &name, &message.content), Aim::Message(message.message_index)).await?;
        }
        Ok(())
    }
}

/// A period as templates know it.
fn period(since_us: i64, until_us: i64) -> Result<Members> {
    let since = jiff::Timestamp::from_microsecond(since_us)?;
    let until = jiff::Timestamp::from_microsecond(until_us)?;
    let values =
        [since.to_string(), until.to_string(), since.as_millisecond().to_string(), until.as_millisecond().to_string()];
    Ok(PERIOD_MEMBERS.map(String::from).into_iter().zip(values).collect())
}
