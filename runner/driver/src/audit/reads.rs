//! Asks the server itself whether an account may read an item.

use anyhow::{Result, bail};
use http::StatusCode;
use searchbench_history::Seen;
use searchbench_history::audit::Read;
use searchbench_shared::index::UserIndex;

use super::accounts::Account;
use super::auditor::Auditor;
use crate::client::{Answer, LIMIT_RETRIES};
use crate::progress::Progress;
use crate::steps::answered;
use crate::target_file::Scope;

/// After so many reads in a row that say nothing, the next would not either.
const MAX_UNCLEAR: u32 = 20;

impl Auditor<'_> {
    /// Has each account read its item.
    pub async fn read_all(&mut self, wanted: Vec<(UserIndex, String)>) -> Result<()> {
        let progress = Progress::start(format!("reading {} items", wanted.len()), Some(wanted.len() as u64));
        let mut unclear = 0;
        for (user, item) in wanted {
            let read = self.read(user, item).await?;
            unclear = if read.is_shown.is_some() { 0 } else { unclear + 1 };
            let status = read.status;
            self.observe(Seen::Read(read))?;
            let key = || self.job.target.document.locate("operations.read_item");
            match status {
                _ if unclear < MAX_UNCLEAR => progress.advance(1),
                None => bail!("{}: {MAX_UNCLEAR} reads in a row got no answer", key()),
                Some(status) => bail!(
                    "{}: {MAX_UNCLEAR} reads in a row neither showed nor refused their item, the last with the status \
                     {status}; if that is how the server refuses, list it in `refused_status`",
                    key()
                ),
            }
        }
        progress.finish();
        Ok(())
    }

    async fn read(&mut self, user_index: UserIndex, item: String) -> Result<Read> {
        let scope = self.items.add_to(&self.accounts[user_index.at()].scope, &item)?;
        let mut retries = 0;
        let answer = loop {
            let request = self.accounts[user_index.at()].prepare(&*self.client, &self.read_item.request, &scope)?;
            let received = self.send(request, self.read_item.rate).await?.outcome.and_then(Result::ok);
            match received.map(|received| self.client.decode(received)) {
                Some(answer) if is_rate_limit(&answer) && retries < LIMIT_RETRIES => answer.wait_out().await,
                answer => break answer,
            }
            retries += 1;
        };
        let is_shown =
            answer.as_ref().and_then(|answer| self.is_shown(&self.accounts[user_index.at()], answer, &scope));
        Ok(Read { user_index, item, is_shown, status: answer.map(|answer| answer.status.as_u16()) })
    }

    /// Whether `answer` shows the item or refuses it, if it does either.
    fn is_shown(&self, account: &Account, answer: &Answer, scope: &Scope) -> Option<bool> {
        // To who has signed in, 401 says that their token is void, and nothing about the item.
        let wants_sign_in = answer.status == StatusCode::UNAUTHORIZED && !account.is_signed_in();
        if is_rate_limit(answer) {
            return None;
        }
        if wants_sign_in || self.read_item.refused_status.contains(&answer.status.as_u16()) {
            return Some(false);
        }
        match &self.read_item.shown {
            _ if !answer.status.is_success() => None,
            None => Some(true),
            Some(_) if answer.unreadable.is_some() => None,
            Some(shown) => Some(shown.holds(&answered(scope, answer)).unwrap_or(false)),
        }
    }
}

/// Some servers answer a rate limit with 403, and say when to come again.
fn is_rate_limit(answer: &Answer) -> bool {
    answer.status == StatusCode::TOO_MANY_REQUESTS || !answer.status.is_success() && answer.retry_after().is_some()
}
