//! A query as templates know it.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Value, context};
use searchbench_shared::artifacts::{Artifacts, Class, Embedding, QUERY_VECTORS};
use searchbench_shared::scenario::{Embeddings, Phase, PhaseKind, Scenario};
use searchbench_shared::truth::Wording;

/// A query of words.
pub(crate) fn query_value(class: Class, text: &str) -> Value {
    let Wording { words, excluded } = Wording::of(text);
    let words = Vec::from_iter(words.into_iter().map(str::to_owned));
    context! { text, class => class.label(), words, excluded => excluded.unwrap_or_default() }
}

/// A query vector, with the settings to search by.
pub(crate) fn vector_value(vector: &[f32], settings: &Value) -> Value {
    context! { vector => vector.to_vec(), settings => settings.clone() }
}

/// The queries of one phase.
pub(super) enum Queries {
    Words,
    Vectors { shape: Embeddings, vectors: Vec<Embedding>, settings: Value },
}

impl Queries {
    pub(super) fn of(phase: &Phase, scenario: &Scenario, artifacts: &Artifacts) -> Result<Self> {
        let Some(shape) = scenario.corpus.embeddings.filter(|_| phase.kind == PhaseKind::Semantic) else {
            return Ok(Self::Words);
        };
        Ok(Self::Vectors {
            shape,
            vectors: artifacts.corpus.read(QUERY_VECTORS)?,
            settings: Serde(&phase.settings).into(),
        })
    }

    /// That of one request.
    pub(super) fn value(&self, request: u32, class: Class, text: &str) -> Value {
        match self {
            Self::Words => query_value(class, text),
            Self::Vectors { shape, vectors, settings } => {
                vector_value(&vectors[shape.query_of(request) as usize].embedding, settings)
            }
        }
    }
}
