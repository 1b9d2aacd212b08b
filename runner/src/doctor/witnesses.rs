//! The words of the tiny corpus by which a search has one known answer.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Artifacts, Language, Message, SCRATCH_MESSAGES, VOCABULARY, Word};
use searchbench_shared::index::{ChannelIndex, MessageIndex};
use searchbench_shared::planted::made_up_part;
use searchbench_shared::timeline::Offset;
use searchbench_shared::truth::Dictionary;

/// A word of a message whose family occurs nowhere else.
#[derive(Clone)]
pub(super) struct Rare {
    pub(super) word: String,
    /// Whether it is a stem without an ending.
    pub(super) is_bare: bool,
    pub(super) language: Language,
    /// The loaded id of its message, and its place among the words there.
    pub(super) message: String,
    pub(super) position: usize,
    pub(super) message_index: MessageIndex,
    /// The whole text of that message.
    pub(super) content: String,
}

/// Such words for one searcher, each list in the order of the messages.
pub(super) struct Witnesses {
    pub(super) readable: Vec<Rare>,
    pub(super) hidden: Vec<Rare>,
    /// The content word that most of the searcher's messages hold.
    pub(super) commonest: String,
    /// How many live ones hold it.
    pub(super) commonest_matches: usize,
}

impl Witnesses {
    pub(super) fn find(artifacts: &Artifacts, offset: Offset, may_read: impl Fn(ChannelIndex) -> bool) -> Result<Self> {
        let dictionary = Dictionary::new(artifacts.corpus.read::<Word>(VOCABULARY)?);
        let mut families = HashMap::<_, Vec<_>>::new();
        let mut holders = HashMap::<_, HashSet<_>>::new();
        for file in artifacts.parts.iter().map(String::as_str).chain([SCRATCH_MESSAGES]) {
            for message in artifacts.corpus.read::<Message>(file)? {
                let is_readable = may_read(message.channel_index);
                for (stem, word) in content_words(&message, &dictionary, offset) {
                    if is_readable && !message.deleted {
                        holders.entry(word.word.clone()).or_default().insert(message.message_index);
                    }
                    families.entry(stem).or_default().push((word, is_readable));
                }
            }
        }
        let mut once = Vec::from_iter(families.into_values().filter(|uses| uses.len() == 1).flatten());
        // The first word of a message has a capital, which would mix two questions.
        once.retain(|(rare, _)| rare.position > 0);
        once.sort_by_key(|(rare, _)| (rare.message_index, rare.position));
        let those = |wanted: bool| once.iter().filter(|(_, is)| *is == wanted).map(|(rare, _)| rare.clone()).collect();
        let counts = holders.into_iter().map(|(word, messages)| (messages.len(), word));
        let (commonest_matches, commonest) = counts.max().context("no word")?;
        Ok(Self { readable: those(true), hidden: those(false), commonest, commonest_matches })
    }
}

/// Each word of a message that has a stem, with that stem.
fn content_words(message: &Message, dictionary: &Dictionary, offset: Offset) -> Vec<(String, Rare)> {
    let text = made_up_part(&message.content).to_lowercase();
    let with_stem = |(position, word): (usize, &str)| {
        let (stem, language) = dictionary.stem_of(word)?;
        let id = offset.id(message.id).to_string();
        let rare = Rare {
            word: word.into(),
            is_bare: word == stem,
            language,
            message: id,
            position,
            message_index: message.message_index,
            content: message.content.clone(),
        };
        Some((stem.to_owned(), rare))
    };
    text.trim_end_matches(['.', '?']).split(' ').enumerate().filter_map(with_stem).collect()
}
