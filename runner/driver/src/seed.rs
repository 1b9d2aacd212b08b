//! Builds the world through the server's API, and keeps its tokens fresh.

use std::slice;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use searchbench_history::{Captures, Members};
use searchbench_shared::BadInput;
use searchbench_shared::artifacts::{Role, Rule, World};

use crate::entities::Entities;
use crate::mismatch::Unexpected;
use crate::progress::Progress;
use crate::rules::Ruler;
use crate::steps::{Stepper, Subject};
use crate::target_file::{Seed, Step, TargetFile};

/// Refuses a server that shows content to the target's `empty` step.
pub(crate) async fn require_empty(stepper: Stepper<'_>, target: &TargetFile, entities: &Entities) -> Result<()> {
    let Some(step) = &target.empty else { return Ok(()) };
    stepper.run(slice::from_ref(step), setup(entities, "the server")).await.map(drop).map_err(|error| {
        if !error.is::<Unexpected>() || error.is::<BadInput>() {
            return error;
        }
        // Its answer is somebody's real content, so it is not quoted.
        let refusal = "the server does not show that it is empty, so nothing is written to it";
        BadInput(format!("{refusal}: {} failed; `searchbench doctor` shows its answer", step.origin())).into()
    })
}

/// Runs the steps of every scope, and notes their captures in `entities`. `after_first_entity` can
/// stop the seeding before it has done much.
pub(crate) async fn seed(
    stepper: Stepper<'_>,
    target: &TargetFile,
    entities: &Entities,
    after_first_entity: impl AsyncFn() -> Result<()>,
) -> Result<Duration> {
    let progress = Progress::start("seeding", Some(total(&entities.world)));
    run_once(stepper, &target.seed.setup, entities).await?;
    entities.make_room_for_captures();

    let mut seeder = Seeder { ruler: Ruler { stepper, target, entities }, progress, check: Some(after_first_entity) };
    seeder.spaces().await?;
    seeder.channels().await?;
    seeder.users().await?;
    seeder.grants().await?;
    seeder.groups().await?;
    Ok(seeder.progress.finish())
}

/// The entities and rights that seeding makes.
fn total(world: &World) -> u64 {
    let World { spaces, channels, users, groups, tenants, grants, rules, .. } = world;
    let accounts = users.iter().filter(|user| user.role != Role::Anonymous).count();
    let rules = rules.iter().filter_map(Wave::of).filter(|wave| !matches!(wave, Wave::Spaces | Wave::Conversations));
    (spaces.len() + channels.len() + accounts + groups.len() + tenants.len() + grants.len() + rules.count()) as u64
}

/// Whether [`seed`] makes an entity on the server, and so comes to its `after_first_entity`.
pub(crate) fn makes_an_entity(target: &TargetFile) -> bool {
    let Seed { space, channel, user, grant, .. } = &target.seed;
    [space, channel, user, grant].into_iter().any(|steps| reach_the_server(steps))
}

fn reach_the_server(steps: &[Step]) -> bool {
    steps.iter().any(|step| !step.is_silent())
}

/// Runs steps whose captures become members of `setup`.
pub(crate) async fn run_once(stepper: Stepper<'_>, steps: &[Step], entities: &Entities) -> Result<()> {
    let given = stepper.run(steps, setup(entities, "the setup")).await?;
    entities.learn(|captures| captures.setup.extend(given));
    Ok(())
}

/// Replaces the members that the target's `renew` steps give.
pub(crate) async fn renew(stepper: Stepper<'_>, target: &TargetFile, entities: &Entities) -> Result<()> {
    run_once(stepper, &target.renew.setup, entities).await?;
    let renewals = accounts(entities).map(async |(at, user)| {
        let given = stepper.run(&target.renew.user, user).await?;
        entities.learn(|captures: &mut Captures| captures.users[at].extend(given));
        Ok(())
    });
    stream::iter(renewals).buffer_unordered(target.seed.concurrency.get().into()).try_collect().await
}

/// The subject of steps that run once, for what errors call `name`.
pub(crate) fn setup(entities: &Entities, name: &str) -> Subject {
    Subject::new("setup", name, entities.setup(), entities.scope())
}

fn entity(kind: &'static str, members: Members, entities: &Entities) -> Subject {
    Subject::new(kind, members["name"].clone(), members, entities.scope())
}

/// The users who have an account, each after their position.
fn accounts(entities: &Entities) -> impl Iterator<Item = (usize, Subject)> {
    let users = entities.world.users.iter().filter(|user| user.role != Role::Anonymous);
    users.map(|user| (user.user_index.at(), entity("user", entities.user(user.user_index), entities)))
}

/// Rules that are set side by side, since none of them needs another.
#[derive(Clone, Copy, PartialEq)]
enum Wave {
    Spaces,
    Tenancies,
    Conversations,
    Structure,
    Rights,
    Denials,
}

impl Wave {
    /// A rule on a thread or message has to wait for the load.
    fn of(rule: &Rule) -> Option<Self> {
        match rule {
            Rule::TenantSpace(..) => Some(Self::Spaces),
            Rule::TenantUser(..) => Some(Self::Tenancies),
            Rule::Direct(..) => Some(Self::Conversations),
            Rule::Grant(..) | Rule::Private(..) | Rule::Nested(..) | Rule::Member(..) => Some(Self::Structure),
            Rule::Moderator(..) | Rule::GroupGrant(..) | Rule::Invited(..) => Some(Self::Rights),
            Rule::Deny(..) => Some(Self::Denials),
            _ => None,
        }
    }
}

struct Seeder<'a, Check> {
    ruler: Ruler<'a>,
    progress: Progress,
    /// Due after the first entity that has steps.
    check: Option<Check>,
}

impl<Check: AsyncFn() -> Result<()>> Seeder<'_, Check> {
    async fn spaces(&mut self) -> Result<()> {
        let Ruler { target, entities, .. } = self.ruler;
        let spaces = entities.world.spaces.iter().map(|space| space.space_index);
        let own = spaces.filter(|space| !entities.is_of_a_tenant(*space));
        let own = own.map(|space| (space.at(), entity("space", entities.space(space), entities)));
        self.create(&target.seed.space, own, |captures| &mut captures.spaces).await?;

        let tenants = entities.world.tenants.iter().map(|tenant| tenant.tenant_index);
        let tenants = tenants.map(|tenant| (tenant.at(), entity("tenant", entities.tenant(tenant), entities)));
        self.create(&target.access.tenant, tenants, |captures| &mut captures.tenants).await?;
        self.rules(Wave::Spaces).await
    }

    async fn channels(&mut self) -> Result<()> {
        let Ruler { target, entities, .. } = self.ruler;
        let channels = entities.world.channels.iter().filter(|channel| !entities.is_direct(channel.channel_index));
        let subjects = channels.map(|channel| {
            let index = channel.channel_index;
            (index.at(), Subject::new("channel", &channel.name, entities.channel(index), entities.channel_scope(index)))
        });
        self.create(&target.seed.channel, subjects, |captures| &mut captures.channels).await
    }

    async fn users(&mut self) -> Result<()> {
        let Ruler { target, entities, .. } = self.ruler;
        self.create(&target.seed.user, accounts(entities), |captures| &mut captures.users).await?;
        self.rules(Wave::Tenancies).await?;
        self.rules(Wave::Conversations).await
    }

    async fn grants(&mut self) -> Result<()> {
        let ruler @ Ruler { target, entities, .. } = self.ruler;
        let grants = entities.world.grants.iter().map(|grant| ruler.granted(grant)).enumerate();
        self.each(&target.seed.grant, grants).await.map(drop)
    }

    /// The groups, and then all rules on spaces and channels.
    async fn groups(&mut self) -> Result<()> {
        let Ruler { target, entities, .. } = self.ruler;
        let groups = entities.world.groups.iter().map(|group| group.group_index);
        let groups = groups.map(|group| (group.at(), entity("group", entities.group(group), entities)));
        self.create(&target.access.group, groups, |captures| &mut captures.groups).await?;
        for wave in [Wave::Structure, Wave::Rights, Wave::Denials] {
            self.rules(wave).await?;
        }
        Ok(())
    }

    /// Sets the rules of one wave. Three kinds of them capture members of an entity.
    async fn rules(&self, wave: Wave) -> Result<()> {
        let Ruler { target, entities, .. } = self.ruler;
        let set = async |rule: &Rule| {
            let given = self.ruler.give(*rule, entities.scope()).await?;
            entities.learn(|captures| match *rule {
                Rule::TenantSpace(space, _) => captures.spaces[space.at()].extend(given),
                Rule::TenantUser(user, _) => captures.users[user.at()].extend(given),
                Rule::Direct(channel, ..) => captures.channels[channel.at()].extend(given),
                _ => {}
            });
            self.progress.advance(1);
            Ok(())
        };
        let rules = entities.world.rules.iter().filter(|rule| Wave::of(rule) == Some(wave));
        stream::iter(rules).map(set).buffer_unordered(target.seed.concurrency.get().into()).try_collect().await
    }

    /// Makes entities of one kind, and notes the captures of each at its position in their `list`.
    async fn create(
        &mut self,
        steps: &[Step],
        subjects: impl Iterator<Item = (usize, Subject)>,
        list: fn(&mut Captures) -> &mut Vec<Members>,
    ) -> Result<()> {
        let captured = self.each(steps, subjects).await?;
        self.ruler.entities.learn(|captures| captured.into_iter().for_each(|(at, given)| list(captures)[at] = given));
        Ok(())
    }

    /// Runs the steps for several subjects side by side. Returns the captures of each, after its position.
    async fn each(
        &mut self,
        steps: &[Step],
        mut subjects: impl Iterator<Item = (usize, Subject)>,
    ) -> Result<Vec<(usize, Members)>> {
        let Ruler { stepper, target, .. } = self.ruler;
        let progress = &self.progress;
        let run = async |(at, subject)| {
            let given = stepper.run(steps, subject).await?;
            progress.advance(1);
            anyhow::Ok((at, given))
        };
        let mut captured = Vec::new();
        if let Some(check) = self.check.take_if(|_| reach_the_server(steps))
            && let Some(first) = subjects.next()
        {
            captured.push(run(first).await?);
            check().await?;
        }
        let limit = target.seed.concurrency.get().into();
        captured.append(&mut stream::iter(subjects).map(&run).buffered(limit).try_collect().await?);
        Ok(captured)
    }
}
