//! The plain spellings that a server may give to German letters.

/// `word` without umlauts, and with `ss` for `ß`.
pub(super) fn fold(word: &str) -> String {
    fold_umlauts(word).replace('ß', "ss")
}

/// `word` without umlauts.
pub(super) fn fold_umlauts(word: &str) -> String {
    word.replace('ä', "a").replace('ö', "o").replace('ü', "u")
}
