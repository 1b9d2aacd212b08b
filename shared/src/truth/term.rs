//! Words as numbers.

use crate::artifacts::Language;

/// One form of one word, as a small number. A rarer family has a higher one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    const ENDING_BITS: u32 = 3;
    /// The names of source code have the families from this one on.
    const FIRST_NAME: u32 = 1 << 24;
    pub(super) const PROBE: Self = Self(0);
    pub(super) const ABSENT: Self = Self(1 << Self::ENDING_BITS);

    /// The word at `position` among its language's rows of the vocabulary, from 1, with the ending
    /// at `ending` of [`endings`](super::endings). Position 0 is the probe term, in either language.
    pub fn new(language: Language, position: u32, ending: u32) -> Self {
        let family = position << 1 | (language as u32 * u32::from(position > 0));
        Self(family << Self::ENDING_BITS | ending)
    }

    /// One `form` of the name in source code that has this `number`.
    pub(super) fn of_name(number: u32, form: u32) -> Self {
        Self((Self::FIRST_NAME + number) << Self::ENDING_BITS | form)
    }

    /// The number of its name, if it is a term of source code.
    pub fn name_number(self) -> Option<u32> {
        self.family().checked_sub(Self::FIRST_NAME)
    }

    /// The term as a position in a slice.
    pub fn at(self) -> usize {
        self.0 as usize
    }

    pub(super) fn is_kin_of(self, other: Self) -> bool {
        self.family() == other.family()
    }

    pub(super) fn family(self) -> u32 {
        self.0 >> Self::ENDING_BITS
    }

    pub(super) fn ending(self) -> usize {
        self.at() % (1 << Self::ENDING_BITS)
    }
}
