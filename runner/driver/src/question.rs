//! A search before it is sent. Every search, timed or not, is put together here.

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Value, context};
use searchbench_shared::artifacts::{Artifacts, Class, Embedding, QUERY_VECTORS, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::{Embeddings, Phase, PhaseKind, Scenario};
use searchbench_shared::truth::Wording;

use crate::target_file::{Request, Scope, Target};

/// Who asks what.
#[derive(Clone)]
pub struct Question {
    pub(crate) query: Query,
    /// A query vector as templates know it. Without one, the text of `query` is asked.
    vector: Option<Value>,
    /// The cursor of the page that is asked for, unless that is the first.
    cursor: Option<String>,
}

impl Question {
    /// A search for words, or for the starts of words in titles.
    pub fn of_text(user: UserIndex, class: Class, text: &str) -> Self {
        Self { query: Query { class, ..Query::of_word(user, text) }, vector: None, cursor: None }
    }

    /// A search for the messages nearest to `vector`, which its row calls `name`.
    pub fn of_vector(
        user: UserIndex,
        name: &str,
        vector: &[f32],
        settings: &IndexMap<String, serde_json::Value>,
    ) -> Self {
        Self {
            vector: Some(vector_value(vector, Serde(settings).into())),
            ..Self::of_text(user, Class::Semantic, name)
        }
    }

    /// The same search, for the page that `cursor` names.
    pub fn at(self, cursor: String) -> Self {
        Self { cursor: Some(cursor), ..self }
    }

    /// The target's request for it, and `scope` with the names that this needs beyond the user.
    pub(crate) fn assemble<'t>(&self, target: &'t Target, scope: Scope) -> (&'t Request, Scope) {
        let query = self.vector.clone().unwrap_or_else(|| query_value(self.query.class, &self.query.query));
        let scope = scope.with("query", query);
        match target.file.operations.next_page.as_ref().zip(self.cursor.as_deref()) {
            Some((next_page, cursor)) => (next_page, scope.with("cursor", cursor)),
            None => (&target.reader(self.query.class).operation.request, scope),
        }
    }
}

/// A query of words, as templates know it.
pub(crate) fn query_value(class: Class, text: &str) -> Value {
    let Wording { words, excluded } = Wording::of(text);
    let words = Vec::from_iter(words.into_iter().map(str::to_owned));
    context! { text, class => class.label(), words, excluded => excluded.unwrap_or_default() }
}

fn vector_value(vector: &[f32], settings: Value) -> Value {
    context! { vector => vector.to_vec(), settings }
}

/// Makes questions of the rows of one schedule.
pub(crate) enum Questions {
    Words,
    Vectors { shape: Embeddings, vectors: Vec<Embedding>, settings: Value },
}

impl Questions {
    pub(crate) fn of(phase: &Phase, scenario: &Scenario, artifacts: &Artifacts) -> Result<Self> {
        let Some(shape) = scenario.corpus.embeddings.filter(|_| phase.kind == PhaseKind::Semantic) else {
            return Ok(Self::Words);
        };
        Ok(Self::Vectors {
            shape,
            vectors: artifacts.corpus.read(QUERY_VECTORS)?,
            settings: Serde(&phase.settings).into(),
        })
    }

    pub(crate) fn ask(&self, query: Query) -> Question {
        let vector = match self {
            Self::Words => None,
            Self::Vectors { shape, vectors, settings } => {
                Some(vector_value(&vectors[shape.query_of(query.query_index) as usize].embedding, settings.clone()))
            }
        };
        Question { query, vector, cursor: None }
    }
}
