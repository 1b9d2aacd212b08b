//! Finds the newest visible matches, and reads few other rows.
//!
//! The index yields matches in no useful order, and each costs a page of the table. So it is asked
//! for one window of time after the other, newest first, each as long as the missing matches need.

use std::collections::HashSet;

use deadpool_postgres::Transaction;
use jiff::Timestamp;
use tokio_postgres::Row;
use uuid::Uuid;

use super::filter::{Filter, Sort};
use super::tsquery::MessageQuery;
use super::window::{self, Window};
use crate::access::rights::{Item, Rights};
use crate::bindings::Bindings;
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

/// The index goes through all the channels that it is asked for at each of its steps. More than
/// this many are therefore asked for in batches.
const MOST_CHANNELS_AT_ONCE: usize = 128;
/// The channels in one batch.
const BATCH: usize = 64;
/// With more channels than this, it is faster to read the hidden matches too and drop them.
const MOST_INDEXED_CHANNELS: usize = 512;

/// How the matches in hidden channels are dropped.
#[derive(Clone, Copy)]
enum ChannelFilter {
    /// By the index, in one look-up.
    AtOnce,
    /// By the index, in this many look-ups.
    InBatches(usize),
    /// After their rows are read.
    OnRows,
}

impl ChannelFilter {
    /// How often the index is asked for one window.
    fn batches(self) -> usize {
        match self {
            Self::InBatches(batches) => batches,
            Self::AtOnce | Self::OnRows => 1,
        }
    }
}

/// A visible match.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// The message's id.
    pub id: Uuid,
    /// Its channel.
    pub channel: Uuid,
    /// The higher, the better.
    pub score: f64,
}

impl From<&Row> for Candidate {
    fn from(row: &Row) -> Self {
        Self { id: row.get("id"), channel: row.get("channel_id"), score: row.get("score") }
    }
}

/// What one user looks for.
pub struct Search<'a> {
    /// The transaction, whose statements all see the same rows.
    pub transaction: &'a Transaction<'a>,
    /// What must match.
    pub query: &'a MessageQuery,
    /// What else must hold of a match.
    pub narrowed: &'a Filter,
    /// What the user may read.
    pub rights: &'a Rights,
    /// The time from which ages are counted; the transaction's start by default.
    pub as_of: Option<Timestamp>,
}

impl Search<'_> {
    /// The matches up to `highest_id`, newest first: all of them, or more than [`CAP`].
    pub async fn newest(&self, highest_id: Uuid) -> Result<Vec<Candidate>> {
        let mut found = self.in_channels(highest_id).await?;
        if !self.rights.shared_messages.is_empty() {
            found.extend(self.in_shares(highest_id).await?);
        }
        if !self.rights.moderated_channels.is_empty() {
            found.extend(self.in_notes(highest_id).await?);
        }
        found.sort_unstable_by(|a, b| b.id.cmp(&a.id).then(b.score.total_cmp(&a.score)));
        found.dedup_by_key(|candidate| candidate.id);
        Ok(found)
    }

    /// The newest matches in the user's channels, in any order: all of them, or more than [`CAP`].
    async fn in_channels(&self, mut highest_id: Uuid) -> Result<Vec<Candidate>> {
        let mut found = Vec::new();
        let mut ticks = FIRST_TICKS;
        let mut most_ticks = u64::MAX;
        // Each batch makes a further window dearer, and so is worth more matches to spare.
        let margin = MARGIN * self.filter().batches();
        let excess = EXCESS * self.filter().batches();
        while let Some(window) = self.window(highest_id, ticks.min(most_ticks)).await? {
            let limit = window.can_be_split().then_some(CAP - found.len() + excess);
            let matches = self.matches(&window, limit).await?;
            if Some(matches.len()) == limit {
                most_ticks = ticks_with(&matches) / 2;
                continue;
            }
            found.extend(&matches);
            let Some(older) = window.before().filter(|_| found.len() <= CAP) else { break };
            highest_id = older;
            ticks = window.ticks * (CAP - found.len() + margin) as u64 / (matches.len() + DOUBT) as u64;
            most_ticks = most_ticks.max(1).saturating_mul(2);
        }
        Ok(found)
    }

    fn filter(&self) -> ChannelFilter {
        match self.rights.channels.len() {
            count if count <= MOST_CHANNELS_AT_ONCE => ChannelFilter::AtOnce,
            count if count <= MOST_INDEXED_CHANNELS => ChannelFilter::InBatches(count.div_ceil(BATCH)),
            _ => ChannelFilter::OnRows,
        }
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
        let mut bindings = Bindings::default();
        let looked_up = self.look_up(window, &mut bindings);
        let source = match self.filter() {
            ChannelFilter::AtOnce => {
                let channels = bindings.bind(&self.rights.channels);
                format!("{looked_up} AND ARRAY[channel_id] && (SELECT {channels}::uuid[])")
            }
            ChannelFilter::InBatches(batches) => {
                let channels = bindings.bind(&self.rights.channels);
                format!(
                    "SELECT batch.* FROM generate_series(0, {batches} * {BATCH} - 1, {BATCH}) AS done, LATERAL (
                         {looked_up} AND ARRAY[channel_id] && ({channels}::uuid[])[done + 1 : done + {BATCH}] OFFSET 0
                     ) AS batch"
                )
            }
            ChannelFilter::OnRows => format!("{looked_up} AND {}", self.rights.in_channels(&mut bindings)),
        };
        self.score(&source, bindings, window.newest, limit).await
    }

    /// The query for what the index has in `window`, less hidden items. It lacks the condition on the channel.
    fn look_up<'a>(&'a self, window: &'a Window, bindings: &mut Bindings<'a>) -> String {
        // The subqueries hide the values from the planner, which then expects few rows and takes the index.
        let mut sql = format!(
            "SELECT id, channel_id, author_id, created_at, search_vector FROM messages
             WHERE search_vector @@ (SELECT {}::text::tsquery) AND deleted_at IS NULL{}",
            bindings.bind(&self.query.lookup),
            self.rights.and_not_hidden(Item::Message, bindings)
        );
        if let Some(periods) = &window.periods {
            sql += &format!(" AND periods(id) && (SELECT {}::text[])", bindings.bind(periods));
        }
        for readings in &self.query.pairs {
            sql += &format!(
                " AND word_pairs(search_vector) && ARRAY(SELECT unnest(word_pairs(unnest({}::text[])::tsvector)))",
                bindings.bind(readings)
            );
        }
        sql
    }

    /// The matches among the messages that are shared with the user. They are few, so all are read.
    async fn in_shares(&self, highest_id: Uuid) -> Result<Vec<Candidate>> {
        let mut bindings = Bindings::default();
        let source = format!(
            "SELECT id, channel_id, author_id, created_at, search_vector FROM messages
             WHERE id = ANY ({}) AND deleted_at IS NULL",
            bindings.bind(&self.rights.shared_messages)
        );
        self.score(&source, bindings, highest_id, None).await
    }

    /// The messages with a matching note that the user may read, once for each such note.
    async fn in_notes(&self, highest_id: Uuid) -> Result<Vec<Candidate>> {
        let mut bindings = Bindings::default();
        let source = format!(
            "SELECT messages.id, channel_id, messages.author_id, created_at, notes.search_vector
             FROM message_notes AS notes JOIN messages ON messages.id = message_id
             WHERE notes.search_vector @@ (SELECT {}::text::tsquery) AND deleted_at IS NULL
               AND channel_id = ANY ({}) AND {}",
            bindings.bind(&self.query.lookup),
            bindings.bind(&self.rights.moderated_channels),
            self.rights.allow(Item::Message, &mut bindings)
        );
        self.score(&source, bindings, highest_id, None).await
    }

    /// The rows of the query `source` that match, up to `highest_id`.
    async fn score(
        &self,
        source: &str,
        bindings: Bindings<'_>,
        highest_id: Uuid,
        limit: Option<usize>,
    ) -> Result<Vec<Candidate>> {
        let limit = limit.map(|limit| limit as i64);
        // Rebound with a shorter lifetime, so that it can borrow from this function.
        let mut bindings = bindings;
        // `OFFSET 0` keeps the outer conditions from the search index, and from the primary key.
        let sql = format!(
            "SELECT id, channel_id, {weight} * ts_rank(search_vector, (SELECT {wanted}::text::tsquery), 1) / (
                 1 + greatest(date_part('epoch', coalesce({as_of}, now()) - created_at), 0) / (30 * 86400)
             ) AS score
             FROM ({source} OFFSET 0) AS visible
             WHERE id <= {highest_id} AND search_vector @@ (SELECT {filter}::text::tsquery){narrowed} LIMIT {limit}",
            weight = u8::from(self.narrowed.sort == Sort::Best),
            narrowed = self.narrowed.conditions(&mut bindings),
            wanted = bindings.bind(&self.query.wanted),
            as_of = bindings.bind(&self.as_of),
            highest_id = bindings.bind(&highest_id),
            filter = bindings.bind(&self.query.filter),
            limit = bindings.bind(&limit)
        );
        let rows = self.transaction.query(&sql, bindings.values()).await?;
        Ok(rows.iter().map(Candidate::from).collect())
    }
}

/// How many ticks hold one of `matches`.
fn ticks_with(matches: &[Candidate]) -> u64 {
    matches.iter().map(|candidate| window::tick(candidate.id)).collect::<HashSet<_>>().len() as u64
}
