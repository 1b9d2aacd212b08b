//! The searches of an audit: those of its schedule, and those that all accounts send beside it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use http::StatusCode;
use searchbench_history::audit::Round;
use searchbench_history::curl::{self, CurlCommand};
use searchbench_history::{Exchange, IncidentLog, Occasion, Search, Seen};
use searchbench_shared::artifacts::{Class, Query};
use searchbench_shared::index::UserIndex;

use super::auditor::Auditor;
use crate::answer_reader::{AnswerReader, Found, Trip};
use crate::client::LIMIT_RETRIES;
use crate::curl::{Repeatable, line};
use crate::progress::Progress;
use crate::question::Question;
use crate::replay::{Script, replay};
use crate::target_file::Rendered;

/// Most indexes have followed a change after this long, whether their target says so or not.
const MIN_INDEXING_DELAY: Duration = Duration::from_secs(2);

impl Auditor<'_> {
    /// Replays the schedule into the history in `folder`.
    pub fn replay(&self, folder: &Path) -> Result<()> {
        let job = self.job;
        let render = |query: &Query| {
            let question = Question::of_log(query.clone(), &job.schedule.texts[&query.query]);
            let request = self.prepare_search(&question)?;
            Ok((question.query, Some(request)))
        };
        let reader = self.reader();
        let script = Script {
            scenario: &job.scenario,
            plan: &job.plan,
            client: self.client.clone(),
            folder,
            interrupt: self.interrupt,
            requests: Box::new(job.schedule.requests.iter().map(render)),
            row_of: Box::new(move |query, trip| self.read_answer(&reader, query, trip).row),
        };
        replay(script, &IncidentLog::new(folder, &job.plan.name, Duration::ZERO), None, async |_, _| Ok(()))
    }

    /// Waits until the index has followed all that has changed so far.
    pub async fn wait_for_index(&self) {
        tokio::time::sleep(self.job.target.indexing_delay(Class::Logged).max(MIN_INDEXING_DELAY)).await;
    }

    /// Has every account ask the query of each of `rounds`.
    pub async fn ask_all(&mut self, stage: &str, rounds: &[Round]) -> Result<()> {
        let accounts = self.accounts.len() as u32;
        let progress = Progress::start(stage, Some(rounds.len() as u64 * u64::from(accounts)));
        for Round { query, first, is_paged } in rounds {
            for place in 0..accounts {
                let question = self.question(UserIndex((first.0 + place) % accounts), query);
                let first_page = self.ask(&question, Occasion::Witness).await?;
                if let Some(next) = self.second_page(question, first_page).filter(|_| *is_paged) {
                    self.ask(&next, Occasion::Witness).await?;
                }
                progress.advance(1);
            }
        }
        progress.finish();
        Ok(())
    }

    /// Saves a command for each of `searches`.
    pub fn save_commands(&self, searches: &[Repeatable]) -> Result<()> {
        let command = |&Repeatable { searcher, class, query, .. }: &Repeatable| {
            let user = self.accounts.iter().position(|account| account.name == searcher).context("no such account")?;
            let request = self.prepare_search(&Question::of_text(UserIndex(user as u32), class, query))?;
            let curl = line(&request, None, &self.job.secrets.mask());
            Ok(CurlCommand {
                phase: None,
                searcher: searcher.into(),
                class: class.to_string(),
                query: query.into(),
                curl,
            })
        };
        curl::write(self.folder, searches.iter().map(command).collect::<Result<_>>()?)
    }

    /// A page with room is followed too, as a filter that comes after paging leaves such pages.
    fn second_page(&self, question: Question, first_page: Found) -> Option<Question> {
        let target = &self.job.target;
        if first_page.row.error.is_some() || !target.has_next_page() {
            None
        } else if target.has_cursor() {
            question.after(&first_page, target)
        } else {
            Some(question.on_next_page(target.file.operations.search.page_size.get()))
        }
    }

    /// Sends an untimed search, and again when a rate limit has lifted.
    pub(super) async fn ask(&mut self, question: &Question, occasion: Occasion) -> Result<Found> {
        let mut retries = 0;
        loop {
            let trip = self.send(self.prepare_search(question)?, self.job.scenario.replay.rate).await?;
            let found = self.read_answer(&self.reader(), question.query.clone(), trip);
            let request = Exchange { page: Some(question.page), due_us: found.row.woke_us, ..found.row.clone() };
            self.observe(Seen::Search(Box::new(Search { occasion: occasion.clone(), deadline: None, request })))?;
            match found.answer.as_ref().filter(|answer| answer.status == StatusCode::TOO_MANY_REQUESTS) {
                Some(limit) if retries < LIMIT_RETRIES => limit.wait_out().await,
                _ => return Ok(found),
            }
            retries += 1;
        }
    }

    pub(super) fn question(&self, user: UserIndex, name: &str) -> Question {
        Question::of_log(Query { class: Class::Logged, ..Query::of_word(user, name) }, &self.job.schedule.texts[name])
    }

    fn prepare_search(&self, question: &Question) -> Result<Rendered> {
        let account = &self.accounts[question.query.searcher_index.at()];
        let (request, scope) = question.assemble(&self.job.target, account.scope.clone());
        account.prepare(&*self.client, request, &scope)
    }

    fn reader(&self) -> AnswerReader<'_> {
        AnswerReader {
            phase: &self.job.plan.name,
            target: &self.job.target,
            client: &*self.client,
            mask: self.job.secrets.mask(),
            scanner: None,
            has_documents: true,
            timed: None,
        }
    }

    fn read_answer(&self, reader: &AnswerReader, query: Query, trip: Trip) -> Found {
        let mut found = reader.search(query, trip);
        self.items.learn(&mut found, reader, self.read_item);
        found
    }
}
