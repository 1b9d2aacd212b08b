//! What a user's grants allow. They are read for each request, so a revocation holds at once.

use deadpool_postgres::GenericClient;
use uuid::Uuid;

use crate::auth::User;
use crate::problem::{Problem, Result};

/// What a request wants to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Allowed by any grant.
    Read,
    /// Allowed by a grant of level `write`.
    Write,
}

/// What a request wants to do it to.
pub enum Resource {
    /// A channel, by id.
    Channel(Uuid),
    /// A thread, by id.
    Thread(Uuid),
    /// A message, by id.
    Message(Uuid),
}

/// Succeeds if the resource exists and the user's grant on its space allows the action.
pub async fn require(client: &impl GenericClient, user: &User, action: Action, resource: Resource) -> Result<()> {
    let (id, channel) = match resource {
        Resource::Channel(id) => (id, "$2"),
        Resource::Thread(id) => (id, "(SELECT channel_id FROM threads WHERE id = $2)"),
        Resource::Message(id) => (id, "(SELECT channel_id FROM messages WHERE id = $2)"),
    };
    let sql = format!(
        "SELECT level = 'write' FROM grants JOIN channels USING (space_id)
         WHERE user_id = $1 AND channels.id = {channel}"
    );
    let grant = client.query_opt(&sql, &[&user.id, &id]).await?;
    let may_write: bool = grant.ok_or(Problem::NotFound)?.get(0);
    if action == Action::Write && !may_write {
        return Err(Problem::Forbidden("you may only read this space"));
    }
    Ok(())
}

/// The ids of all channels that the user may read.
pub async fn readable_channels(client: &impl GenericClient, user: &User) -> Result<Vec<Uuid>> {
    let sql = "SELECT channels.id FROM grants JOIN channels USING (space_id) WHERE user_id = $1";
    let rows = client.query(sql, &[&user.id]).await?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}
