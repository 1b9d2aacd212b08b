//! What the readers of a lab ask, with the truth of each search.

use std::collections::BTreeSet;

use searchbench_shared::artifacts::{Case, Class, Reader, World};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::Rights;

use super::builder::Builder;

impl Builder<'_> {
    /// Has each reader ask for the word of their own scene, and for the one that all scenes share.
    pub(super) fn add_cases(&mut self, base: &World, has_embeddings: bool) {
        let mut world = base.clone();
        world.add_lab(&self.lab.world);
        let rights = Rights::new(&self.lab.opened(&world));
        for Reader { user_index, pattern, .. } in self.lab.readers.clone() {
            let (_, own) = self.pattern_words.iter().find(|(of, _)| *of == pattern).expect("each scene has a word");
            let of_words = [own, &self.common_word].map(|word| [(Class::OneWord, word), (Class::OnePrefix, word)]);
            let of_vector = has_embeddings.then_some((Class::Semantic, own));
            for (class, word) in of_words.into_iter().flatten().chain(of_vector) {
                let matches = self.lab.matches(&rights, user_index, class, word);
                if matches.must.is_empty() && matches.hidden.is_empty() {
                    continue;
                }
                self.lab.cases.push(Case {
                    case_index: self.lab.cases.len() as u32,
                    user_index,
                    class,
                    word: word.clone(),
                    must: numbers(matches.must),
                    hidden: numbers(matches.hidden),
                });
            }
        }
    }
}

fn numbers(messages: BTreeSet<MessageIndex>) -> Vec<u32> {
    messages.into_iter().map(|message| message.0).collect()
}
