//! When each message was written, and the ids that follow from it.

use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

use crate::index::{MessageIndex, ThreadIndex};
pub use crate::micros::Micros;
use crate::scenario::Corpus;

/// 2020-01-01T00:00:00Z, from which every corpus counts.
pub const START: Micros = Micros(1_577_836_800_000_000);

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// A UUIDv7 keeps its milliseconds above this bit.
const UUID_TIME_BIT: u32 = 80;

/// The times and ids of one corpus, as pure functions of an index.
#[derive(Clone, Copy, Debug)]
pub struct Timeline {
    messages: u32,
    span: i64,
    /// What all ids share: the seed, and the version and variant of a UUIDv7.
    common_bits: u128,
}

impl Timeline {
    /// The timeline of a corpus.
    pub fn new(seed: u64, corpus: &Corpus) -> Self {
        Self::spanning(seed, corpus.messages, corpus.days)
    }

    /// The timeline of one or more `messages` that are spread over `days`.
    pub(crate) fn spanning(seed: u64, messages: u32, days: u32) -> Self {
        let mut tail = [0; 10];
        tail[..5].copy_from_slice(&seed.to_be_bytes()[3..]);
        let common_bits = Builder::from_unix_timestamp_millis(0, &tail).into_uuid().as_u128();
        Self { messages, span: i64::from(days) * MICROS_PER_DAY, common_bits }
    }

    /// The time of the last message.
    pub fn end(&self) -> Micros {
        Micros(START.0 + self.span)
    }

    /// The time of a message. Those of the scratch space and the lab all carry the end of the corpus.
    pub fn created_at(&self, message: MessageIndex) -> Micros {
        let (count, nth) = (i64::from(self.messages), i64::from(message.0) + 1);
        let nth = nth.min(count);
        // nth × span / count, split so that no product leaves 64 bits.
        Micros(START.0 + nth * (self.span / count) + nth * (self.span % count) / count)
    }

    /// The id of a message.
    pub fn message_id(&self, message: MessageIndex) -> Uuid {
        self.id(self.created_at(message), 0, message.0)
    }

    /// The id of a post that the message `first` opened.
    pub fn post_id(&self, post: ThreadIndex, first: MessageIndex) -> Uuid {
        self.id(self.created_at(first), 1, post.0)
    }

    /// The index that `id` carries, if the whole id is that of such a message. The caller checks
    /// that the corpus has that many.
    #[inline]
    pub fn message_index(&self, id: Uuid) -> Option<MessageIndex> {
        let message = MessageIndex(id.as_u128() as u32);
        let millisecond = Micros((id.as_u128() >> UUID_TIME_BIT) as i64 * 1000);
        (self.is_created_in(message, millisecond) && self.id(millisecond, 0, message.0).as_u128() == id.as_u128())
            .then_some(message)
    }

    /// The index that `id` carries, if the whole id is that of such a post. The caller checks that there is one.
    pub fn post_index(&self, id: Uuid) -> Option<ThreadIndex> {
        let post = ThreadIndex(id.as_u128() as u32);
        // A post of the scratch space or the lab is opened at the end.
        let firsts = [post.0, self.messages].map(MessageIndex);
        firsts.into_iter().any(|first| self.post_id(post, first) == id).then_some(post)
    }

    /// Whether [`Self::created_at`] lies in the millisecond that begins at `start`. Both sides are
    /// multiplied by the count of messages, which spares dividing by it.
    #[inline]
    fn is_created_in(&self, message: MessageIndex, start: Micros) -> bool {
        let count = i128::from(self.messages);
        let nth = (i128::from(message.0) + 1).min(count);
        let past_start = nth * i128::from(self.span) - count * i128::from(start.0 - START.0);
        (0..1000 * count).contains(&past_start)
    }

    /// Time, seed, kind, index. Only the index varies within a millisecond, so ids rise with it.
    #[inline]
    fn id(&self, time: Micros, kind: u8, index: u32) -> Uuid {
        let millisecond = ((time.0 / 1000) as u128) << UUID_TIME_BIT;
        Uuid::from_u128(millisecond | self.common_bits | u128::from(kind) << u32::BITS | u128::from(index))
    }
}

/// How far a load moved the corpus in time. Whole milliseconds, so that ids and times move alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Offset(pub i64);

impl Offset {
    /// The offset that ends the corpus at `now`, or less than a millisecond before.
    pub fn ending_at(timeline: &Timeline, now: Micros) -> Self {
        Self((now.0 - timeline.end().0).div_euclid(1000))
    }

    /// A time of the artifacts, as loaded.
    pub fn time(self, time: Micros) -> Micros {
        Micros(time.0 + self.0 * 1000)
    }

    /// An id of the artifacts, as loaded.
    #[inline]
    pub fn id(self, id: Uuid) -> Uuid {
        Uuid::from_u128(id.as_u128().wrapping_add_signed(i128::from(self.0) << UUID_TIME_BIT))
    }

    /// The offset that leads back to the artifacts.
    #[inline]
    pub fn reversed(self) -> Self {
        Self(-self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timeline(messages: u32, days: i64) -> Timeline {
        Timeline::spanning(1, messages, days as u32)
    }

    #[test]
    fn times_are_exact_at_the_largest_sizes() {
        let line = timeline(999_999_937, 3650);
        for index in [0, 1, 500_000_000, 999_999_936] {
            let exact = (i128::from(index) + 1) * i128::from(line.span) / 999_999_937;
            assert_eq!(i128::from(line.created_at(MessageIndex(index)).0 - START.0), exact);
        }
    }

    #[test]
    fn ids_rise_within_one_millisecond() {
        let line = timeline(1_000_000_000, 1);
        let ids: Vec<_> = (0..1000).map(|index| line.message_id(MessageIndex(index))).collect();
        assert!(ids.windows(2).all(|pair| pair[0] < pair[1]));
        assert_eq!(ids[0].get_version_num(), 7);
    }

    #[test]
    fn an_id_is_known_only_if_every_bit_matches() {
        let line = timeline(1000, 365);
        let id = line.message_id(MessageIndex(7));
        assert_eq!(line.message_index(id), Some(MessageIndex(7)));
        for bit in 0..128 {
            assert_eq!(line.message_index(Uuid::from_u128(id.as_u128() ^ (1 << bit))), None);
        }
        assert_eq!(line.message_index(line.post_id(ThreadIndex(7), MessageIndex(7))), None);
    }

    #[test]
    fn an_id_is_known_in_its_own_millisecond_alone() {
        for (messages, days) in [(1, 1), (1000, 365), (86_400_001, 1), (999_999_937, 1), (1_000_000_000, 7300)] {
            let line = timeline(messages, days);
            for message in (0..3000).chain(messages - 1..messages + 2).map(MessageIndex) {
                let id = line.message_id(message);
                assert_eq!(line.message_index(id), Some(message));
                assert_eq!(line.message_index(Offset(1).id(id)), None);
                assert_eq!(line.message_index(Offset(-1).id(id)), None);
            }
        }
    }

    #[test]
    fn an_offset_moves_time_and_id_alike_in_both_directions() {
        let line = timeline(1000, 365);
        let last = line.message_id(MessageIndex(999));
        for now in [1_800_000_000_123_456, 1_600_000_000_123_456] {
            let offset = Offset::ending_at(&line, Micros(now));
            assert_eq!(offset.time(line.end()), Micros(now - 456));
            assert_eq!(offset.id(last).as_u128() >> UUID_TIME_BIT, now as u128 / 1000);
            assert_eq!(offset.reversed().id(offset.id(last)), last);
        }
    }
}
