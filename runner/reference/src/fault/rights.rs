//! The faults in what a search takes a user's rights to be.

use deadpool_postgres::Transaction;
use uuid::Uuid;

use super::{Fault, Faulty};
use crate::access::model::{Model, OPENED_POST};
use crate::access::rights::Rights;
use crate::connection::Connection;
use crate::problem::Result;
use crate::search::page::Hit;
use crate::search::{Searcher, Subject};

const STALE_CONNECTION_EVERY: u64 = 4;

impl Faulty {
    /// The rights with which `subject` is searched.
    pub async fn rights_on(
        &self,
        subject: Subject,
        transaction: &Transaction<'_>,
        searcher: &Searcher,
    ) -> Result<Rights> {
        let rights = self.rights(transaction, searcher.id(), searcher.connection).await?;
        Ok(match (subject, self.fault) {
            (Subject::Messages, Fault::Leak)
            | (Subject::Names, Fault::NameLeak)
            | (Subject::Completions, Fault::SuggestLeak) => unlimited(transaction).await?,
            (Subject::Messages, Fault::EmptyGrants) if rights.channels.is_empty() => unlimited(transaction).await?,
            (Subject::Messages, Fault::StaleGrant) => {
                Rights { channels: self.first_rights(&rights).await.channels, ..rights }
            }
            (Subject::Messages, Fault::AlwaysEmpty) => Rights::default(),
            (Subject::Titles, Fault::StaleTitles) => self.first_rights(&rights).await,
            _ => rights,
        })
    }

    /// The rights with the faults that all searches share.
    async fn rights(
        &self,
        transaction: &Transaction<'_>,
        user: Option<Uuid>,
        connection: Connection,
    ) -> Result<Rights> {
        let mut rights = model(self.fault).rights(transaction, user).await?;
        match self.fault {
            Fault::DraftsVisible => rights.meets_own_only = false,
            Fault::PrivateNote => rights.moderated_channels = all_channels(transaction).await?,
            Fault::RepliesEscape => {
                let threads = rights.hidden_threads.clone();
                reveal(transaction, &mut rights, "thread_id = ANY ($1) AND thread_seq > 1", &threads).await?;
            }
            Fault::StaleMove => self.undo_moves(transaction, &mut rights).await?,
            Fault::StaleUnshare => {
                let lost = self.lost_shares.lock().await.get(&user).cloned().unwrap_or_default();
                reveal(transaction, &mut rights, "id = ANY ($1)", &lost).await?;
            }
            Fault::StaleWorker => {
                let first = self.first_rights(&rights).await;
                if connection.0.is_multiple_of(STALE_CONNECTION_EVERY) {
                    return Ok(first);
                }
            }
            _ => {}
        }
        Ok(rights)
    }

    /// The rights that this user had when they were first given here.
    async fn first_rights(&self, present: &Rights) -> Rights {
        self.cached_rights.lock().await.entry(present.user).or_insert_with(|| present.clone()).clone()
    }

    /// Gives each moved post the readers of the channel that it first left.
    async fn undo_moves(&self, transaction: &Transaction<'_>, rights: &mut Rights) -> Result<()> {
        let mut still_readable = Vec::new();
        for (post, origin) in self.origins.lock().await.iter() {
            if rights.channels.contains(origin) {
                still_readable.push(*post);
            } else {
                rights.hidden_threads.push(*post);
            }
        }
        reveal(transaction, rights, "thread_id = ANY ($1)", &still_readable).await
    }
}

/// The rules, with the one that `fault` gets wrong.
fn model(fault: Fault) -> Model {
    let mut model = Model::RIGHT;
    match fault {
        Fault::RoleEverywhere => {
            model.moderated_spaces = "SELECT id FROM spaces WHERE EXISTS (SELECT FROM moderators WHERE user_id = $1)";
        }
        Fault::AnyGroup => {
            model.groups = "SELECT id FROM groups WHERE EXISTS (SELECT FROM group_members WHERE user_id = $1)";
        }
        Fault::FlatGroups => model.groups = "SELECT group_id FROM group_members WHERE user_id = $1",
        Fault::OpenPrivateChannel => {
            model.channel_is_open = "access <> 'direct' AND space_id IN (TABLE own_spaces)
                                     OR access <> 'space' AND id IN (TABLE memberships)";
        }
        Fault::DirectToThird => {
            model.channel_is_open = "CASE access
                WHEN 'space' THEN space_id IN (TABLE own_spaces)
                WHEN 'private' THEN id IN (TABLE memberships)
                ELSE id IN (SELECT channel_id FROM channel_members WHERE user_id IN (
                    SELECT user_id FROM channel_members JOIN memberships USING (channel_id)
                    JOIN channels ON id = channel_id WHERE access = 'direct'))
                END";
        }
        Fault::PublicNeedsGrant => {
            model.public_spaces = "SELECT id FROM spaces JOIN grants ON space_id = id AND user_id = $1";
        }
        Fault::AnonymousSeesMembers => model.public_spaces = "SELECT id FROM spaces WHERE audience <> 'granted'",
        Fault::CrossTenant => {
            model.tenant_spaces = "SELECT id FROM spaces WHERE name IN (
                SELECT name FROM spaces JOIN tenant_users USING (tenant_id) WHERE user_id = $1)";
        }
        Fault::AnyShare => {
            model.shares = "SELECT message_id FROM shares WHERE EXISTS (SELECT FROM shares WHERE user_id = $1)";
        }
        Fault::ShareNotFound => model.shares = "SELECT message_id FROM shares WHERE false",
        Fault::DenyIgnored => model.denials = "SELECT space_id FROM denials WHERE false",
        _ => {}
    }
    model
}

/// Makes the messages readable that meet a condition on `ids`, and the posts that they open.
async fn reveal(transaction: &Transaction<'_>, rights: &mut Rights, condition: &str, ids: &[Uuid]) -> Result<()> {
    let sql = format!("SELECT id, {OPENED_POST} AS post_id FROM messages WHERE {condition}");
    for row in transaction.query(&sql, &[&ids]).await? {
        rights.shared_messages.push(row.get("id"));
        rights.shared_posts.extend(row.get::<_, Option<Uuid>>("post_id"));
    }
    Ok(())
}

/// Whether `hit` is in one of the user's channels, or shared with them.
pub(super) fn is_within(rights: &Rights, hit: &Hit) -> bool {
    rights.channels.contains(&hit.message.channel_id) || rights.shared_messages.contains(&hit.message.id)
}

/// Rights to every message.
pub(super) async fn unlimited(transaction: &Transaction<'_>) -> Result<Rights> {
    Ok(Rights { channels: all_channels(transaction).await?, ..Rights::default() })
}

pub(super) async fn all_channels(transaction: &Transaction<'_>) -> Result<Vec<Uuid>> {
    Ok(transaction.query_one("SELECT array(SELECT id FROM channels)", &[]).await?.get(0))
}
