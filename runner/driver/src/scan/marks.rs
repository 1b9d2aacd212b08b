//! The texts that each give one thing away: canaries, the names of the lab, and ids that a server chose.

use std::collections::HashSet;

use searchbench_history::{Captures, Members, Part};
use searchbench_shared::artifacts::{Lab, canary};
use searchbench_shared::truth::PROBE_TERM;

use super::spellings::squeezed;

/// A shorter id may stand in an answer by chance.
const MIN_ID_LETTERS: usize = 16;

pub(super) struct Mark {
    pub(super) part: Part,
    /// That of the message, thread, channel or space.
    pub(super) index: u32,
    /// The text, [`squeezed`].
    pub(super) letters: Vec<u8>,
}

impl Mark {
    pub(super) fn new(part: Part, index: u32, text: &str) -> Self {
        Self { part, index, letters: squeezed(text.as_bytes()) }
    }
}

/// The marks of a load.
pub(super) fn all(lab: Option<&Lab>, captures: &Captures) -> Vec<Mark> {
    let mut marks = vec![Mark::new(Part::ProbeTerm, 0, PROBE_TERM)];
    marks.extend(lab.map(of_lab).unwrap_or_default());
    marks.extend(chosen_ids(lab, captures));
    marks
}

fn of_lab(lab: &Lab) -> Vec<Mark> {
    let mut marks = Vec::new();
    marks.extend(lab.messages.iter().map(|item| Mark::new(Part::Text, item.message_index.0, canary(&item.content))));
    marks.extend(lab.notes.iter().map(|note| Mark::new(Part::Note, note.message_index.0, canary(&note.content))));
    for thread in &lab.threads {
        marks.extend(thread.title.iter().map(|title| Mark::new(Part::Title, thread.thread_index.0, canary(title))));
    }
    marks.extend(lab.world.channels.iter().map(|own| Mark::new(Part::ChannelName, own.channel_index.0, &own.name)));
    marks.extend(lab.world.spaces.iter().map(|own| Mark::new(Part::SpaceName, own.space_index.0, &own.name)));
    marks
}

/// The ids that the server gave the channels, the spaces, and the lab's items, as far as they cannot be mistaken.
fn chosen_ids(lab: Option<&Lab>, captures: &Captures) -> Vec<Mark> {
    let of_entities = |part, entities: &[Members]| {
        Vec::from_iter(
            entities.iter().zip(0..).filter_map(|(members, index)| Some(Mark::new(part, index, members.get("id")?))),
        )
    };
    let messages = lab.iter().flat_map(|lab| &lab.messages).map(|message| message.message_index.0);
    let threads = lab.iter().flat_map(|lab| &lab.threads).map(|thread| thread.thread_index.0);
    let kinds = [
        of_entities(Part::ChannelId, &captures.channels),
        of_entities(Part::SpaceId, &captures.spaces),
        messages.filter_map(|index| Some(Mark::new(Part::Id, index, captures.messages.get(&index)?))).collect(),
        threads.filter_map(|index| Some(Mark::new(Part::PostId, index, captures.posts.get(&index)?))).collect(),
    ];
    unmistakable(kinds.into_iter().flatten().collect())
}

/// Those of `ids` that are long and unique. Where one starts another, as with a name and a number, neither counts.
pub(super) fn unmistakable(mut ids: Vec<Mark>) -> Vec<Mark> {
    ids.sort_by(|one, other| one.letters.cmp(&other.letters).then(other.part.cmp(&one.part)));
    // A post may go by the id of its first message, and a space by that of its channel. More users may know of those.
    ids.dedup_by(|narrow, wide| {
        let is_within = matches!((narrow.part, wide.part), (Part::Id, Part::PostId) | (Part::ChannelId, Part::SpaceId));
        is_within && narrow.letters == wide.letters
    });
    ids.retain(|id| id.letters.len() >= MIN_ID_LETTERS);
    let mut ambiguous = HashSet::new();
    for (at, id) in ids.iter().enumerate() {
        for longer in ids[at + 1..].iter().take_while(|longer| longer.letters.starts_with(&id.letters)) {
            ambiguous.extend([id.letters.clone(), longer.letters.clone()]);
        }
    }
    ids.retain(|id| !ambiguous.contains(&id.letters));
    ids
}
