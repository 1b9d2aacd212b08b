//! The answer to a search for a word of the lab, held against one state of the rights.

use anyhow::Result;
use searchbench_history::{Declared, Exchange, Matching, Search};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::{Explanation, Matches, Place};

use crate::check::Context;
use crate::counts::{TOTAL, counts, excess_counts};
use crate::disclosure::{self, Disclosure};
use crate::finding::{Asked, Example, Findings, Kind, Topic, some_hits};
use crate::lab_rights::State;

pub(crate) struct LabAnswer<'a> {
    search: &'a Search,
    row: &'a Exchange,
    declared: Declared,
    context: &'a Context<'a>,
    state: &'a State,
    /// Each hit, with its place if it was loaded.
    hits: Vec<(&'a str, Option<Place>)>,
    /// What else in it the user may not see.
    disclosures: Vec<Disclosure>,
    /// The messages with the word, by whether this user may find them.
    pub(crate) matches: Matches,
}

impl<'a> LabAnswer<'a> {
    pub(crate) fn new(search: &'a Search, word: &str, state: &'a State, context: &'a Context<'a>) -> Result<Self> {
        let row = &search.request;
        let lab = context.oracle.lab()?;
        let hits = row.hits.iter().map(String::as_str).zip(context.oracle.places(&row.hits)?).collect();
        let declared = context.phase.declared_of(row.class);
        let mut matches = lab.matches(&state.rights, row.searcher_index, row.class, word);
        // A page that is filled with what is nearest may hold a readable item whatever its private notes say.
        if declared.matching == Matching::Embedding {
            let is_readable = |message| state.rights.may_read_at(row.searcher_index, Place::of(message));
            matches.hidden.retain(|message| !lab.message(*message).is_some_and(is_readable));
        }
        let disclosures = disclosure::all(row, &state.rights, context.oracle)?;
        Ok(Self { search, row, declared, context, state, hits, disclosures, matches })
    }

    /// Whether it holds a part of this message that the user may not see, in a hit or not.
    pub(crate) fn discloses(&self, message: MessageIndex) -> bool {
        self.disclosures.iter().any(|disclosure| disclosure.place.message == Some(message))
    }

    /// Whether a hit is this message, or its title.
    pub(crate) fn shows(&self, message: MessageIndex) -> bool {
        self.hits.iter().any(|(_, place)| place.is_some_and(|place| place.message == Some(message)))
    }

    /// The hits that the user may not read, or may not find by this word.
    fn leaks(&self) -> Vec<(&'a str, Place)> {
        let placed = self.hits.iter().filter_map(|&(id, place)| Some((id, place?)));
        placed.filter(|(_, place)| self.is_leak(*place)).collect()
    }

    fn is_leak(&self, place: Place) -> bool {
        place.message.is_some_and(|message| self.matches.hidden.contains(&message))
            || !self.state.rights.may_read_at(self.row.searcher_index, place)
    }

    /// The messages that it had to show, and had room for. The caller sees to it that the answer is valid.
    pub(crate) fn missing(&self) -> Vec<MessageIndex> {
        let has_room = self.hits.len() < self.declared.page_size && self.declared.matching != Matching::Embedding;
        self.matches.must.iter().copied().filter(|message| has_room && !self.shows(*message)).collect()
    }

    /// Reports its leaks, each answer once. `lead` starts the detail.
    pub(crate) fn report_leaks(&self, topic: Topic, lead: &str, findings: &mut Findings) {
        if let Some(leak) = self.leak() {
            let example = Example { detail: format!("{lead}{}", leak.detail), ..leak };
            findings.add_about(Kind::Leak, &self.context.phase.name, topic, example);
        }
    }

    /// The first way in which it gives something away: by a hit, by anything beside the hits, or by a count.
    pub(crate) fn leak(&self) -> Option<Example> {
        let beside_hits = || self.disclosures.first().map(|first| (first.detail.clone(), first.place));
        let (detail, place) = self.leak_in_hits().or_else(beside_hits).or_else(|| self.leak_in_counts())?;
        let State { world, rights } = self.state;
        let why = Explanation::new(world, rights, self.row.searcher_index, place);
        Some(Example { why: Some(why), ..self.example(detail) })
    }

    fn leak_in_hits(&self) -> Option<(String, Place)> {
        let leaks = self.leaks();
        let ids = Vec::from_iter(leaks.iter().map(|(id, _)| *id));
        Some((some_hits(&ids, self.hits.len(), "that this user may not find")?, leaks[0].1))
    }

    fn leak_in_counts(&self) -> Option<(String, Place)> {
        let Matches { must, may, hidden } = &self.matches;
        let hidden = self.context.oracle.artifacts.lab()?.message(*hidden.first()?)?;
        let readable = (must.len() + may.len()).max(self.hits.len());
        let (name, count) = counts(self.row, self.declared).find(|(_, count)| *count > readable as i64)?;
        let detail = format!("{name} is {count}, and this user may read {readable} of the matches");
        Some((detail, Place::of(hidden)))
    }

    /// Reports a count of more matches than the only page shows. A facet may count what the search was narrowed from.
    pub(crate) fn report_excess_count(&self, kind: Kind, topic: Topic, findings: &mut Findings) {
        let holds_facets = kind == Kind::Leak && self.matches == Matches::default();
        let mut excess = excess_counts(self.row, self.declared);
        if let Some((name, count)) = excess.find(|(name, _)| *name == TOTAL || holds_facets) {
            let detail = format!("{name} is {count}, and this user is shown {} hits", self.hits.len());
            self.report(kind, topic, detail, findings);
        }
    }

    /// Reports the hits that were never loaded, and the readable ones that lack the word.
    pub(crate) fn report_strangers(&self, topic: Topic, findings: &mut Findings) {
        let needs_word = self.row.class != Class::Semantic && self.declared.matching.tells_made_up_words_apart();
        let Matches { must, may, .. } = &self.matches;
        let has_word =
            |place: &Place| place.message.is_some_and(|message| must.contains(&message) || may.contains(&message));
        let is_false = |place: Place| needs_word && !has_word(&place) && !self.is_leak(place);
        self.report_those(Kind::UnknownHit, topic, "not in the corpus", |place| place.is_none(), findings);
        self.report_those(Kind::FalseHit, topic, "not a match", |place| place.is_some_and(is_false), findings);
    }

    /// Reports the hits whose place `fits`, as being `what`.
    pub(crate) fn report_those(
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
        let example = self.context.example(self.search, detail);
        Example { request: example.request.map(|asked| Asked { expected, ..asked }), ..example }
    }
}
