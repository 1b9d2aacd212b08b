//! The function words of the corpus.

use searchbench_shared::artifacts::Language;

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
