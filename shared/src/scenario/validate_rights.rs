//! The rules that `[world.rights]` must meet.

use super::limits::SHARE;
use super::model::Scenario;
use super::world_rights::WorldRights;
use crate::document::{Check, Problem, total, within};

const MAX_RULES: u64 = 10_000_000;

impl Scenario {
    /// The other keys of the world and the corpus must be within their ranges already.
    pub(super) fn validate_rights(&self) -> Check {
        let Some(rights) = &self.world.rights else { return Ok(()) };
        self.refuse_what_rights_exclude()?;
        self.validate_groups(rights)?;
        self.validate_private_channels(rights)?;
        validate_shares(rights)?;
        self.validate_rule_count(rights)
    }

    fn refuse_what_rights_exclude(&self) -> Check {
        let (key, message) = if self.world.spaces < 2 {
            ("world.spaces", "[world.rights] needs a space beside the probe space; use 2 or more")
        } else if self.corpus.gold_queries > 0 {
            ("corpus.gold_queries", "a world with [world.rights] cannot have gold queries; set this to 0")
        } else if self.corpus.embeddings.is_some() {
            ("corpus.embeddings", "a world with [world.rights] cannot have embeddings; remove one of the two")
        } else {
            return Ok(());
        };
        Err(Problem::new(key, message).or(["world.rights"]))
    }

    fn validate_groups(&self, rights: &WorldRights) -> Check {
        within("world.rights.groups", rights.groups, 0..=100_000)?;
        within("world.rights.group_depth", rights.group_depth, 1..=10)?;
        within("world.rights.spaces_per_group", rights.spaces_per_group, 1..=self.world.spaces - 1)?;
        let key = "world.rights.groups_per_searcher";
        let counts = rights.groups_per_searcher.all();
        total("numbers", counts.len() as u64, 1..=100, &[key])?;
        counts.iter().try_for_each(|&count| within(key, count, 0..=rights.groups))
    }

    /// The first channel of each kind stays open, so that a grant on a space gives messages and posts to ask for.
    fn validate_private_channels(&self, rights: &WorldRights) -> Check {
        let world = &self.world;
        let may_be_private = world.text_channels.saturating_sub(1) + world.forum_channels.saturating_sub(1);
        within("world.rights.private_channels", rights.private_channels, 0..=may_be_private)?;
        within("world.rights.searchers_per_private_channel", rights.searchers_per_private_channel, 0..=world.searchers)
    }

    fn validate_rule_count(&self, rights: &WorldRights) -> Check {
        let world = &self.world;
        let of_groups = u64::from(rights.groups) * u64::from(1 + rights.spaces_per_group);
        let private_channels = u64::from(world.spaces - 1) * u64::from(rights.private_channels);
        let of_channels = private_channels * u64::from(1 + world.authors + rights.searchers_per_private_channel);
        let denials = (f64::from(world.searchers) * rights.denied_share) as u64;
        let of_searchers = rights.groups_per_searcher.sum(world.searchers) + denials;
        let of_messages = (f64::from(self.corpus.messages) * (rights.own_only_share + rights.shared_share)) as u64;
        let rules = of_groups + of_channels + of_searchers + of_messages;
        total("rules", rules, 0..=MAX_RULES, &["world.rights", "corpus.messages", "world.searchers", "world.authors"])
    }
}

fn validate_shares(rights: &WorldRights) -> Check {
    within("world.rights.denied_share", rights.denied_share, SHARE)?;
    within("world.rights.own_only_share", rights.own_only_share, SHARE)?;
    within("world.rights.shared_share", rights.shared_share, SHARE)?;
    if rights.own_only_share + rights.shared_share <= 1.0 {
        return Ok(());
    }
    let message = "own_only_share and shared_share add up to more than 1; lower one of them";
    Err(Problem::new("world.rights.own_only_share", message).or(["world.rights.shared_share"]))
}
