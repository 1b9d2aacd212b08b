//! Which steps make a rule come and go, and the names that they get.

use anyhow::{Context, Result};
use searchbench_history::Members;
use searchbench_shared::access::{Abilities, Ability};
use searchbench_shared::artifacts::{Grant, Level, Rule, World};
use searchbench_shared::index::{SpaceIndex, UserIndex};
use searchbench_shared::refuse;

use crate::entities::Entities;
use crate::session::Session;
use crate::steps::{Stepper, Subject};
use crate::target_file::{RULE, Scope, Step, TargetFile};

/// The abilities that make a rule come and go.
fn abilities_for(rule: Rule) -> (Option<Ability>, Option<Ability>) {
    let (gives, takes) = match rule {
        Rule::Grant(..) => return (None, None),
        Rule::Moderator(..) => (Ability::Moderator, None),
        Rule::Member(..) => (Ability::Join, Some(Ability::Leave)),
        Rule::Nested(..) => (Ability::Nest, None),
        Rule::GroupGrant(..) => (Ability::GroupGrant, None),
        Rule::Private(..) => (Ability::CloseChannel, Some(Ability::OpenChannel)),
        Rule::Invited(..) => (Ability::Invite, None),
        Rule::Direct(..) => (Ability::Direct, None),
        Rule::Public(..) => (Ability::Public, Some(Ability::CloseSpace)),
        Rule::OpenToAll(..) => (Ability::OpenToAll, Some(Ability::CloseSpace)),
        Rule::TenantUser(..) => (Ability::TenantUser, None),
        Rule::TenantSpace(..) => (Ability::TenantSpace, None),
        Rule::OwnOnly(..) => (Ability::OwnOnly, Some(Ability::Publish)),
        Rule::Share(..) => (Ability::Share, Some(Ability::Unshare)),
        Rule::Restricted(..) => (Ability::Restrict, None),
        Rule::ThreadReader(..) => (Ability::ThreadReader, None),
        Rule::Deny(..) => (Ability::Deny, Some(Ability::Allow)),
        Rule::Moved(..) => (Ability::Move, Some(Ability::Move)),
    };
    (Some(gives), takes)
}

/// Refuses a world with a rule for which the target has no steps. A channel can be private, and a thread
/// restricted, by the steps for its members alone.
pub(crate) fn require_abilities(world: &World, abilities: &Abilities) -> Result<()> {
    let needed = world.rules.iter().filter_map(|rule| abilities_for(*rule).0);
    let mut missing = Abilities::from_iter(needed.filter(|ability| !abilities.contains(ability)));
    missing.retain(|ability| !matches!(ability, Ability::CloseChannel | Ability::Restrict));
    if !missing.is_empty() {
        let keys = Vec::from_iter(missing.into_iter().map(|ability| format!("`{}`", ability.key())));
        refuse!("the scenario's world has rights that need the target's {}; add the steps", keys.join(", "));
    }
    Ok(())
}

/// Makes rules come and go on one server.
#[derive(Clone, Copy)]
pub(crate) struct Ruler<'a> {
    pub(crate) stepper: Stepper<'a>,
    pub(crate) target: &'a TargetFile,
    pub(crate) entities: &'a Entities,
}

impl<'a> Ruler<'a> {
    pub(crate) fn of(session: &'a Session) -> Self {
        Self { stepper: session.stepper(), target: &session.target.file, entities: session.entities }
    }

    /// Makes `rule` hold. For a rule on a thread or message, `scope` has the names of that item. Returns what the
    /// steps captured.
    pub(crate) async fn give(&self, rule: Rule, scope: Scope) -> Result<Members> {
        match (rule, abilities_for(rule).0) {
            (Rule::Grant(user, space), _) => self.change_grant(&self.target.seed.grant, &reading(user, space)).await,
            (_, ability) => self.run(ability.context("no steps give this rule")?, self.subject(rule, scope)).await,
        }
    }

    /// Undoes [`Self::give`].
    pub(crate) async fn take(&self, rule: Rule, scope: Scope) -> Result<Members> {
        match (rule, abilities_for(rule).1) {
            (Rule::Grant(user, space), _) => {
                self.change_grant(&self.target.operations.revoke, &reading(user, space)).await
            }
            (_, ability) => self.run(ability.context("no steps take this rule")?, self.subject(rule, scope)).await,
        }
    }

    /// Gives or takes one grant, by `steps`.
    pub(crate) async fn change_grant(&self, steps: &[Step], grant: &Grant) -> Result<Members> {
        self.stepper.run(steps, self.granted(grant)).await
    }

    /// Runs the steps of an ability that is no rule's, for what errors call `name`.
    pub(crate) async fn apply(&self, ability: Ability, name: String, scope: Scope) -> Result<()> {
        self.run(ability, Subject::new(RULE, name, Members::new(), scope)).await.map(drop)
    }

    async fn run(&self, ability: Ability, subject: Subject) -> Result<Members> {
        self.stepper.run(self.target.access.of(ability).steps, subject).await
    }

    pub(crate) fn granted(&self, grant: &Grant) -> Subject {
        let members = [("level".into(), grant.level.to_string())].into();
        Subject { kind: "grant", members, ..self.user_in_space(grant.user_index, grant.space_index) }
    }

    fn user_in_space(&self, user: UserIndex, space: SpaceIndex) -> Subject {
        let user = self.entities.user(user);
        let of_space = self.space(space);
        let name = format!("{} in {}", user["name"], of_space.name);
        Subject { name, scope: of_space.scope.clone().with("user", user), ..of_space }
    }

    fn space(&self, index: SpaceIndex) -> Subject {
        let subject = related(self.entities.scope(), [("space", self.entities.space(index))]);
        Subject { channels: self.entities.open_channels_in(index), ..subject }
    }

    fn subject(&self, rule: Rule, scope: Scope) -> Subject {
        let entities = self.entities;
        let user = |index| ("user", entities.user(index));
        let group = |index| ("group", entities.group(index));
        let tenant = |index| ("tenant", entities.tenant(index));
        let channel = |index| ("channel", entities.channel(index));
        match rule {
            Rule::Grant(user, space) | Rule::Moderator(user, space) | Rule::Deny(user, space) => {
                self.user_in_space(user, space)
            }
            Rule::Public(space) | Rule::OpenToAll(space) => self.space(space),
            Rule::GroupGrant(index, space) => {
                let subject = related(scope, [group(index), ("space", entities.space(space))]);
                Subject { channels: entities.open_channels_in(space), ..subject }
            }
            Rule::Member(member, index) => related(scope, [user(member), group(index)]),
            Rule::Nested(index, parent) => related(scope, [group(index), ("parent", entities.group(parent))]),
            Rule::Private(index) => related(entities.channel_scope(index), [channel(index)]),
            Rule::Invited(member, index) => related(entities.channel_scope(index), [user(member), channel(index)]),
            Rule::Direct(index, one, other) => {
                let parties = [user(one), ("other", entities.user(other))];
                owning(channel(index), related(entities.channel_scope(index), parties))
            }
            Rule::TenantUser(member, index) => owning(user(member), related(scope, [tenant(index)])),
            Rule::TenantSpace(space, index) => {
                owning(("space", entities.space(space)), related(scope, [tenant(index)]))
            }
            Rule::OwnOnly(message, index) | Rule::Share(message, index) => {
                Subject { name: format!("message {}", message.0), ..related(scope, [user(index)]) }
            }
            Rule::ThreadReader(thread, index) => {
                Subject { name: format!("thread {}", thread.0), ..related(scope, [user(index)]) }
            }
            Rule::Restricted(thread) | Rule::Moved(thread, _) => {
                Subject::new(RULE, format!("thread {}", thread.0), Members::new(), scope)
            }
        }
    }
}

fn reading(user_index: UserIndex, space_index: SpaceIndex) -> Grant {
    Grant { user_index, space_index, level: Level::Read }
}

/// The subject of a rule about these entities, each with the name by which templates know it.
fn related<const N: usize>(scope: Scope, entities: [(&'static str, Members); N]) -> Subject {
    let name = entities.each_ref().map(|(_, members)| members["name"].as_str()).join(" in ");
    let scope = entities.into_iter().fold(scope, |scope, (name, members)| scope.with(name, members));
    Subject::new(RULE, name, Members::new(), scope)
}

/// `subject` with its captures going to an entity.
fn owning((kind, members): (&'static str, Members), subject: Subject) -> Subject {
    Subject { kind, name: members["name"].clone(), members, ..subject }
}
