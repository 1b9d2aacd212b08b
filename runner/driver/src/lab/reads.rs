//! In a trial of a target: asks the server itself who may read each item, apart from any search.

use std::time::Duration;

use anyhow::Result;
use http::StatusCode;
use searchbench_history::{ItemRead, Seen};
use searchbench_shared::artifacts::{Message, canary};
use searchbench_shared::index::UserIndex;

use super::asker::Asker;
use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::target_file::Actor;

impl Asker<'_> {
    /// Has each reader read each item of their scene.
    pub(super) async fn read_exhibits(&self) -> Result<()> {
        let lab = self.lab.lab;
        for reader in &lab.readers {
            let own = lab.exhibits.iter().filter(|exhibit| exhibit.pattern == reader.pattern);
            for message in own.filter_map(|exhibit| lab.message(exhibit.message_index)) {
                self.read_item(reader.user_index, message).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn read_item(&self, user_index: UserIndex, message: &Message) -> Result<()> {
        let session = self.lab.session;
        let request = session.target.file.operations.read_message.as_ref();
        let Some(request) = request.filter(|_| session.api.trace.is_some()) else { return Ok(()) };
        let is_anonymous = session.actor_of(user_index) == Actor::Anonymous;
        if is_anonymous && request.names_user() {
            return Ok(());
        }
        let mut users = PacedUsers::new(session, Duration::ZERO);
        let answer = users.send_in_turn(user_index, request, self.lab.scope_of(message)?).await?;
        let status = answer.status;
        let is_busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        require!(!is_busy, "{} answered {status}", answer.line);
        // A server may take a token for every read, and search without one.
        if is_anonymous && status == StatusCode::UNAUTHORIZED {
            return Ok(());
        }

        let body = String::from_utf8_lossy(&answer.body);
        let shows = |text: &str| status.is_success() && body.contains(canary(text));
        let mut notes = self.lab.lab.notes_on(message.message_index);
        let read = ItemRead {
            user_index,
            message_index: message.message_index,
            shows_text: shows(&message.content),
            shows_note: notes.any(|note| shows(&note.content)),
        };
        session.observe(self.lab.phase, Seen::ItemRead(read))
    }
}
