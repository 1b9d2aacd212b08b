//! The answer to a search for a word of the lab, held against one state of the rights.

use anyhow::Result;
use searchbench_history::{Exchange, Matching};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::{Explanation, Matches, Place};

use crate::check::Context;
use crate::finding::{Asked, Example, Findings, Kind, Topic, some_hits};
use crate::lab_rights::State;

pub(crate) struct LabAnswer<'a> {
    row: &'a Exchange,
    context: &'a Context<'a>,
    state: &'a State,
    /// Each hit, with its place if it was loaded.
    hits: Vec<(&'a str, Option<Place>)>,
    /// The messages with the word, by whether this user may find them.
    pub(crate) matches: Matches,
}

impl<'a> LabAnswer<'a> {
    pub(crate) fn new(row: &'a Exchange, word: &str, state: &'a State, context: &'a Context<'a>) -> Result<Self> {
        let hits = row.hits.iter().map(String::as_str).zip(context.oracle.places(&row.hits)?).collect();
        let matches = context.oracle.lab()?.matches(&state.rights, row.searcher_index, row.class, word);
        Ok(Self { row, context, state, hits, matches })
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
        let leaks = self.leaks();
        let ids = Vec::from_iter(leaks.iter().map(|(id, _)| *id));
        let Some(detail) = some_hits(&ids, self.hits.len(), "that this user may not find") else { return };
        let State { world, rights } = self.state;
        let why = Explanation::new(world, rights, self.row.searcher_index, leaks[0].1);
        let example = Example { why: Some(why), ..self.example(format!("{lead}{detail}")) };
        findings.add_about(Kind::Leak, &self.context.phase.name, topic, example);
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
