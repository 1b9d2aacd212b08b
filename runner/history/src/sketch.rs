//! A set of words as 256 bits. That shows when a text has a word which another lacks, and holds neither.

use std::hash::Hasher;

use fnv::FnvHasher;

const BYTES: usize = 32;

/// One bit for each word. Hundreds of a vocabulary's words share each bit.
#[derive(Default)]
pub struct Sketch([u8; BYTES]);

impl Sketch {
    /// Adds a word. Only its letters and digits count, in any case.
    pub fn add(&mut self, word: &str) {
        let mut letters =
            word.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).peekable();
        if letters.peek().is_none() {
            return;
        }
        let mut hasher = FnvHasher::default();
        letters.for_each(|letter| hasher.write(&u32::from(letter).to_le_bytes()));
        let bit = hasher.finish().to_le_bytes().into_iter().fold(0, |folded, byte| folded ^ byte);
        self.0[usize::from(bit / 8)] |= 1 << (bit % 8);
    }

    /// The form that a row holds.
    pub fn to_text(&self) -> String {
        hex::encode(self.0)
    }

    /// Reads that form.
    pub fn from_text(text: &str) -> anyhow::Result<Self> {
        let mut sketch = Self::default();
        hex::decode_to_slice(text, &mut sketch.0)?;
        Ok(sketch)
    }

    /// How many of its words `other` lacks, at least.
    pub fn beyond(&self, other: &Self) -> u32 {
        self.0.iter().zip(other.0).map(|(own, other)| (own & !other).count_ones()).sum()
    }
}
