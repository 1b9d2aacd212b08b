//! From the terms of a query to one page of matching messages.

use deadpool_postgres::Transaction;
use jiff::Timestamp;
use serde::Serialize;
use tokio_postgres::Row;
use uuid::Uuid;

use super::candidates::{CAP, Candidate, Search};
use super::counts::Counts;
use super::cursor::Cursor;
use super::filter::Filter;
use super::segments::{self, Segment};
use super::tsquery::MessageQuery;
use super::{lexemes, similar, syntax};
use crate::access::rights::Rights;
use crate::problem::{Problem, Result};

/// The most hits in one answer.
pub const PAGE_SIZE: usize = 20;

/// The answer of the message search.
#[derive(Default, Serialize)]
pub struct SearchPage {
    /// The best first.
    pub items: Vec<Hit>,
    /// Whether there were more matches than are ranked.
    pub candidates_capped: bool,
    /// Where the next page starts, if there is one.
    pub next_cursor: Option<String>,
    /// Left out unless the request asks for them.
    #[serde(flatten)]
    pub counts: Option<Counts>,
    /// Only a fault quotes a message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quoted: Option<Hit>,
}

/// One match.
#[derive(Serialize)]
pub struct Hit {
    kind: &'static str,
    /// The message, without its text.
    pub message: Found,
    /// Its text.
    pub segments: Vec<Segment>,
    score: f64,
}

/// Where a match stands.
#[derive(Serialize)]
pub struct Found {
    /// The message's id.
    pub id: Uuid,
    /// Its channel.
    pub channel_id: Uuid,
    thread_id: Uuid,
    thread_seq: i64,
    author_id: Uuid,
    /// When it was written.
    pub created_at: Timestamp,
}

/// The search that a query's terms ask for.
pub async fn interpret(transaction: &Transaction<'_>, terms: &[syntax::Term<'_>]) -> Result<MessageQuery> {
    let texts: Vec<_> = terms.iter().map(|term| term.text).collect();
    let words = lexemes::split(transaction, &texts).await?;
    let terms: Vec<_> = terms.iter().map(|term| term.excluded).zip(words).collect();
    MessageQuery::new(&terms).ok_or_else(|| Problem::Invalid("q: needs a word that is not excluded".into()))
}

/// One page of the matches that `rights` allow.
pub async fn find(
    transaction: &Transaction<'_>,
    query: &MessageQuery,
    narrowed: &Filter,
    rights: &Rights,
    cursor: Option<&Cursor>,
) -> Result<SearchPage> {
    let as_of = cursor.map(|cursor| cursor.as_of);
    let highest_id = cursor.map_or(Uuid::max(), |cursor| cursor.newest_id);
    let matches = Search { transaction, query, narrowed, rights, as_of }.newest(highest_id).await?;
    let ranked = rank(&matches, cursor);
    let shown = &ranked[..ranked.len().min(PAGE_SIZE)];
    let rows = highlight(transaction, shown, &query.wanted).await?;
    let next_cursor = rows.last().filter(|_| ranked.len() > PAGE_SIZE).map(|last| Cursor {
        as_of: as_of.unwrap_or_else(|| last.get("now")),
        newest_id: matches[0].id,
        last_score: last.get("score"),
        last_id: last.get("id"),
    });
    Ok(SearchPage {
        items: rows.iter().map(Hit::from).collect(),
        candidates_capped: matches.len() > CAP,
        next_cursor: next_cursor.as_ref().map(Cursor::encode),
        counts: Some(Counts::of(&matches)),
        quoted: None,
    })
}

/// The one page of the messages that `rights` allow, and that are most like `text`.
pub async fn find_similar(
    transaction: &Transaction<'_>,
    text: &str,
    narrowed: &Filter,
    rights: &Rights,
) -> Result<SearchPage> {
    let nearest = similar::nearest(transaction, text, rights, narrowed, PAGE_SIZE).await?;
    let items = highlight(transaction, &nearest, "").await?.iter().map(Hit::from).collect();
    Ok(SearchPage { items, counts: Some(Counts::of(&nearest)), ..SearchPage::default() })
}

/// Those of the first [`CAP`] matches that no earlier page has shown, the best first.
fn rank(matches: &[Candidate], cursor: Option<&Cursor>) -> Vec<Candidate> {
    let is_unseen = |candidate: &Candidate| {
        cursor.is_none_or(|cursor| (candidate.score, candidate.id) < (cursor.last_score, cursor.last_id))
    };
    let mut ranked: Vec<_> = matches.iter().take(CAP).copied().filter(is_unseen).collect();
    ranked.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id)));
    ranked
}

/// The rows from which the [`Hit`]s of `shown` are made, in the same order. `wanted` is the tsquery to mark.
/// Only a loaded document can be longer than the 10,000 characters that a hit shows.
async fn highlight(transaction: &Transaction<'_>, shown: &[Candidate], wanted: &str) -> Result<Vec<Row>> {
    let (ids, scores): (Vec<_>, Vec<_>) = shown.iter().map(|candidate| (candidate.id, candidate.score)).unzip();
    let sql = "SELECT id, channel_id, thread_id, thread_seq, author_id, created_at, score, now(),
                      ts_headline(search_language, left(content_md, 10000), (SELECT $3::text::tsquery), $4) AS headline
               FROM unnest($1::uuid[], $2::float8[]) AS page (id, score) JOIN messages USING (id)
               ORDER BY score DESC, id DESC";
    Ok(transaction.query(sql, &[&ids, &scores, &wanted, &segments::HEADLINE_OPTIONS]).await?)
}

impl From<&Row> for Hit {
    fn from(row: &Row) -> Self {
        Self {
            kind: "message",
            message: Found {
                id: row.get("id"),
                channel_id: row.get("channel_id"),
                thread_id: row.get("thread_id"),
                thread_seq: row.get("thread_seq"),
                author_id: row.get("author_id"),
                created_at: row.get("created_at"),
            },
            segments: segments::split(row.get("headline")),
            score: row.get("score"),
        }
    }
}
