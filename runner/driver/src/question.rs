//! A search before it is sent. Every search, timed or not, is put together here.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Value, context};
use searchbench_history::Matching;
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Artifacts, Class, Embedding, QUERY_VECTORS, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::{Embeddings, Phase, PhaseKind, Scenario};
use searchbench_shared::truth::Wording;

use crate::answer_reader::Found;
use crate::target_file::{Request, Scope, Target};

/// Who asks what.
#[derive(Clone)]
pub struct Question {
    pub(crate) query: Query,
    /// What templates know as `query`, unless that is the text of the row: a vector, or a text that no row may hold.
    value: Option<Value>,
    /// The page that is asked for, from 1.
    pub(crate) page: u32,
    /// The inquiry that it is a part of, which may have a request of its own.
    pub(crate) inquiry: Option<Inquiry>,
    /// The names that its request needs beside `query`.
    names: IndexMap<&'static str, Value>,
}

impl Question {
    fn new(query: Query, value: Option<Value>) -> Self {
        Self { query, value, page: 1, inquiry: None, names: IndexMap::new() }
    }

    /// A search for words, or for the starts of words in titles.
    pub fn of_text(user: UserIndex, class: Class, text: &str) -> Self {
        Self::new(Query { class, ..Query::of_word(user, text) }, None)
    }

    /// A search for the whole `content` of a message, which its row calls `name`.
    pub fn of_content(user: UserIndex, name: &str, content: &str) -> Self {
        Self::new(Query::of_word(user, name), Some(query_value(Class::OneWord, content)))
    }

    /// The search that must find a message by a `word` that no other has. A server that embeds the query is asked for
    /// the message's `content`.
    pub fn of_rare_word(target: &Target, user: UserIndex, word: &str, content: &str) -> Self {
        match target.matching() {
            Matching::Embedding => Self::of_content(user, word, content),
            _ => Self::of_text(user, Class::OneWord, word),
        }
    }

    /// A search for the messages nearest to `vector`, which its row calls `name`.
    pub fn of_vector(
        user: UserIndex,
        name: &str,
        vector: &[f32],
        settings: &IndexMap<String, serde_json::Value>,
    ) -> Self {
        Self { value: Some(vector_value(vector, Serde(settings).into())), ..Self::of_text(user, Class::Semantic, name) }
    }

    /// The same search, with one more name for its request.
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.names.insert(name, value.into());
        self
    }

    /// A query of a user's log, whose row has only its name.
    pub(crate) fn of_log(query: Query, text: &str) -> Self {
        Self::new(query, Some(query_value(Class::Logged, text)))
    }

    /// The same search as a part of `inquiry`.
    pub(crate) fn within(self, inquiry: Inquiry) -> Self {
        Self { inquiry: Some(inquiry), ..self }
    }

    /// The same search for the next page, if one may follow that which it `found`.
    pub fn after(self, found: &Found, target: &Target) -> Option<Self> {
        let search = &target.file.operations.search;
        let page_size = search.page_size.get();
        let next = match &search.cursor {
            Some(_) => self.with("cursor", found.cursor.clone()?),
            None => {
                // A server may refuse a page past the last one, or repeat that.
                let is_last = found.row.total == Some(i64::from(self.page) * page_size as i64);
                Some(self).filter(|_| found.row.hits.len() >= page_size && !is_last)?
            }
        };
        Some(next.on_next_page(page_size))
    }

    /// The same search with the number and the offset of the next page.
    pub(crate) fn on_next_page(self, page_size: usize) -> Self {
        let page = self.page + 1;
        Self { page, ..self }.with("page", page).with("offset", (page as usize - 1) * page_size)
    }

    /// The target's request for it, and `scope` with the names that this needs beyond the user.
    pub(crate) fn assemble<'t>(&self, target: &'t Target, scope: Scope) -> (&'t Request, Scope) {
        let query = self.value.clone().unwrap_or_else(|| query_value(self.query.class, &self.query.query));
        let scope = self.names.iter().fold(scope, |scope, (name, value)| scope.with(name, value.clone()));
        let operations = &target.file.operations;
        let next_page = operations.next_page.as_ref().filter(|_| self.page > 1);
        let request = next_page.or_else(|| operations.request_of(self.inquiry?));
        (request.unwrap_or_else(|| &target.reader(self.query.class).operation.request), scope.with("query", query))
    }
}

/// A query of words, as templates know it.
pub(crate) fn query_value(class: Class, text: &str) -> Value {
    let Wording { words, excluded } = match class {
        Class::Logged => Wording { words: text.split_whitespace().collect(), excluded: None },
        _ => Wording::of(text),
    };
    let words = Vec::from_iter(words.into_iter().map(str::to_owned));
    context! { text, class => class.label(), words, excluded => excluded.unwrap_or_default() }
}

fn vector_value(vector: &[f32], settings: Value) -> Value {
    context! { vector => vector.to_vec(), settings }
}

/// Makes questions of the rows of one schedule.
pub(crate) enum Questions {
    Words,
    /// The texts of a log, by the names that its rows have.
    Logged(BTreeMap<String, String>),
    Vectors {
        shape: Embeddings,
        vectors: Vec<Embedding>,
        settings: Value,
    },
}

impl Questions {
    pub(crate) fn of(phase: &Phase, scenario: &Scenario, artifacts: &Artifacts) -> Result<Self> {
        if phase.kind == PhaseKind::Log {
            return artifacts.logged_queries().map(Self::Logged);
        }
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
        let value = match self {
            Self::Words => None,
            Self::Logged(texts) => {
                let text = &texts[&query.query];
                return Question::of_log(query, text);
            }
            Self::Vectors { shape, vectors, settings } => {
                Some(vector_value(&vectors[shape.query_of(query.query_index) as usize].embedding, settings.clone()))
            }
        };
        Question::new(query, value)
    }
}
