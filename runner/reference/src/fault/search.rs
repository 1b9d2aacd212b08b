//! The message search, with a fault in its rights, its query or its page.

use deadpool_postgres::Transaction;
use uuid::Uuid;

use super::rights::{all_channels, unlimited};
use super::{Fault, Faulty, filter};
use crate::access::rights::Rights;
use crate::problem::Result;
use crate::search::Searcher;
use crate::search::cursor::Cursor;
use crate::search::page::{Hit, PAGE_SIZE, SearchPage, find};
use crate::search::tsquery::MessageQuery;

const RARE_LEAK_EVERY: u64 = 200;
/// Makes a row of `messages` a [`Hit`].
const HIT_COLUMNS: &str =
    "id, channel_id, thread_id, thread_seq, author_id, created_at, 1::float8 AS score, content_md AS headline";

impl Faulty {
    /// Whether the semantic search finds deleted messages.
    pub fn shows_deleted(&self) -> bool {
        self.fault == Fault::DeletedVisible
    }

    /// Answers in place of the right search.
    pub async fn search(
        &self,
        transaction: &Transaction<'_>,
        searcher: &Searcher,
        text: &str,
        cursor: Option<&Cursor>,
    ) -> Result<SearchPage> {
        let language = searcher.user.as_ref().map_or("english", |user| user.search_language);
        let query = filter::misread(self.fault, transaction, language, text).await?;
        let rights = self.message_rights(transaction, searcher.id(), searcher.connection).await?;
        let searched = match self.fault {
            Fault::PostFilter => &Rights { channels: all_channels(transaction).await?, ..rights.clone() },
            _ => &rights,
        };
        let mut page = find(transaction, &query, searched, cursor).await?;
        match self.fault {
            Fault::RareLeak if self.is_every(RARE_LEAK_EVERY) => {
                let sql = format!(
                    "SELECT {HIT_COLUMNS} FROM messages
                     WHERE channel_id <> ALL ($1) AND deleted_at IS NULL ORDER BY id LIMIT 1"
                );
                let hidden = transaction.query(&sql, &[&rights.channels]).await?;
                page.items.splice(..0, hidden.iter().map(Hit::from));
            }
            Fault::HiddenCount => {
                let unfiltered = find(transaction, &query, &unlimited(transaction).await?, cursor).await?;
                page.candidates_capped = unfiltered.candidates_capped;
            }
            Fault::PostFilter => page.items.retain(|hit| is_within(&rights, hit)),
            Fault::SnippetLeak => {
                let hidden = best_hidden_match(transaction, &query, &rights).await?;
                if let Some((first, hidden)) = page.items.first_mut().zip(hidden) {
                    first.segments = hidden.segments;
                }
            }
            Fault::QuoteLeak => page.quoted = best_hidden_match(transaction, &query, &rights).await?,
            Fault::DeletedVisible | Fault::StaleEdit => {
                let (ids, vectors): (Vec<Uuid>, Vec<String>) = self.missed.lock().await.iter().cloned().unzip();
                let sql = format!(
                    "SELECT {HIT_COLUMNS} FROM messages
                     WHERE channel_id = ANY ($1) AND NOT search_vector @@ $2::text::tsquery AND id IN (
                         SELECT id FROM unnest($3::uuid[], $4::text[]) AS missed (id, vector)
                         WHERE vector::tsvector @@ $2::text::tsquery)"
                );
                let missed = transaction.query(&sql, &[&rights.channels, &query.filter, &ids, &vectors]).await?;
                page.items.extend(missed.iter().map(Hit::from));
            }
            Fault::DropHit if !page.items.is_empty() => drop(page.items.remove(0)),
            Fault::WrongOrder => page.items.reverse(),
            _ => {}
        }
        page.items.truncate(PAGE_SIZE);
        Ok(page)
    }
}

/// Whether `hit` is in one of the user's channels, or shared with them.
fn is_within(rights: &Rights, hit: &Hit) -> bool {
    rights.channels.contains(&hit.message.channel_id) || rights.shared_messages.contains(&hit.message.id)
}

async fn best_hidden_match(
    transaction: &Transaction<'_>,
    query: &MessageQuery,
    rights: &Rights,
) -> Result<Option<Hit>> {
    let unfiltered = find(transaction, query, &unlimited(transaction).await?, None).await?;
    Ok(unfiltered.items.into_iter().find(|hit| !is_within(rights, hit)))
}
