//! Asks in every way that a client can, beside the plain one.

mod corpus;
mod influence;
mod inquirer;
mod sample;
mod scopes;
mod sharing;
mod words;
mod writer;

use anyhow::Result;
use searchbench_shared::access::Inquiry;

use self::inquirer::Inquirer;
use super::asker::Asker;

impl Asker<'_> {
    /// Makes each inquiry that the target has the requests for.
    pub(super) async fn inquiries(&self) -> Result<()> {
        let session = self.lab.session;
        for &inquiry in Inquiry::ALL.iter().filter(|inquiry| session.target.file.can_inquire(**inquiry)) {
            let inquirer = Inquirer { asker: self, session, lab: self.lab.lab, inquiry };
            match inquiry {
                Inquiry::TwinWords => inquirer.twin_words().await?,
                Inquiry::TwinPages => inquirer.twin_pages().await?,
                Inquiry::AddedMatches => inquirer.added_matches().await?,
                Inquiry::SharedCache => inquirer.shared_cache().await?,
                Inquiry::BorrowedCursor => inquirer.borrowed_cursor().await?,
                Inquiry::Burst => inquirer.bursts().await?,
                Inquiry::NearWord | Inquiry::Completions => inquirer.near_words().await?,
                Inquiry::OwnText => inquirer.own_texts().await?,
                Inquiry::MatchAll => inquirer.match_all().await?,
                Inquiry::NoToken => inquirer.no_token().await?,
                Inquiry::Channel | Inquiry::Space | Inquiry::Author => inquirer.scopes().await?,
                Inquiry::Tenant => inquirer.tenants().await?,
                Inquiry::Time => inquirer.periods().await?,
                Inquiry::NewestFirst => inquirer.newest_first().await?,
                Inquiry::Names => inquirer.names().await?,
            }
        }
        Ok(())
    }
}
