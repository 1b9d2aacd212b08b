//! The searches, with a fault in their rights or their page.

use deadpool_postgres::Transaction;
use uuid::Uuid;

use super::{Fault, Faulty, filter};
use crate::access;
use crate::auth::User;
use crate::problem::Result;
use crate::search::cursor::Cursor;
use crate::search::page::{Hit, PAGE_SIZE, SearchPage, find};

const RARE_LEAK_EVERY: u64 = 200;
/// Makes a row of `messages` a [`Hit`].
const HIT_COLUMNS: &str =
    "id, channel_id, thread_id, thread_seq, author_id, created_at, 1::float8 AS score, content_md AS headline";

async fn all_channels(transaction: &Transaction<'_>) -> Result<Vec<Uuid>> {
    Ok(transaction.query_one("SELECT array(SELECT id FROM channels)", &[]).await?.get(0))
}

impl Faulty {
    /// The channels that are searched for `user`.
    pub async fn channels(&self, transaction: &Transaction<'_>, user: &User) -> Result<Vec<Uuid>> {
        let readable = access::readable_channels(transaction, user).await?;
        Ok(match self.fault {
            Fault::Leak => all_channels(transaction).await?,
            Fault::EmptyGrants if readable.is_empty() => all_channels(transaction).await?,
            Fault::StaleGrant => self.cached_channels.lock().await.entry(user.id).or_insert(readable).clone(),
            Fault::AlwaysEmpty => vec![],
            _ => readable,
        })
    }

    /// Whether the semantic search finds deleted messages.
    pub fn shows_deleted(&self) -> bool {
        self.fault == Fault::DeletedVisible
    }

    /// Answers in place of the right search.
    pub async fn search(
        &self,
        transaction: &Transaction<'_>,
        user: &User,
        text: &str,
        cursor: Option<&Cursor>,
    ) -> Result<SearchPage> {
        let query = filter::misread(self.fault, transaction, user, text).await?;
        let readable = access::readable_channels(transaction, user).await?;
        let channels = match self.fault {
            Fault::PostFilter => all_channels(transaction).await?,
            _ => self.channels(transaction, user).await?,
        };
        let mut page = find(transaction, &query, &channels, cursor).await?;
        match self.fault {
            Fault::RareLeak if self.is_every(RARE_LEAK_EVERY) => {
                let sql = format!(
                    "SELECT {HIT_COLUMNS} FROM messages
                     WHERE channel_id <> ALL ($1) AND deleted_at IS NULL ORDER BY id LIMIT 1"
                );
                let hidden = transaction.query(&sql, &[&readable]).await?;
                page.items.splice(..0, hidden.iter().map(Hit::from));
            }
            Fault::HiddenCount => {
                let unfiltered = find(transaction, &query, &all_channels(transaction).await?, cursor).await?;
                page.candidates_capped = unfiltered.candidates_capped;
            }
            Fault::PostFilter => page.items.retain(|hit| readable.contains(&hit.message.channel_id)),
            Fault::DeletedVisible | Fault::StaleEdit => {
                let (ids, vectors): (Vec<Uuid>, Vec<String>) = self.missed.lock().await.iter().cloned().unzip();
                let sql = format!(
                    "SELECT {HIT_COLUMNS} FROM messages
                     WHERE channel_id = ANY ($1) AND NOT search_vector @@ $2::text::tsquery AND id IN (
                         SELECT id FROM unnest($3::uuid[], $4::text[]) AS missed (id, vector)
                         WHERE vector::tsvector @@ $2::text::tsquery)"
                );
                let missed = transaction.query(&sql, &[&readable, &query.filter, &ids, &vectors]).await?;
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
