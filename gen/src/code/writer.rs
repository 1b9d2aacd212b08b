//! Puts a source file together from snippets.
//!
//! In a snippet, `$a` to `$d` stand for identifiers in `snake_case`, `$A` to `$C` for some in `CamelCase`, and `$K` for
//! a constant. These recur within an item. `$w` is a few words, `$n` a number, and `$s` some statements.
//!
//! No name follows a dot, or stands between `<` and `>` or between `&` and `;`. A tokenizer may take those for a host,
//! a tag or an entity, and then need not find them.

use std::fmt::Write;
use std::ops::RangeInclusive;

use rand::{Rng, RngExt};
use searchbench_shared::artifacts::Word;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::scenario;
use searchbench_shared::truth::{Names, Style};

use super::glossary::Glossary;
use crate::random::{Stream, pick};

const ITEMS_PER_FILE: RangeInclusive<u32> = 1..=4;
const STATEMENTS_PER_BLOCK: RangeInclusive<u32> = 1..=3;
const WORDS_PER_COMMENT: RangeInclusive<u32> = 2..=6;

const ITEMS: &[&str] = &[
    "use crate::$a::{$A, $B};",
    "/// $w.\npub const $K: u32 = $n;",
    "/// $w.\npub struct $A {\n    pub $a: u32,\n    // $w\n    $b: $B,\n    $c: bool,\n}",
    "pub enum $A {\n    $B,\n    /// $w.\n    $C(u32),\n}",
    "/// $w.\npub fn $a($b: u32, $c: $A) -> u32 {\n    $s\n    $b\n}",
    "fn $a(mut $b: u32) {\n    $s\n}",
    "impl $A {\n    /// $w.\n    pub fn $a(&self, $b: $B) {\n        $s\n    }\n}",
    "#[test]\nfn $a() {\n    $s\n    assert!($c($n));\n}",
];
const STATEMENTS: &[&str] = &[
    "let $d = $c($b, $n);",
    "let mut $d = $B::$c(\"$w\");",
    "// $w\n$b += $K;",
    "if $b > $n {\n    return $c($d);\n} else {\n    $b = $n;\n}",
    "for $d in $c($n) {\n    $b += $d;\n}",
    "while $b != $n {\n    $b = $c($b);\n}",
    "match $d {\n    $A::$C($b) => $c($b),\n    _ => panic!(\"$w\"),\n}",
];

/// What is needed to write the source file of any message, alone and in any order.
#[derive(Debug)]
pub(crate) struct Code {
    glossary: Glossary,
    /// Reads the terms of what is written.
    pub(crate) names: Names,
    files: Stream,
}

impl Code {
    pub(crate) fn new(seed: u64, shape: &scenario::Corpus) -> Self {
        let glossary = Glossary::new(seed, shape);
        Self { names: Names::new(glossary.rows()), glossary, files: Stream::new(seed, "code") }
    }

    /// Its rows of the vocabulary.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Word> {
        self.glossary.rows()
    }

    /// Appends the items of the file of `message` to `text`, each after an empty line.
    pub(crate) fn write(&self, message: MessageIndex, text: &mut String) {
        let rng = &mut self.files.at(message.0);
        for _ in 0..rng.random_range(ITEMS_PER_FILE) {
            let snake = std::array::from_fn(|_| self.glossary.any_identifier(rng, Style::Snake));
            let camel = std::array::from_fn(|_| self.glossary.any_identifier(rng, Style::Camel));
            let snippet = pick(rng, ITEMS);
            text.push_str("\n\n");
            Item { glossary: &self.glossary, snake, camel, rng, text }.fill(snippet, 0);
        }
    }
}

/// One item that is being written.
struct Item<'a, R> {
    glossary: &'a Glossary,
    /// The names for `$a` to `$d`, and for `$K`.
    snake: [&'a str; 5],
    camel: [&'a str; 3],
    rng: &'a mut R,
    text: &'a mut String,
}

impl<R: Rng> Item<'_, R> {
    /// Writes `snippet`. Its lines after the first move right by `indent` spaces.
    fn fill(&mut self, snippet: &str, indent: usize) {
        for (nth, line) in snippet.lines().enumerate() {
            if nth > 0 {
                self.break_line(indent);
            }
            let mut pieces = line.split('$');
            let start = pieces.next().unwrap_or_default();
            self.text.push_str(start);
            for piece in pieces {
                self.put(piece.as_bytes()[0], indent + start.len());
                self.text.push_str(&piece[1..]);
            }
        }
    }

    /// Writes what the `letter` after a dollar sign stands for. Statements line up at `column`.
    fn put(&mut self, letter: u8, column: usize) {
        match letter {
            b'a'..=b'd' => self.text.push_str(self.snake[usize::from(letter - b'a')]),
            b'A'..=b'C' => self.text.push_str(self.camel[usize::from(letter - b'A')]),
            b'K' => self.text.push_str(&self.snake[4].to_ascii_uppercase()),
            b'n' => write!(self.text, "{}", self.rng.random_range(0..100u32)).expect("a string takes any text"),
            b'w' => self.words(),
            _ => self.statements(column),
        }
    }

    fn words(&mut self) {
        for nth in 0..self.rng.random_range(WORDS_PER_COMMENT) {
            self.text.push_str(if nth > 0 { " " } else { "" });
            self.text.push_str(self.glossary.any_part(self.rng));
        }
    }

    fn statements(&mut self, column: usize) {
        for nth in 0..self.rng.random_range(STATEMENTS_PER_BLOCK) {
            if nth > 0 {
                self.break_line(column);
            }
            let statement = pick(self.rng, STATEMENTS);
            self.fill(statement, column);
        }
    }

    fn break_line(&mut self, indent: usize) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(' ', indent));
    }
}
