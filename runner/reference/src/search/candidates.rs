//! Finds the newest visible matches, and reads few other rows.
//!
//! The index yields matches in no useful order, and each costs a page of the table. So it is asked
//! for one window of time after the other, newest first, each as long as the missing matches need.

use std::cmp::Reverse;
use std::collections::HashSet;

use deadpool_postgres::Transaction;
use jiff::Timestamp;
use tokio_postgres::types::ToSql;
use uuid::Uuid;

use super::tsquery::MessageQuery;
use super::window::{self, Window};
use crate::problem::Result;

/// How many of the newest matches are ranked.
pub const CAP: usize = 2_000;

/// The length of the first window: about 18 hours.
const FIRST_TICKS: u64 = 64;
/// A window aims at this many matches more than are missing, so that it seldom falls just short.
const MARGIN: usize = 50;
/// A window with this many matches more than are missing is given up for a shorter one.
const EXCESS: usize = 1_000;
/// Added to a window's matches, since a few of them say little about how rare they are.
const DOUBT: usize = 3;

/// A visible match.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// The message's id.
    pub id: Uuid,
    /// The higher, the better.
    pub score: f64,
}

/// What one user looks for.
pub struct Search<'a> {
    /// The transaction, whose statements all see the same rows.
    pub transaction: &'a Transaction<'a>,
    /// What must match.
    pub query: &'a MessageQuery,
    /// The channels that the user may read.
    pub channels: &'a [Uuid],
    /// The time from which ages are counted; the transaction's start by default.
    pub as_of: Option<Timestamp>,
}

impl Search<'_> {
    /// The matches up to `highest_id`, newest first: all of them, or more than [`CAP`].
    pub async fn newest(&self, mut highest_id: Uuid) -> Result<Vec<Candidate>> {
        let mut found = Vec::new();
        let mut ticks = FIRST_TICKS;
        let mut most_ticks = u64::MAX;
        while let Some(window) = self.window(highest_id, ticks.min(most_ticks)).await? {
            let limit = window.can_be_split().then_some(CAP - found.len() + EXCESS);
            let matches = self.matches(&window, limit).await?;
            if Some(matches.len()) == limit {
                most_ticks = ticks_with(&matches) / 2;
                continue;
            }
            found.extend(&matches);
            let Some(older) = window.before().filter(|_| found.len() <= CAP) else { break };
            highest_id = older;
            ticks = window.ticks * (CAP - found.len() + MARGIN) as u64 / (matches.len() + DOUBT) as u64;
            most_ticks = most_ticks.max(1).saturating_mul(2);
        }
        found.sort_unstable_by_key(|candidate: &Candidate| Reverse(candidate.id));
        Ok(found)
    }

    /// The window that ends with the newest message up to `highest_id`, if there is one.
    async fn window(&self, highest_id: Uuid, ticks: u64) -> Result<Option<Window>> {
        let sql = "SELECT (SELECT id FROM messages ORDER BY id LIMIT 1) AS oldest, id AS newest
                   FROM messages WHERE id <= $1 ORDER BY id DESC LIMIT 1";
        let ends = self.transaction.query_opt(sql, &[&highest_id]).await?;
        Ok(ends.map(|ends| Window::new(ends.get("oldest"), ends.get("newest"), ticks)))
    }

    /// The matches in `window`, in any order.
    async fn matches(&self, window: &Window, limit: Option<usize>) -> Result<Vec<Candidate>> {
        let limit = limit.map(|limit| limit as i64);
        let MessageQuery { filter, wanted, lookup, pairs } = self.query;
        let mut parameters: Vec<&(dyn ToSql + Sync)> =
            vec![lookup, &self.channels, wanted, &self.as_of, &window.newest, filter, &limit];
        let mut narrowing = String::new();
        if let Some(periods) = &window.periods {
            parameters.push(periods);
            narrowing += &format!(" AND periods(id) && (SELECT ${}::text[])", parameters.len());
        }
        for readings in pairs {
            parameters.push(readings);
            narrowing += &format!(
                " AND word_pairs(search_vector) && ARRAY(SELECT unnest(word_pairs(unnest(${}::text[])::tsvector)))",
                parameters.len()
            );
        }
        // The subqueries hide the values from the planner, which then expects few rows and takes the
        // index. `OFFSET 0` keeps the outer conditions from it, and from the primary key.
        let sql = format!(
            "SELECT id, ts_rank(search_vector, (SELECT $3::text::tsquery), 1) / (
                 1 + greatest(date_part('epoch', coalesce($4, now()) - created_at), 0) / (30 * 86400)
             ) AS score
             FROM (
                 SELECT id, created_at, search_vector FROM messages
                 WHERE search_vector @@ (SELECT $1::text::tsquery) AND deleted_at IS NULL
                   AND ARRAY[channel_id] && (SELECT $2::uuid[]){narrowing}
                 OFFSET 0
             ) AS visible
             WHERE id <= $5 AND search_vector @@ (SELECT $6::text::tsquery) LIMIT $7"
        );
        let rows = self.transaction.query(&sql, &parameters).await?;
        Ok(rows.iter().map(|row| Candidate { id: row.get("id"), score: row.get("score") }).collect())
    }
}

/// How many ticks hold one of `matches`.
fn ticks_with(matches: &[Candidate]) -> u64 {
    matches.iter().map(|candidate| window::tick(candidate.id)).collect::<HashSet<_>>().len() as u64
}
