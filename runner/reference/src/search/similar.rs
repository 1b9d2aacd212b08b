//! Finds the messages that are most like a text, however little that is, as a retriever for a language model does.
//!
//! A text stands for the set of its words, and two texts are as near as the cosine of those sets. No index helps.

use deadpool_postgres::Transaction;

use super::candidates::Candidate;
use super::filter::{Filter, Sort};
use crate::access::rights::{Item, Rights};
use crate::bindings::Bindings;
use crate::problem::Result;

/// So many of the live messages that `rights` allow, the nearest to `text` first.
pub async fn nearest(
    transaction: &Transaction<'_>,
    text: &str,
    rights: &Rights,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<Candidate>> {
    let mut bindings = Bindings::default();
    let sql = format!(
        "SELECT id, channel_id, {weight} * (
             length(search_vector) - length(ts_delete(search_vector, (SELECT tsvector_to_array(to_tsvector('simple', {text}::text)))))
         ) / sqrt(length(search_vector) + 1) AS score
         FROM messages WHERE deleted_at IS NULL AND {allowed}{narrowed}
         ORDER BY score DESC, id DESC LIMIT {limit}",
        weight = u8::from(filter.sort == Sort::Best),
        text = bindings.bind(&text),
        allowed = rights.allow(Item::Message, &mut bindings),
        narrowed = filter.conditions(&mut bindings),
    );
    Ok(transaction.query(&sql, bindings.values()).await?.iter().map(Candidate::from).collect())
}
