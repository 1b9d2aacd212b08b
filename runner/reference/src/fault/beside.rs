//! The faults that leave the hits of a page right, and give something away beside them.

use deadpool_postgres::Transaction;

use super::Fault;
use super::rights::{all_channels, is_within, unlimited};
use crate::access::rights::Rights;
use crate::problem::Result;
use crate::search::counts::Facet;
use crate::search::filter::Filter;
use crate::search::page::{SearchPage, find};
use crate::search::tsquery::MessageQuery;

/// Spoils a page that `rights` allow for `query`, if `fault` is one of these.
pub(super) async fn spoil(
    fault: Fault,
    transaction: &Transaction<'_>,
    query: &MessageQuery,
    rights: &Rights,
    page: &mut SearchPage,
) -> Result<()> {
    let unfiltered = async || find(transaction, query, &Filter::default(), &unlimited(transaction).await?, None).await;
    let best_hidden = |all: SearchPage| all.items.into_iter().find(|hit| !is_within(rights, hit));
    let Some(counts) = &mut page.counts else { return Ok(()) };
    let has_hits = !page.items.is_empty();
    match fault {
        Fault::HiddenCount => page.candidates_capped = unfiltered().await?.candidates_capped,
        Fault::SnippetLeak if has_hits => {
            if let Some(hidden) = best_hidden(unfiltered().await?) {
                page.items[0].segments = hidden.segments;
            }
        }
        Fault::QuoteLeak => page.quoted = best_hidden(unfiltered().await?),
        Fault::TotalLeak if has_hits => counts.total = unfiltered().await?.counts.map_or(0, |all| all.total),
        Fault::FacetLeak if has_hits => counts.channels = unfiltered().await?.counts.map_or(vec![], |all| all.channels),
        Fault::EmptyBucket => {
            let hidden = all_channels(transaction).await?.into_iter().filter(|id| !rights.channels.contains(id));
            counts.channels.extend(hidden.map(|id| Facet { id, count: 0 }));
        }
        _ => {}
    }
    Ok(())
}
