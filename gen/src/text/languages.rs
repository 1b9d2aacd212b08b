//! The fixed words of the corpus.

use searchbench_shared::artifacts::Language;

/// Occurs in the probe space alone. No stem has a `q`, so no word of the vocabulary is near it.
pub const PROBE_TERM: &str = "quorvantik";
/// Occurs nowhere. It has the length and shape of the probe term.
pub const ABSENT_TERM: &str = "quelmostik";

/// What a stem may end in. All forms of a stem are its family.
pub fn endings(language: Language) -> &'static [&'static str] {
    match language {
        Language::De => &["", "e", "en", "er", "es", "ung", "ungen", "lich"],
        Language::En => &["", "s", "ed", "ing", "er", "ly"],
    }
}

/// The most common words, most frequent first.
pub(super) fn function_words(language: Language) -> impl Iterator<Item = &'static str> {
    match language {
        Language::De => {
            "der die und in den von zu das mit sich des auf für ist im dem nicht ein eine als \
             auch es an werden aus er hat dass sie nach wird bei einer um am sind noch wie einem über"
        }
        Language::En => {
            "the of and to a in is that it for was on with as be at by this have from \
             or but not are they we you an which their has were if there when so can will about been"
        }
    }
    .split(' ')
}
