//! A loaded lab on a server: its searches, and its rights that can be taken and given back.

use std::time::{Duration, Instant};

use anyhow::Result;
use indexmap::IndexMap;
use searchbench_history::{Deadline, Exchange, Seen, Turn, is_among};
use searchbench_shared::artifacts::{Class, Embedding, Lab, Message, Rule, Switch, embedding_file, lab_files};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::PhaseKind;

use crate::question::Question;
use crate::rules::{Ruler, item_scope};
use crate::session::Session;
use crate::target_file::Scope;

pub(crate) struct LabSession<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) lab: &'a Lab,
    /// The phase or check that its rows belong to.
    pub(super) phase: &'a str,
    /// The searches that the target has: one class of query for each.
    pub(crate) classes: Vec<Class>,
    /// The vectors of the lab's messages, if the corpus has any.
    vectors: Vec<Embedding>,
}

impl<'a> LabSession<'a> {
    /// Absent unless a lab is loaded, and the target can search for a word.
    pub(crate) fn open(session: &'a Session<'a>, phase: &'a str) -> Result<Option<Self>> {
        let Session { artifacts, target, scenario, .. } = session;
        let Some(lab) = artifacts.lab().filter(|_| target.supports(Class::OneWord)) else { return Ok(None) };
        let has_vectors = scenario.corpus.embeddings.is_some();
        let vectors = if has_vectors { artifacts.read(&embedding_file(lab_files::MESSAGES))? } else { vec![] };
        let classes = [Class::OneWord, Class::OnePrefix].into_iter().chain(has_vectors.then_some(Class::Semantic));
        let classes = classes.filter(|class| target.supports(*class)).collect();
        Ok(Some(Self { session, lab, phase, classes, vectors }))
    }

    pub(super) fn ruler(&self) -> Ruler<'_> {
        Ruler::of(self.session)
    }

    /// The names of one of the lab's messages.
    pub(super) fn scope_of(&self, message: &Message) -> Result<Scope> {
        item_scope(self.session, message, self.lab.thread_of(message))
    }

    /// A search for `word`, or the semantic search for the vector of the message `near`. That has the settings of the
    /// first semantic phase.
    pub(super) fn question(&self, user: UserIndex, class: Class, word: &str, near: Option<u32>) -> Question {
        let vector = self.vectors.iter().find(|vector| class == Class::Semantic && Some(vector.index) == near);
        let Some(vector) = vector else { return Question::of_text(user, class, word) };
        let phase = self.session.scenario.phases.values().find(|phase| phase.kind == PhaseKind::Semantic);
        let settings = phase.map_or_else(IndexMap::new, |phase| phase.settings.clone());
        Question::of_vector(user, &format!("the vector of message {}", vector.index), &vector.embedding, &settings)
    }

    /// The search of `class` by which the user of `switch` looks for its item.
    pub(crate) fn question_of(&self, switch: &Switch, class: Class) -> Question {
        self.question(switch.user_index, class, &switch.word, Some(switch.message_index.0))
    }

    /// Whether the hits of `row` include a message of the lab, or in a search for titles its post.
    pub(super) fn shows(&self, row: &Exchange, message: &Message) -> bool {
        let id = if row.class.is_prefix() { self.lab.thread_of(message).id } else { Some(message.id) };
        let loaded_id = id.map(|id| self.session.offset.id(id).to_string());
        row.hits.iter().any(|hit| is_among(hit, loaded_id.as_slice()))
    }

    /// The time by which a search of `class` has to show what holds `since`.
    pub(crate) fn deadline(&self, class: Class, since: Duration) -> Deadline {
        Deadline { since_us: since, limit_us: self.session.target.indexing_delay(class) }
    }

    /// Whether there is no point in asking again after this answer to [`Self::question_of`]. An approximate search by a
    /// vector need not find anything.
    pub(crate) fn is_settled(&self, switch: &Switch, is_lost: bool, row: &Exchange) -> bool {
        let is_shown = self.shows(row, self.lab.item_of(switch));
        row.error.is_some() || if is_lost { !is_shown } else { is_shown || row.class == Class::Semantic }
    }

    /// Takes the right of `switch` or gives it back, and records when that began and ended, from `start`.
    pub(crate) async fn turn(&self, switch: &Switch, is_loss: bool, start: Instant) -> Result<()> {
        let record = |is_confirmed| {
            let turn = Turn { change: switch.change, is_loss, is_confirmed, at_us: start.elapsed() };
            self.session.observe(self.phase, Seen::Turn(turn))
        };
        record(false)?;
        self.set(switch, is_loss).await?;
        record(true)
    }

    /// Runs the steps that leave the right of `switch` lost, or held.
    pub(super) async fn set(&self, switch: &Switch, is_lost: bool) -> Result<()> {
        let entities = self.session.entities;
        let rule = self.lab.rule_of(switch, &entities.world);
        let item = self.lab.item_of(switch);
        let mut scope = self.scope_of(item)?;
        if let Rule::Moved(_, away) = rule {
            let (origin, goal) = if is_lost { (item.channel_index, away) } else { (away, item.channel_index) };
            scope = entities.in_channel(scope, goal).with("origin", entities.channel(origin));
        }
        let ruler = self.ruler();
        let is_given = is_lost == switch.change.adds_a_rule();
        if is_given { ruler.give(rule, scope).await } else { ruler.take(rule, scope).await }.map(drop)
    }
}
