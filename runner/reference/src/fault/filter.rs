//! The faults that read a query wrongly.

use deadpool_postgres::Transaction;

use super::Fault;
use crate::problem::Result;
use crate::search::page::interpret;
use crate::search::tsquery::{AS_WRITTEN, MessageQuery, STEMMED, quote};
use crate::search::{lexemes, syntax};

/// The query as `fault` reads it, for a searcher who writes in `language`.
pub(super) async fn misread(
    fault: Fault,
    transaction: &Transaction<'_>,
    language: &str,
    text: &str,
) -> Result<MessageQuery> {
    let mut terms = syntax::parse(text);
    let (excludes, has_phrase) = (terms.iter().any(|term| term.excluded), text.contains('"'));
    if fault == Fault::IgnoreNegation {
        terms.retain(|term| !term.excluded);
    }
    let query = interpret(transaction, &terms).await?;
    let parsed_in = async |languages: &[&str]| -> Result<String> {
        let sql = "SELECT coalesce(string_agg('(' || nullif(query::text, '') || ')', ' | '), '')
                   FROM unnest($1::text[]) AS language, websearch_to_tsquery(language::regconfig, $2) AS query";
        Ok(transaction.query_one(sql, &[&languages, &text]).await?.get(0))
    };
    let filter = match fault {
        Fault::OrNegation if excludes => parsed_in(&["german", "english"]).await?,
        Fault::OneLanguage if !excludes && !has_phrase => parsed_in(&[language]).await?,
        Fault::PhraseSeam => query.filter.replace(AS_WRITTEN, "").replace(STEMMED, ""),
        Fault::PhraseAsAnd => query.filter.replace(" <-> ", " & "),
        Fault::NoStemming => {
            let words = lexemes::split(transaction, &Vec::from_iter(terms.iter().map(|term| term.text))).await?;
            let conditions = terms.iter().zip(words).filter(|(_, words)| !words.is_empty()).map(|(term, words)| {
                let as_written = Vec::from_iter(words.iter().map(|word| quote(&word.exact, AS_WRITTEN)));
                format!("{}({})", if term.excluded { "!" } else { "" }, as_written.join(" <-> "))
            });
            Vec::from_iter(conditions).join(" & ")
        }
        _ => return Ok(query),
    };
    Ok(MessageQuery { lookup: filter.clone(), filter, pairs: Vec::new(), ..query })
}
