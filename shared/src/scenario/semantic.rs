//! The rules of embeddings, and of the phases that search them.

use super::model::{Phase, PhaseKind, Scenario};
use super::world::World;
use crate::document::{Check, Problem, within};

const MAX_SETTINGS: usize = 100;

impl Phase {
    /// The numbers of the searchers who take part in it. The outsider's follows the last searcher's.
    pub fn searchers(&self, world: &World) -> Vec<u32> {
        if self.readable_spaces == Some(0) {
            return vec![world.searchers];
        }
        let takes_part =
            |&nth: &u32| self.readable_spaces.is_none_or(|count| count == world.spaces_per_searcher.of(nth));
        (0..world.searchers).filter(takes_part).collect()
    }
}

impl Scenario {
    pub(super) fn validate_embeddings(&self) -> Check {
        within("load.vector_memory_mib", self.load.vector_memory_mib, 1..=1 << 20)?;
        let Some(embeddings) = self.corpus.embeddings else { return Ok(()) };
        within("corpus.embeddings.dimensions", embeddings.dimensions, 16..=4096)?;
        within("corpus.embeddings.topics", embeddings.topics, 1..=20_000)?;
        within("corpus.embeddings.queries", embeddings.queries, 1..=20_000)
    }

    pub(super) fn validate_semantic(&self, table: &str, phase: &Phase) -> Check {
        let (counts, only_semantic) =
            (&self.world.spaces_per_searcher, "only a phase with kind = \"semantic\" has this key");
        let nested = phase.settings.iter().find(|(_, value)| value.is_object() || value.is_array());
        let (key, message) = match (phase.kind, nested) {
            (PhaseKind::Semantic, _) if self.corpus.embeddings.is_none() => {
                ("kind".into(), "a semantic phase needs vectors; add [corpus.embeddings]".into())
            }
            (PhaseKind::Semantic, _) if phase.searchers(&self.world).is_empty() => {
                let taken = &counts.all()[..counts.all().len().min(self.world.searchers as usize)];
                ("readable_spaces".into(), format!("no searcher may read that many spaces; use one of {taken:?}"))
            }
            (PhaseKind::Semantic, Some((name, _))) => {
                (format!("settings.{name}"), "use a single value, and quote a name with dots".into())
            }
            (PhaseKind::Semantic, None) => {
                return within(&format!("{table}.settings"), phase.settings.len(), 0..=MAX_SETTINGS);
            }
            _ if phase.readable_spaces.is_some() => ("readable_spaces".into(), only_semantic.into()),
            _ if !phase.settings.is_empty() => (String::from("settings"), String::from(only_semantic)),
            _ => return Ok(()),
        };
        Err(Problem::new(format!("{table}.{key}"), message))
    }
}
