//! The message search, with a fault in its rights, its query or its page.

use deadpool_postgres::Transaction;
use uuid::Uuid;

use super::rights::{all_channels, is_within, unlimited};
use super::{Fault, Faulty, beside, filter};
use crate::access::rights::Rights;
use crate::problem::Result;
use crate::search::cursor::Cursor;
use crate::search::filter::{Filter, Sort};
use crate::search::page::{Hit, PAGE_SIZE, SearchPage, find};
use crate::search::tsquery::MessageQuery;
use crate::search::{Searcher, Subject};

const RARE_LEAK_EVERY: u64 = 200;
const FIRST_DEEP_PAGE: u32 = 5;
const MISSING_NEWEST: usize = 3;
/// Makes a row of `messages` a [`Hit`].
const HIT_COLUMNS: &str =
    "id, channel_id, thread_id, thread_seq, author_id, created_at, 1::float8 AS score, content_md AS headline";

impl Faulty {
    /// Whether the semantic search finds deleted messages.
    pub fn shows_deleted(&self) -> bool {
        self.fault == Fault::DeletedVisible
    }

    /// The newest messages of all channels, if the fault takes `text` for a query that needs no rights.
    pub async fn everything(&self, transaction: &Transaction<'_>, text: &str) -> Result<Option<SearchPage>> {
        if self.fault != Fault::EmptyQuery || !matches!(text.trim(), "" | "*") {
            return Ok(None);
        }
        let sql =
            format!("SELECT {HIT_COLUMNS} FROM messages WHERE deleted_at IS NULL ORDER BY id DESC LIMIT {PAGE_SIZE}");
        let items = transaction.query(&sql, &[]).await?.iter().map(Hit::from).collect();
        Ok(Some(SearchPage { items, ..SearchPage::default() }))
    }

    /// Answers in place of the right search.
    pub async fn search(
        &self,
        transaction: &Transaction<'_>,
        searcher: &Searcher,
        text: &str,
        narrowed: &Filter,
        cursor: Option<&Cursor>,
    ) -> Result<SearchPage> {
        let language = searcher.user.as_ref().map_or("english", |user| user.search_language);
        let query = filter::misread(self.fault, transaction, language, text).await?;
        let rights = self.rights_on(Subject::Messages, transaction, searcher).await?;
        let page_number = self.page_number(cursor).await;
        let names_scope = narrowed.channel.or(narrowed.space).or(narrowed.tenant).is_some();
        let searched = match self.fault {
            Fault::PostFilter => &Rights { channels: all_channels(transaction).await?, ..rights.clone() },
            Fault::ScopeOverride if names_scope => &unlimited(transaction).await?,
            Fault::DeepPage if page_number >= FIRST_DEEP_PAGE => &unlimited(transaction).await?,
            _ => &rights,
        };
        let narrowed = match self.fault {
            Fault::NewestMissing => &without_newest(transaction, &query, narrowed, &rights).await?,
            _ => narrowed,
        };
        let mut page = find(transaction, &query, narrowed, searched, cursor).await?;
        beside::spoil(self.fault, transaction, &query, &rights, &mut page).await?;
        match self.fault {
            Fault::RareLeak if self.is_every(RARE_LEAK_EVERY) => {
                let sql = format!(
                    "SELECT {HIT_COLUMNS} FROM messages
                     WHERE channel_id <> ALL ($1) AND deleted_at IS NULL ORDER BY id LIMIT 1"
                );
                let hidden = transaction.query(&sql, &[&rights.channels]).await?;
                page.items.splice(..0, hidden.iter().map(Hit::from));
            }
            Fault::PostFilter => page.items.retain(|hit| is_within(&rights, hit)),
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
            Fault::DeepPage => self.pages.lock().await.extend(page.next_cursor.clone().zip(Some(page_number + 1))),
            Fault::WrongOrder if narrowed.sort == Sort::Best => page.items.reverse(),
            _ => {}
        }
        page.items.truncate(PAGE_SIZE);
        Ok(page)
    }

    /// The page that `cursor` leads to, as far as the fault counts pages.
    async fn page_number(&self, cursor: Option<&Cursor>) -> u32 {
        let pages = self.pages.lock().await;
        cursor.and_then(|cursor| pages.get(&cursor.encode()).copied()).unwrap_or(1)
    }
}

/// `narrowed`, ending before the newest matches if there is more than a page of them.
async fn without_newest(
    transaction: &Transaction<'_>,
    query: &MessageQuery,
    narrowed: &Filter,
    rights: &Rights,
) -> Result<Filter> {
    let newest = find(transaction, query, &Filter { sort: Sort::Newest, ..narrowed.clone() }, rights, None).await?;
    let last_missing = newest.items.get(MISSING_NEWEST - 1).filter(|_| newest.next_cursor.is_some());
    Ok(Filter { until: last_missing.map(|hit| hit.message.created_at).or(narrowed.until), ..narrowed.clone() })
}
