//! Builds the world through the server's API, and keeps its tokens fresh.

use std::slice;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use searchbench_history::{Captures, Members};
use searchbench_shared::BadInput;
use searchbench_shared::artifacts::Grant;

use crate::entities::Entities;
use crate::mismatch::Unexpected;
use crate::progress::Progress;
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
    let world = &entities.world;
    let steps = &target.seed;
    let scopes = [
        (&steps.space, world.spaces.len()),
        (&steps.channel, world.channels.len()),
        (&steps.user, world.users.len()),
        (&steps.grant, world.grants.len()),
    ];
    let total = scopes.iter().filter(|(steps, _)| !steps.is_empty()).map(|(_, count)| *count as u64).sum();
    let progress = Progress::start("seeding", Some(total));
    run_once(stepper, &steps.setup, entities).await?;

    let mut seeder =
        Seeder { stepper, limit: steps.concurrency.get().into(), progress, check: Some(after_first_entity) };
    let spaces = world.spaces.iter().map(|space| entity("space", entities.space(space.space_index), entities));
    let spaces = seeder.each(&steps.space, spaces).await?;
    entities.learn(|captures| captures.spaces = spaces);
    let channels = world.channels.iter().map(|channel| {
        let index = channel.channel_index;
        Subject::new("channel", &channel.name, entities.channel(index), entities.channel_scope(index))
    });
    let channels = seeder.each(&steps.channel, channels).await?;
    entities.learn(|captures| captures.channels = channels);
    let users = seeder.each(&steps.user, users(entities)).await?;
    entities.learn(|captures| captures.users = users);
    seeder.each(&steps.grant, world.grants.iter().map(|grant| granted(grant, entities))).await?;
    Ok(seeder.progress.finish())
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
    let renewals = users(entities).enumerate().map(async |(at, user)| {
        let given = stepper.run(&target.renew.user, user).await?;
        entities.learn(|captures: &mut Captures| captures.users[at].extend(given));
        Ok(())
    });
    stream::iter(renewals).buffer_unordered(target.seed.concurrency.get().into()).try_collect().await
}

/// Gives or takes one grant after the seeding, by `steps`.
pub(crate) async fn change_grant(
    stepper: Stepper<'_>,
    steps: &[Step],
    grant: &Grant,
    entities: &Entities,
) -> Result<()> {
    stepper.run(steps, granted(grant, entities)).await.map(drop)
}

/// The subject of steps that run once, for what errors call `name`.
pub(crate) fn setup(entities: &Entities, name: &str) -> Subject {
    Subject::new("setup", name, entities.setup(), entities.scope())
}

fn entity(kind: &'static str, members: Members, entities: &Entities) -> Subject {
    Subject::new(kind, members["name"].clone(), members, entities.scope())
}

fn users(entities: &Entities) -> impl Iterator<Item = Subject> {
    entities.world.users.iter().map(|user| entity("user", entities.user(user.user_index), entities))
}

fn granted(grant: &Grant, entities: &Entities) -> Subject {
    let user = entities.user(grant.user_index);
    let space = entities.space(grant.space_index);
    let name = format!("{} in {}", user["name"], space["name"]);
    let members = [("level".into(), grant.level.to_string())];
    let scope = entities.scope().with("user", user).with("space", space);
    Subject { channels: entities.channels_in(grant.space_index), ..Subject::new("grant", name, members.into(), scope) }
}

struct Seeder<'a, Check> {
    stepper: Stepper<'a>,
    limit: usize,
    progress: Progress,
    /// Due after the first entity that has steps.
    check: Option<Check>,
}

impl<Check: AsyncFn() -> Result<()>> Seeder<'_, Check> {
    /// Runs the steps for several subjects side by side. Returns their captures in order.
    async fn each(&mut self, steps: &[Step], mut subjects: impl Iterator<Item = Subject>) -> Result<Vec<Members>> {
        let stepper = self.stepper;
        let progress = &self.progress;
        let run = async |subject| {
            let given = stepper.run(steps, subject).await?;
            progress.advance((!steps.is_empty()).into());
            anyhow::Ok(given)
        };
        let mut captured = Vec::new();
        if let Some(check) = self.check.take_if(|_| reach_the_server(steps))
            && let Some(first) = subjects.next()
        {
            captured.push(run(first).await?);
            check().await?;
        }
        captured.append(&mut stream::iter(subjects).map(&run).buffered(self.limit).try_collect().await?);
        Ok(captured)
    }
}
