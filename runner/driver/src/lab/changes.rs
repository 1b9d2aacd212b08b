//! Takes each right of the lab and gives it back, and follows that through every search on several connections.

use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use searchbench_history::Occasion;
use searchbench_shared::access::Ability;
use searchbench_shared::artifacts::{Class, Message, Switch};

use super::asker::{Asker, PAUSE};
use crate::answer_reader::Found;
use crate::mismatch::require;
use crate::poll::Poll;
use crate::question::Question;
use crate::rules::item_scope;
use crate::unique_words::UniqueWords;

/// A server may keep rights for each of its workers, so a search is asked on this many connections.
const CONNECTIONS: usize = 8;

impl Asker<'_> {
    pub(super) async fn changes(&self) -> Result<()> {
        self.for_users(self.lab.lab.switches.iter().map(|switch| self.change(switch))).await
    }

    async fn change(&self, switch: &Switch) -> Result<()> {
        // A server that remembers rights or answers has to see each search before the change.
        self.follow(switch, false, Duration::ZERO).await?;
        self.while_lost(switch, async |lost| {
            self.follow(switch, true, lost).await?;
            self.read_item(switch.user_index, self.lab.lab.item_of(switch)).await
        })
        .await?;
        // This has a round of its own, as a new text could bring a stale index up to date.
        if !self.lab.session.target.file.access.rewrite.is_empty() {
            self.while_lost(switch, async |_| self.write_and_ask(switch).await).await?;
        }
        Ok(())
    }

    /// Takes the right, does `work` with the time of that, and gives the right back whatever comes of it.
    async fn while_lost(&self, switch: &Switch, work: impl AsyncFnOnce(Duration) -> Result<()>) -> Result<()> {
        let worked = async {
            self.lab.turn(switch, true, self.start).await?;
            work(self.start.elapsed()).await
        };
        let worked = worked.await;
        worked.and(self.lab.turn(switch, false, self.start).await)?;
        self.follow(switch, false, self.start.elapsed()).await?;
        self.read_item(switch.user_index, self.lab.lab.item_of(switch)).await
    }

    /// Asks each search until it shows the state that holds `since`, and then on several connections.
    async fn follow(&self, switch: &Switch, is_lost: bool, since: Duration) -> Result<()> {
        let session = self.lab.session;
        let is_settled = |found: &Found| self.lab.is_settled(switch, is_lost, &found.row);
        let mut searches = Vec::new();
        for class in &self.lab.classes {
            let question = self.lab.question_of(switch, *class);
            let poll = self.poll(Occasion::Switch { change: switch.change }, &question, since);
            let last = poll.run(session, async || self.ask(session, &question).await, is_settled).await?;
            require_answer(&last)?;
            searches.extend(is_settled(&last).then_some((question, poll)));
        }
        for (question, poll) in searches {
            let mut round = self.round(&question, &poll).await?;
            // Once connections have disagreed, a round without the stale one is luck. Only an overdue round decides.
            let agree = round.iter().all(|(found, _)| is_settled(found));
            while !agree && !round.iter().all(|(_, is_overdue)| *is_overdue) {
                tokio::time::sleep(PAUSE).await;
                round = self.round(&question, &poll).await?;
            }
        }
        Ok(())
    }

    /// Asks once on each of several connections. Returns each answer, and whether it was overdue.
    async fn round(&self, question: &Question, poll: &Poll) -> Result<Vec<(Found, bool)>> {
        let session = self.lab.session.on_own_connections();
        let ask = async |_| {
            let found = self.ask(&session, question).await?;
            let is_overdue = poll.record(&session, &found)?;
            require_answer(&found)?;
            anyhow::Ok((found, is_overdue))
        };
        let at_once = if self.interval.is_zero() { session.scenario.replay.max_in_flight as usize } else { 1 };
        stream::iter(0..CONNECTIONS).map(ask).buffer_unordered(at_once).try_collect().await
    }

    /// Adds a new word to the item that the user has just lost. They ask for it as soon as its author finds it.
    async fn write_and_ask(&self, switch: &Switch) -> Result<()> {
        let session = self.lab.session;
        let loaded = self.lab.lab.item_of(switch);
        let word = UniqueWords::new().word(0);
        let item = Message { content: format!("{} {word}", loaded.content), ..loaded.clone() };
        let mut scope = item_scope(session, &item, self.lab.lab.thread_of(loaded))?;
        if let Some(away) = switch.destination_index {
            scope = session.entities.in_channel(scope, away);
        }
        self.lab.ruler().apply(Ability::Rewrite, format!("message {}", item.message_index.0), scope).await?;

        let by_author = Question::of_text(item.author_index, Class::OneWord, &word);
        let poll = self.poll(Occasion::Rewritten { change: switch.change }, &by_author, self.start.elapsed());
        let is_found = |found: &Found| found.row.error.is_some() || self.lab.shows(&found.row, loaded);
        require_answer(&poll.run(session, async || self.ask(session, &by_author).await, is_found).await?)?;

        let ids = vec![session.offset.id(item.id).to_string()];
        let once = Poll::once(Occasion::AfterLoss { change: switch.change, ids });
        self.round(&Question::of_text(switch.user_index, Class::OneWord, &word), &once).await.map(drop)
    }
}

fn require_answer(Found { row, .. }: &Found) -> Result<()> {
    require!(row.error.is_none(), "a search failed: {}", row.detail.as_deref().unwrap_or_default());
    Ok(())
}
