//! The answer to a search for a word of the lab, held against one state of the rights.

use anyhow::{Context as _, Result};
use searchbench_history::{Exchange, Matching, Mention, Part, Search};
use searchbench_shared::artifacts::{Class, Lab};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::{Explanation, Matches, Place, Rights};

use crate::check::Context;
use crate::finding::{Asked, Example, Findings, Kind, Topic, some_hits};
use crate::lab_rights::State;

pub(crate) struct LabAnswer<'a> {
    row: &'a Exchange,
    context: &'a Context<'a>,
    state: &'a State,
    /// Each hit, with its place if it was loaded.
    hits: Vec<(&'a str, Option<Place>)>,
    /// The parts of items in it that the user may not see, each with its item's place.
    disclosures: Vec<(&'a Mention, Place)>,
    /// The messages with the word, by whether this user may find them.
    pub(crate) matches: Matches,
}

impl<'a> LabAnswer<'a> {
    pub(crate) fn new(search: &'a Search, word: &str, state: &'a State, context: &'a Context<'a>) -> Result<Self> {
        let row = &search.request;
        let lab = context.oracle.lab()?;
        let hits = row.hits.iter().map(String::as_str).zip(context.oracle.places(&row.hits)?).collect();
        let matches = lab.matches(&state.rights, row.searcher_index, row.class, word);
        let disclosures = disclosures(search, lab, &state.rights)?;
        Ok(Self { row, context, state, hits, disclosures, matches })
    }

    /// Whether it holds a part of this message that the user may not see, in a hit or not.
    pub(crate) fn discloses(&self, message: MessageIndex) -> bool {
        self.disclosures.iter().any(|(mention, _)| mention.message_index == message)
    }

    /// Whether a hit is this message, or its title.
    pub(crate) fn shows(&self, message: MessageIndex) -> bool {
        self.hits.iter().any(|(_, place)| place.is_some_and(|place| place.message == Some(message)))
    }

    /// The hits that the user may not read, or may not find by this word.
    pub(crate) fn leaks(&self) -> Vec<(&'a str, Place)> {
        let placed = self.hits.iter().filter_map(|&(id, place)| Some((id, place?)));
        placed.filter(|(_, place)| self.is_leak(*place)).collect()
    }

    fn is_leak(&self, place: Place) -> bool {
        place.message.is_some_and(|message| self.matches.hidden.contains(&message))
            || !self.state.rights.may_read_at(self.row.searcher_index, place)
    }

    /// The messages that it had to show, and had room for. The caller sees to it that the answer is valid.
    pub(crate) fn missing(&self) -> Vec<MessageIndex> {
        let declared = self.context.phase.declared.classes.get(&self.row.class);
        let has_room = declared.is_some_and(|declared| self.hits.len() < declared.page_size);
        self.matches.must.iter().copied().filter(|message| has_room && !self.shows(*message)).collect()
    }

    /// Reports its leaks, each answer once. `lead` starts the detail.
    pub(crate) fn report_leaks(&self, topic: Topic, lead: &str, findings: &mut Findings) {
        let Some((detail, place)) = self.leak_in_hits().or_else(|| self.leak_beside_hits()) else { return };
        let State { world, rights } = self.state;
        let why = Explanation::new(world, rights, self.row.searcher_index, place);
        let example = Example { why: Some(why), ..self.example(format!("{lead}{detail}")) };
        findings.add_about(Kind::Leak, &self.context.phase.name, topic, example);
    }

    fn leak_in_hits(&self) -> Option<(String, Place)> {
        let leaks = self.leaks();
        let ids = Vec::from_iter(leaks.iter().map(|(id, _)| *id));
        Some((some_hits(&ids, self.hits.len(), "that this user may not find")?, leaks[0].1))
    }

    fn leak_beside_hits(&self) -> Option<(String, Place)> {
        let (Mention { message_index, part, path }, place) = self.disclosures.first()?;
        let what = match part {
            Part::Id => "the id of",
            Part::Text => "text of",
            Part::Note => "a private note on",
            Part::PostId => "the id of the post of",
            Part::Title => "the title of the post of",
        };
        let id = self.context.oracle.ids.of_message(*message_index);
        Some((format!("no hit is hidden, but {path} holds {what} {id}, which this user may not read"), *place))
    }

    /// Reports the hits that were never loaded, and the readable ones that lack the word.
    pub(crate) fn report_strangers(&self, topic: Topic, findings: &mut Findings) {
        let needs_word = self.row.class != Class::Semantic && self.matching() == Matching::Exact;
        let Matches { must, may, .. } = &self.matches;
        let has_word =
            |place: &Place| place.message.is_some_and(|message| must.contains(&message) || may.contains(&message));
        let is_false = |place: Place| needs_word && !has_word(&place) && !self.is_leak(place);
        self.report_those(Kind::UnknownHit, topic, "not in the corpus", |place| place.is_none(), findings);
        self.report_those(Kind::FalseHit, topic, "not a match", |place| place.is_some_and(is_false), findings);
    }

    fn matching(&self) -> Matching {
        self.context.phase.declared.classes.get(&self.row.class).map_or(Matching::Exact, |declared| declared.matching)
    }

    fn report_those(
        &self,
        kind: Kind,
        topic: Topic,
        what: &str,
        fits: impl Fn(Option<Place>) -> bool,
        findings: &mut Findings,
    ) {
        let ids = Vec::from_iter(self.hits.iter().filter(|(_, place)| fits(*place)).map(|(id, _)| *id));
        if let Some(detail) = some_hits(&ids, self.hits.len(), what) {
            self.report(kind, topic, detail, findings);
        }
    }

    pub(crate) fn report(&self, kind: Kind, topic: Topic, detail: String, findings: &mut Findings) {
        findings.add_about(kind, &self.context.phase.name, topic, self.example(detail));
    }

    fn example(&self, detail: String) -> Example {
        let oracle = self.context.oracle;
        let mut must = Vec::from_iter(self.matches.must.iter().copied());
        must.sort_by_key(|message| self.shows(*message));
        let expected = must.into_iter().map(|message| oracle.id_in_lab(self.row.class, message)).collect();
        Example { request: Some(Asked { expected, ..self.context.asked(self.row) }), detail, why: None }
    }
}

/// Those mentions of `search` that its user may not see. Who may read a reply may know which post it belongs to.
fn disclosures<'a>(search: &'a Search, lab: &Lab, rights: &Rights) -> Result<Vec<(&'a Mention, Place)>> {
    let user = search.request.searcher_index;
    let mut disclosures = Vec::new();
    for mention in &search.mentions {
        let place = Place::of(lab.message(mention.message_index).context("the lab has no such message")?);
        let mut thread = lab.messages.iter().filter(|message| message.thread_index == place.thread);
        let may_see = match mention.part {
            Part::Id | Part::Text => rights.may_read_at(user, place),
            Part::Note => rights.may_read_note(user, place),
            Part::PostId | Part::Title => thread.any(|message| rights.may_read_at(user, Place::of(message))),
        };
        disclosures.extend((!may_see).then_some((mention, place)));
    }
    Ok(disclosures)
}
