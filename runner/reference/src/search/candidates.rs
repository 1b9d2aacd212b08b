//! The two ways to find the newest visible matches. Both give the same rows.
//!
//! The index reads every visible match, which is slow for a common word. A walk from the newest
//! message stops at the cap, which is slow for a rare word. The planner knows the frequency of the
//! commonest lexemes only, and takes a word's forms for independent, so a sample decides instead.
//!
//! Parameters: $1 the filter, $2 the readable channels, $3 the highest id, $4 the cap.

use deadpool_postgres::Transaction;
use uuid::Uuid;

use crate::problem::Result;

/// How many of the newest matches are ranked.
pub const CAP: i64 = 2_000;

/// How many of the newest messages are sampled.
const SAMPLE_ROWS: i64 = 2_000;
/// From this many matches in the sample, a walk should reach the cap within 200,000 rows.
const COMMON_MATCHES: i64 = 20;
/// Where a walk gives up, because the word was common only lately.
const WALK_ROWS: i64 = 400_000;

/// SQL that reads all visible matches from the index.
pub fn by_index() -> String {
    // The subqueries hide the values from the planner, which then expects few rows and takes the
    // index. `OFFSET 0` keeps it from walking the primary key for the order.
    "SELECT * FROM (
         SELECT id, created_at, search_vector FROM messages
         WHERE search_vector @@ (SELECT $1::text::tsquery)
           AND ARRAY[channel_id] && (SELECT $2::uuid[])
           AND id <= $3 AND deleted_at IS NULL
         OFFSET 0
     ) AS visible
     ORDER BY id DESC LIMIT $4::bigint + 1"
        .to_owned()
}

/// SQL that walks back from the newest message. Its rows are complete only if they exceed the cap.
pub fn by_walk() -> String {
    walk(WALK_ROWS)
}

/// Whether matches are so frequent among the newest messages that a walk should beat the index.
pub async fn are_common(
    transaction: &Transaction<'_>,
    filter: &str,
    channels: &[Uuid],
    highest_id: Uuid,
) -> Result<bool> {
    let sql = format!("SELECT count(*) >= $4 FROM ({}) AS sample", walk(SAMPLE_ROWS));
    let row = transaction.query_one(&sql, &[&filter, &channels, &highest_id, &COMMON_MATCHES]).await?;
    Ok(row.get(0))
}

fn walk(rows: i64) -> String {
    format!(
        "SELECT id, created_at, search_vector FROM (
             SELECT id, channel_id, created_at, deleted_at, search_vector FROM messages
             WHERE id <= $3 ORDER BY id DESC LIMIT {rows}
         ) AS newest
         WHERE channel_id = ANY ($2) AND deleted_at IS NULL
           AND search_vector @@ (SELECT $1::text::tsquery)
         ORDER BY id DESC LIMIT $4::bigint + 1"
    )
}
