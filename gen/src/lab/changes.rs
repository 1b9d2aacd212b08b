//! The scene of each change of rights. No two share a user or an item, so each can change at any time.

use searchbench_shared::access::RightsChange;
use searchbench_shared::artifacts::{Level, Role, Rule, Switch};

use super::builder::{Builder, Room};

impl Builder<'_> {
    pub(super) fn stage_changes(&mut self, changes: &[RightsChange]) {
        if changes.is_empty() {
            return;
        }
        self.enter("lobby", None);
        let lobby = self.room();
        changes.iter().for_each(|change| self.stage_change(*change, lobby));
    }

    /// The user keeps an item in the `lobby`, so that their search always has something to find.
    fn stage_change(&mut self, change: RightsChange, lobby: Room) {
        self.enter(&format!("change {change}"), None);
        // A target may have steps to revoke and grant again for the scratch users alone.
        let user = self.user(if change == RightsChange::Revoke { Role::Scratch } else { Role::Searcher });
        self.grant(user, lobby, Level::Read);
        self.post(lobby.channel);

        // An author searches too, and the changes may go on side by side under a limit for each user.
        self.author = self.new_author();
        let room = self.room();
        let message_index = self.post(room.channel).message_index;
        let word = self.word.clone();
        let mut switch =
            Switch { change, user_index: user, message_index, word, group_index: None, destination_index: None };
        match change {
            RightsChange::Revoke => self.rule(Rule::Grant(user, room.space)),
            RightsChange::Leave => {
                let group = self.group();
                self.rule(Rule::GroupGrant(group, room.space));
                self.rule(Rule::Member(user, group));
                switch.group_index = Some(group);
            }
            RightsChange::Unshare => self.rule(Rule::Share(message_index, user)),
            RightsChange::CloseChannel => {
                self.grant(user, room, Level::Read);
                self.rule(Rule::Invited(self.author, room.channel));
            }
            RightsChange::Move => {
                self.grant(user, room, Level::Read);
                switch.destination_index = Some(self.room().channel);
            }
            RightsChange::OwnOnly | RightsChange::Deny => self.grant(user, room, Level::Read),
        }
        self.lab.switches.push(switch);
    }
}
