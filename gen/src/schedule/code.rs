//! Queries for the identifiers of source files, and for their parts.

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Class, Language};
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::truth::Style;

use super::question::Question;
use super::quotes::Quotes;
use crate::corpus::Corpus;
use crate::random::{pick, weighted};

/// A query for a name in a file that `searcher` may read.
pub(super) fn ask<R: Rng>(corpus: &Corpus, rng: &mut R, searcher: u32) -> Result<Question> {
    let shares = corpus.scenario.class_shares(PhaseKind::Code);
    let (class, _) = shares[rng.sample(weighted(shares.iter().map(|(_, share)| *share)))];
    let quotes = Quotes::new(corpus, searcher, *pick(rng, Language::ALL));
    let mut source = String::new();
    let mut names = quotes.sample_messages(rng, 1, "an identifier", |rng, message, placement| {
        corpus.compose_code(message, placement, &mut source);
        let names = Vec::from_iter(identifiers_in(&source).flat_map(|identifier| names_of(identifier, class)));
        (!names.is_empty()).then(|| pick(rng, &names).clone())
    })?;
    Ok(Question::new(class, None, names.remove(0)))
}

fn identifiers_in(source: &str) -> impl Iterator<Item = &str> {
    let words = source.split(|sign: char| !sign.is_alphabetic() && sign != '_');
    words.filter(|word| word.len() > 1 && word.contains(|sign: char| sign == '_' || sign.is_uppercase()))
}

/// What a query of `class` may ask of `identifier`.
fn names_of(identifier: &str, class: Class) -> Vec<String> {
    match (class, Style::split(identifier)) {
        (Class::Identifier, _) => vec![identifier.into()],
        (Class::SnakePart, (Style::Snake, parts)) | (Class::CamelPart, (Style::Camel, parts)) => parts,
        _ => vec![],
    }
}
