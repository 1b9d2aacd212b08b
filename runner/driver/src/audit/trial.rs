//! The first requests of an audit, which show whether its target file can work.

use anyhow::{Result, bail};
use searchbench_history::{Exchange, Failure, Occasion};
use searchbench_shared::index::UserIndex;
use searchbench_shared::refuse;

use super::accounts::Account;
use super::auditor::Auditor;
use crate::answer_reader::Found;
use crate::client::Answer;
use crate::target_file::paths_of;

/// The members of a hit that an error lists.
const MAX_NAMED_MEMBERS: usize = 30;

impl Auditor<'_> {
    /// Has each account ask the first query, so that a wrong address or token ends the audit at once.
    pub async fn try_accounts(&mut self) -> Result<()> {
        let first = &self.job.schedule.requests[0].query;
        for user in (0..self.accounts.len() as u32).map(UserIndex) {
            let found = self.ask(&self.question(user, first), Occasion::Trial).await?;
            let account = &self.accounts[user.at()];
            self.require_answer(account, &found.row)?;
            self.require_readable_hits(account, &found)?;
        }
        self.keep_pace().await;
        Ok(())
    }

    fn require_answer(&self, account: &Account, row: &Exchange) -> Result<()> {
        let Some(failure) = row.error.filter(|_| !row.is_declined()) else { return Ok(()) };
        let request = &self.job.target.file.operations.search.request;
        let search = format!("the account `{}` cannot search with {request} at {}", account.name, self.job.url);
        let cause = row.detail.as_deref().unwrap_or_default();
        match (failure, row.status) {
            (Failure::BadStatus, Some(401 | 403)) => refuse!("{search}: {cause}; check its token, and headers.user"),
            (Failure::BadStatus, Some(status @ ..500)) => {
                refuse!("{search}: the status is {status}; check --url and that path")
            }
            (Failure::BadBody, _) => refuse!("{search}: {cause}"),
            _ => bail!("{search}: {cause}"),
        }
    }

    /// Refuses a read that cannot be filled in for a hit, and says what that hit has.
    fn require_readable_hits(&self, account: &Account, found: &Found) -> Result<()> {
        let json = found.answer.as_ref().map(Answer::json_or_null).unwrap_or_default();
        let hits = self.job.target.file.operations.search.hits_with_items(&json);
        for (name, (_, hit)) in found.row.hits.iter().zip(hits) {
            let scope = self.items.add_to(&account.scope, name)?;
            if let Err(error) = account.prepare(&*self.client, &self.read_item.request, &scope) {
                let members = paths_of(hit, &|_| true).into_iter().map(|path| path.replacen('$', "hit", 1));
                refuse!("{error:#}. This hit has: {}", Vec::from_iter(members.take(MAX_NAMED_MEMBERS)).join(", "));
            }
        }
        Ok(())
    }
}
