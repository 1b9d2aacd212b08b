//! A loaded message as the templates of `access` know it.

use anyhow::Result;
use searchbench_history::Members;
use searchbench_shared::artifacts::{Message, Thread};

use crate::entities::message_members;
use crate::session::Session;
use crate::target_file::Scope;

/// The names of a loaded `message` of `thread`. Its author is the `user` too.
pub(crate) fn item_scope(session: &Session, message: &Message, thread: &Thread) -> Result<Scope> {
    let Session { entities, offset, .. } = session;
    let mut members: Members = message_members(message, thread, *offset)?;
    let captured = entities.captures().messages.get(&message.message_index.0).cloned();
    members.extend(captured.map(|id| ("id".into(), id)));
    let author = entities.user(message.author_index);
    let scope = entities.thread_scope(thread, *offset)?;
    Ok(scope.with("message", members).with("author", author.clone()).with("user", author))
}
