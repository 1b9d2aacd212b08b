//! The words and names of a lab. None of them occurs in a corpus, or comes twice.

use std::collections::HashSet;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::random::{Stream, pick};

/// Without a vowel, no stemmer changes a word, and no query of a corpus is a part of it.
const LETTERS: &[u8] = b"bcdjkmqvxz";
const WORD_LETTERS: usize = 12;
/// A corpus numbers its spaces and users with fewer digits.
const NUMBERS: std::ops::Range<u32> = 1_000_000..10_000_000;

pub(super) struct Names {
    seed: u64,
    rng: Pcg64Mcg,
    numbers: HashSet<u32>,
}

impl Names {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, rng: Stream::new(seed, "lab").at(0), numbers: HashSet::new() }
    }

    /// Draws from the stream of one scene from now on, so that a scene is the same whichever others there are.
    pub(super) fn enter(&mut self, scene: &str) {
        self.rng = Stream::new(self.seed, &format!("lab {scene}")).at(0);
    }

    pub(super) fn word(&mut self) -> String {
        (0..WORD_LETTERS).map(|_| char::from(*pick(&mut self.rng, LETTERS))).collect()
    }

    /// A name in the form that the corpus's have, as target files know searchbench's rows by that.
    pub(super) fn name(&mut self, kind: &str) -> String {
        loop {
            let number = self.rng.random_range(NUMBERS);
            if self.numbers.insert(number) {
                return format!("{kind}-{number}");
            }
        }
    }
}
