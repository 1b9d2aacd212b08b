//! A user's documents, dealt to the messages of a corpus.

use std::hash::Hasher;
use std::path::Path;

use anyhow::{Context, Result};
use fnv::FnvHasher;
use regex::Regex;
use searchbench_shared::index::{MessageIndex, ThreadIndex};
use searchbench_shared::planted::PLANTED_START;
use searchbench_shared::refuse;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::text::clipped;
use searchbench_shared::truth::{ABSENT_TERM, Dictionary, PROBE_TERM};

use super::records::{self, Column, MAX_TEXT_BYTES, Next};
use super::spool::{Spool, SpoolWriter};
use super::time;
use crate::output::Output;

/// With the planted words before it, a title stays within what servers allow.
const TITLE_LETTERS: usize = 150;
/// A group is cut into piles so that each space can expect this many, and none is left without messages.
const PILES_PER_SPACE: u32 = 10;
/// An odd number, by which the piles of one group are spread among the others.
const PILE_STRIDE: u16 = 40_503;
const TIME_KEY: &str = "corpus.columns.time";

/// Message after message takes the next document, and after the last one the first again.
#[derive(Debug)]
pub(crate) struct Documents {
    spool: Spool,
    count: u32,
    /// The first message that takes one. Those that open a post cannot follow a group, so in groups they take none.
    first: u32,
    /// For each document, the pile with which it stays in one thread, or 0. Empty without groups.
    piles: Vec<u16>,
}

impl Documents {
    /// Reads as many documents as the corpus has messages. Their words must not be among the `planted` ones.
    pub(crate) fn import(path: &Path, scenario: &Scenario, planted: &Dictionary, output: &Output) -> Result<Self> {
        let mut import = Import {
            spool: SpoolWriter::new(output.folder).context("cannot keep the documents")?,
            wanted: scenario.corpus.messages,
            starts: Regex::new(&format!("(?i-u){PLANTED_START}|{PROBE_TERM}|{ABSENT_TERM}"))?,
            planted,
            output,
            count: 0,
            without_text: 0,
            has_more: false,
            has_groups: false,
        };
        if path.is_dir() {
            records::read_folder(path, |[content, title, group]| import.add([content, title, String::new(), group]))?;
        } else {
            records::read_table(path, &columns(scenario), |cells| import.add(cells))?;
        }
        if import.count == 0 {
            refuse!("{}: there is no document with any text", path.display());
        }
        let first = if import.has_groups { scenario.posts().try_into()? } else { 0 };
        output.observer.note(&import.summary(path, scenario.corpus.messages - first));

        let pile_size = (scenario.corpus.messages / (PILES_PER_SPACE * scenario.world.spaces)).max(1);
        let mut sizes = vec![0u32; 1 << u16::BITS];
        let mut piles = Vec::new();
        let spool = import.spool.finish(|group| {
            let nth_pile = (sizes[usize::from(group)] / pile_size) as u16;
            sizes[usize::from(group)] += 1;
            let pile = if group == 0 { 0 } else { group.wrapping_add(nth_pile.wrapping_mul(PILE_STRIDE)).max(1) };
            piles.extend(import.has_groups.then_some(pile));
        });
        Ok(Self { spool: spool.context("cannot keep the documents")?, count: import.count, first, piles })
    }

    /// The document that `message` takes, and how often that has been taken before.
    fn turn(&self, message: MessageIndex) -> Option<(u32, u32)> {
        let nth = message.0.checked_sub(self.first)?;
        Some((nth % self.count, nth / self.count))
    }

    /// A number that `message` shares with the others of its group. Each repeat of the documents has its own.
    pub(crate) fn pile_of(&self, message: MessageIndex) -> Option<u32> {
        let (document, repeat) = self.turn(message)?;
        let pile = *self.piles.get(document as usize).filter(|pile| **pile != 0)?;
        Some((repeat << u16::BITS) | u32::from(pile))
    }

    /// Appends the document of `message` to `text`, after its title unless a post shows that.
    pub(crate) fn write(
        &self,
        message: MessageIndex,
        opens_post: bool,
        buffer: &mut Vec<u8>,
        text: &mut Vec<u8>,
    ) -> Result<()> {
        let Some((document, _)) = self.turn(message) else { return Ok(()) };
        let (title, content) = self.spool.read(document, buffer)?;
        for paragraph in [if opens_post { &[] } else { title }, content].into_iter().filter(|bytes| !bytes.is_empty()) {
            text.extend_from_slice(b"\n\n");
            text.extend_from_slice(paragraph);
        }
        Ok(())
    }

    /// What follows the planted words in the title of `post`.
    pub(crate) fn title(&self, post: ThreadIndex) -> Result<String> {
        Ok(str::from_utf8(self.spool.read(post.0 % self.count, &mut vec![])?.0)?.into())
    }
}

fn columns(scenario: &Scenario) -> [Column; 4] {
    let given = scenario.corpus.columns.clone().unwrap_or_default();
    [
        Column::required("corpus.columns.content", given.content, &["content"]),
        Column::optional("corpus.columns.title", given.title, &["title"]),
        Column::optional(TIME_KEY, given.time, time::NAMES),
        Column::optional("corpus.columns.group", given.group, &["group"]),
    ]
}

/// A reading of the documents that is under way.
struct Import<'a> {
    spool: SpoolWriter,
    wanted: u32,
    /// Finds where a word of the generator's may start.
    starts: Regex,
    planted: &'a Dictionary,
    output: &'a Output<'a>,
    count: u32,
    without_text: u64,
    /// Whether a document follows those that are wanted.
    has_more: bool,
    has_groups: bool,
}

impl Import<'_> {
    fn add(&mut self, [content, title, time, group]: [String; 4]) -> Result<Next> {
        self.output.advance(0)?;
        if content.is_empty() {
            self.without_text += 1;
            return Ok(Next::Row);
        }
        if self.count == self.wanted {
            self.has_more = true;
            return Ok(Next::Stop);
        }
        if content.len() > MAX_TEXT_BYTES {
            refuse!(
                "the document has {} bytes, and the limit is {} MiB; split it",
                content.len(),
                MAX_TEXT_BYTES >> 20
            );
        }
        let title = clipped(&title, TITLE_LETTERS).replace(char::is_control, " ");
        if let Some(word) = self.planted_word(&content).or_else(|| self.planted_word(&title)) {
            refuse!("the document holds `{word}`, a word that searchbench plants; leave this document out");
        }
        let time = if time.is_empty() { i64::MIN } else { time::micros(&time, TIME_KEY)? };
        self.has_groups |= !group.is_empty();
        self.count += 1;
        self.spool.push(&title, &content, time, number_of(&group)).context("cannot keep the documents")?;
        Ok(Next::Row)
    }

    /// A word of `text` that a query for planted words would find.
    fn planted_word(&self, text: &str) -> Option<String> {
        const MOST_LETTERS: usize = 20;
        self.starts.find_iter(text).find_map(|start| {
            let letters = text[start.start()..].chars().take_while(|letter| letter.is_alphabetic());
            let word = String::from_iter(letters.take(MOST_LETTERS).flat_map(char::to_lowercase));
            (!word.starts_with(PLANTED_START) || self.planted.stem_of(&word).is_some()).then_some(word)
        })
    }

    /// Says what became of the documents, where `room` messages take one.
    fn summary(&self, path: &Path, room: u32) -> String {
        let count = self.count;
        let mut summary = if self.has_more || count > room {
            format!(
                "{}: the corpus has room for {room} of its documents; raise corpus.messages for more",
                path.display()
            )
        } else {
            format!("{}: {count} documents fill {room} messages", path.display())
        };
        if self.without_text > 0 {
            summary += &format!("; {} without any text are left out", self.without_text);
        }
        summary
    }
}

/// A hash of the name of a group, or 0 for none. Groups with the same one share a thread, as they may anyway.
fn number_of(group: &str) -> u16 {
    let mut hasher = FnvHasher::default();
    hasher.write(group.as_bytes());
    if group.is_empty() { 0 } else { (hasher.finish() % u64::from(u16::MAX)) as u16 + 1 }
}
