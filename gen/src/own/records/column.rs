//! The columns that are wanted of a file, and what becomes of their cells.

use std::fmt::Display;

use anyhow::Result;
use searchbench_shared::BadInput;
use searchbench_shared::text::clipped;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The names that an error lists, and the letters of each.
const MAX_NAMED: usize = 20;
const MAX_NAME_LETTERS: usize = 30;
const NO_BREAK_SPACE: char = '\u{a0}';

/// A column that is wanted.
pub(crate) struct Column {
    /// The scenario's key that names it.
    key: String,
    /// The names that it may have, the likeliest first.
    names: Vec<Name>,
    /// The first of them, as it is written.
    label: String,
    pub(super) is_required: bool,
}

impl Column {
    /// A column that a file must have.
    pub(crate) fn required(key: &str, given: Option<String>, defaults: &[&str]) -> Self {
        Self { is_required: true, ..Self::optional(key, given.filter(|name| !name.is_empty()), defaults) }
    }

    /// A column that a file must have only if its name is `given`. An empty name leaves it out.
    pub(crate) fn optional(key: &str, given: Option<String>, defaults: &[&str]) -> Self {
        let is_required = given.as_ref().is_some_and(|name| !name.is_empty());
        let names: Vec<String> = match given {
            Some(name) => Vec::from_iter(is_required.then_some(name)),
            None => defaults.iter().map(|name| (*name).to_owned()).collect(),
        };
        let label = names.first().cloned().unwrap_or_default();
        Self { key: key.into(), names: names.iter().map(|name| Name::of(name)).collect(), label, is_required }
    }

    /// The place of `name` among its names.
    pub(super) fn rank(&self, name: &Name) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    /// Where it stands among the `header`'s names.
    pub(super) fn position(&self, header: &[String]) -> Option<usize> {
        let ranked = header.iter().enumerate().filter_map(|(at, name)| Some((self.rank(&Name::of(name))?, at)));
        ranked.min().map(|(_, at)| at)
    }

    /// The same, with an error if it is required and not there, or there twice.
    pub(super) fn locate(&self, header: &[String]) -> Result<Option<usize>, BadInput> {
        match self.position(header) {
            None if self.is_required => Err(self.missing(header)),
            Some(at) if header[at + 1..].iter().any(|name| Name::of(name) == Name::of(&header[at])) => {
                Err(BadInput(format!("two columns are called `{}`; rename one", header[at])))
            }
            position => Ok(position),
        }
    }

    /// The error for a file that has the columns of `header`, and not this one.
    pub(super) fn missing(&self, header: &[String]) -> BadInput {
        let named = header.iter().take(MAX_NAMED).map(|name| format!("`{}`", clipped(name, MAX_NAME_LETTERS)));
        let named = Vec::from_iter(named).join(", ");
        BadInput(format!(
            "there is no column `{}`; name the right one in {}. The file has: {named}",
            self.label, self.key
        ))
    }
}

/// The name of a column, in which capitals, spaces and punctuation make no difference.
#[derive(PartialEq)]
pub(super) struct Name(String);

impl Name {
    pub(super) fn of(written: &str) -> Self {
        let mut name = written.to_lowercase();
        name.retain(char::is_alphanumeric);
        Self(name)
    }
}

/// Whether a file is read further.
#[derive(PartialEq)]
pub(crate) enum Next {
    Row,
    Stop,
}

/// Takes the cells of one row. A cell that is null, absent or blank is empty.
pub(crate) trait Visit<const N: usize>: FnMut([String; N]) -> Result<Next> {}

impl<const N: usize, F: FnMut([String; N]) -> Result<Next>> Visit<N> for F {}

/// Hands `visit` tidy `cells`, and blames what it refuses on `place`.
pub(super) fn hand_over<const N: usize>(
    cells: [String; N],
    visit: &mut impl Visit<N>,
    place: impl Display,
) -> Result<Next> {
    visit(cells.map(tidy)).map_err(|error| match error.downcast::<BadInput>() {
        Ok(cause) => blame(place, cause),
        Err(error) => error,
    })
}

/// The error for a flaw in a user's file.
pub(super) fn blame(place: impl Display, cause: impl Display) -> anyhow::Error {
    BadInput(format!("{place}: {cause}")).into()
}

/// `text` without what depends on the system that saved it, and without NUL, which no database takes.
fn tidy(mut text: String) -> String {
    if memchr::memchr2(b'\r', 0, text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
    }
    if !text.is_ascii() && !is_nfc(&text) {
        text = text.nfc().collect();
    }
    if text.contains(NO_BREAK_SPACE) {
        text = text.replace(NO_BREAK_SPACE, " ");
    }
    text.truncate(text.trim_end().len());
    text.drain(..text.len() - text.trim_start().len());
    text
}
