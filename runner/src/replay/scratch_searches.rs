//! One search of each kind that finds something in the scratch space.

use anyhow::Result;
use minijinja::Value;
use minijinja::value::Serde;
use searchbench_shared::artifacts::{Class, Embedding, Query, SCRATCH_MESSAGES, Thread, embedding_file};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::{PhaseKind, Plan};

use super::{Replayer, query_value, vector_value};
use crate::checks::Visitor;
use crate::history::Exchange;

/// A query of a scratch user.
pub(super) struct ScratchSearch {
    pub(super) query: Query,
    /// The query as templates know it.
    value: Value,
}

impl ScratchSearch {
    pub(super) fn of_word(user: UserIndex, word: &str) -> Self {
        Self::of_text(user, Class::OneWord, word)
    }

    fn of_text(user: UserIndex, class: Class, text: &str) -> Self {
        Self { query: Query { class, ..Query::of_word(user, text) }, value: query_value(class, text) }
    }
}

impl Replayer<'_> {
    /// Asks for the title of `thread`, if the target can.
    pub(super) fn title_search(&self, user: UserIndex, thread: &Thread) -> Option<ScratchSearch> {
        self.target.search_for(Class::OnePrefix)?;
        let words = thread.title.as_ref()?.split_whitespace();
        let word = words.max_by_key(|word| word.len())?;
        Some(ScratchSearch::of_text(user, Class::OnePrefix, &word.to_lowercase()))
    }

    /// Asks for the vector of the first scratch message, with the settings of the first semantic phase.
    pub(super) fn vector_search(&self, user: UserIndex) -> Result<Option<ScratchSearch>> {
        let phase = self.scenario.phases.values().find(|phase| phase.kind == PhaseKind::Semantic);
        let Some(phase) = phase.filter(|_| self.target.search_for(Class::Semantic).is_some()) else { return Ok(None) };
        let first = self.artifacts.corpus.read::<Embedding>(&embedding_file(SCRATCH_MESSAGES))?.remove(0);
        Ok(Some(ScratchSearch {
            query: Query { class: Class::Semantic, ..Query::of_word(user, "the vector of a scratch message") },
            value: vector_value(&first.embedding, &Serde(&phase.settings).into()),
        }))
    }

    pub(super) async fn ask_scratch(
        &self,
        plan: &Plan,
        visitor: &mut Visitor<'_>,
        search: &ScratchSearch,
    ) -> Result<Exchange> {
        let reader = self.target.search_for(search.query.class).expect("the target has this search");
        let scope = self.directory.scope().with("query", search.value.clone());
        let (answer, _) =
            self.send_untimed(plan, visitor, search.query.clone(), &reader.operation.request, scope).await?;
        Ok(answer)
    }
}
