//! Sends and records the searches of one inquiry.

use anyhow::Result;
use searchbench_history::{Aim, Occasion};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Case, Class, Lab, Message};
use searchbench_shared::index::MessageIndex;

use crate::answer_reader::Found;
use crate::lab::asker::Asker;
use crate::mismatch::require;
use crate::poll::Poll;
use crate::question::Question;
use crate::session::Session;
use crate::target_file::Actor;

#[derive(Clone, Copy)]
pub(super) struct Inquirer<'a> {
    pub(super) asker: &'a Asker<'a>,
    pub(super) session: &'a Session<'a>,
    pub(super) lab: &'a Lab,
    pub(super) inquiry: Inquiry,
}

impl<'a> Inquirer<'a> {
    pub(super) async fn ask(&self, question: Question, aim: Aim) -> Result<Found> {
        self.ask_and_note(question, |_| aim).await
    }

    /// Asks, and records the answer with the aim that `note` makes of it.
    pub(super) async fn ask_and_note(&self, question: Question, note: impl FnOnce(&Found) -> Aim) -> Result<Found> {
        let question = question.within(self.inquiry);
        let found = self.asker.ask(self.session, &question).await?;
        // A message's text is content, and so may a cursor be.
        let is_repeatable = question.page == 1 && self.inquiry != Inquiry::OwnText;
        let curl = is_repeatable.then(|| self.session.command_for(&question)).transpose()?;
        Poll::once(Occasion::Inquiry { inquiry: self.inquiry, aim: note(&found), curl })
            .record(self.session, &found)?;
        // A server that hangs would cost a timeout for each search.
        require!(found.answer.is_some(), "{}", found.row.detail.clone().unwrap_or_default());
        Ok(found)
    }

    /// One class of query for each search by words that the target has.
    pub(super) fn classes(&self) -> impl Iterator<Item = Class> + use<'a> {
        self.asker.lab.classes.iter().copied().filter(|class| *class != Class::Semantic)
    }

    /// For each reader who is signed in, the search for the word of their own scene. The first three read a space each.
    pub(super) fn own_cases(&self) -> Vec<&'a Case> {
        let of_readers = self.lab.cases.chunk_by(|one, next| one.user_index == next.user_index);
        of_readers.map(|cases| &cases[0]).filter(|case| self.session.actor_of(case.user_index) == Actor::User).collect()
    }

    pub(super) fn message(&self, index: u32) -> &'a Message {
        self.lab.message(MessageIndex(index)).expect("a case names messages of its lab")
    }

    /// Does `work` for each reader from whom their own scene hides something, with the first such message.
    pub(super) async fn for_hidden(&self, work: impl AsyncFn(&Case, &Message) -> Result<()>) -> Result<()> {
        let cases = self.own_cases().into_iter().filter(|case| !case.hidden.is_empty());
        self.asker.for_users(cases.map(|case| work(case, self.message(case.hidden[0])))).await
    }
}
