//! Who may read and write what. Rights are read for each request, so a change holds at once.

pub mod model;
pub mod rights;

use deadpool_postgres::GenericClient;
use uuid::Uuid;

use self::model::Model;
use self::rights::{Item, Rights};
use crate::problem::{Problem, Result};

/// What a request is about.
pub enum Resource {
    /// A channel, by id.
    Channel(Uuid),
    /// A thread, by id.
    Thread(Uuid),
    /// A message, by id.
    Message(Uuid),
}

/// What a user may read, or nobody signed in.
pub async fn rights(client: &impl GenericClient, user: Option<Uuid>) -> Result<Rights> {
    Model::RIGHT.rights(client, user).await
}

/// The channel of the resource, if it exists and the rights allow reading it.
pub async fn require_read(client: &impl GenericClient, rights: &Rights, resource: Resource) -> Result<Uuid> {
    let channel = match resource {
        Resource::Channel(id) => rights.channels.contains(&id).then_some(id),
        Resource::Thread(id) => rights.channel_of(client, Item::Thread, id).await?,
        Resource::Message(id) => rights.channel_of(client, Item::Message, id).await?,
    };
    channel.ok_or(Problem::NotFound)
}

/// Succeeds if the user may read the resource, and write in its channel.
pub async fn require_write(client: &impl GenericClient, user: Uuid, resource: Resource) -> Result<()> {
    let channel = require_read(client, &rights(client, Some(user)).await?, resource).await?;
    if !may_write(client, user, channel).await? {
        return Err(Problem::Forbidden("you may only read this space"));
    }
    Ok(())
}

/// Whether the user has a grant of level `write` around the channel or is its member, and no denial.
pub async fn may_write(client: &impl GenericClient, user: Uuid, channel: Uuid) -> Result<bool> {
    let sql = "SELECT FROM channels
               WHERE id = $2 AND space_id NOT IN (SELECT space_id FROM denials WHERE user_id = $1) AND (
                   space_id IN (SELECT space_id FROM grants WHERE user_id = $1 AND level = 'write')
                   OR access <> 'space' AND id IN (SELECT channel_id FROM channel_members WHERE user_id = $1))";
    Ok(client.query_opt(&client.prepare_cached(sql).await?, &[&user, &channel]).await?.is_some())
}
