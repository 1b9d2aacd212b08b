//! Builds the world through the server's API, and keeps its tokens fresh.

use std::slice;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use searchbench_shared::BadInput;
use searchbench_shared::artifacts::Grant;

use crate::api::Api;
use crate::directory::{Captures, Directory, Members};
use crate::report::Progress;
use crate::secrets::Secrets;
use crate::steps::{Stepper, Subject, Unexpected};
use crate::target::{Seed, Step, TargetFile};

/// Refuses a server that shows content to the target's `empty` step.
pub(crate) async fn require_empty(stepper: Stepper<'_>, target: &TargetFile, directory: &Directory) -> Result<()> {
    let Some(step) = &target.empty else { return Ok(()) };
    stepper.run(slice::from_ref(step), setup(directory, "the server")).await.map(drop).map_err(|error| {
        if !error.is::<Unexpected>() || error.is::<BadInput>() {
            return error;
        }
        // Its answer is somebody's real content, so it is not quoted.
        let refusal = "the server does not show that it is empty, so nothing is written to it";
        BadInput(format!("{refusal}: {} failed; `searchbench doctor` shows its answer", step.origin())).into()
    })
}

/// Runs the steps of every scope, and notes their captures in `directory`. `after_first_entity` can
/// stop the seeding before it has done much.
pub(crate) async fn seed(
    stepper: Stepper<'_>,
    target: &TargetFile,
    directory: &Directory,
    after_first_entity: impl AsyncFn() -> Result<()>,
) -> Result<Duration> {
    let (world, steps) = (&directory.world, &target.seed);
    let scopes = [
        (&steps.space, world.spaces.len()),
        (&steps.channel, world.channels.len()),
        (&steps.user, world.users.len()),
        (&steps.grant, world.grants.len()),
    ];
    let entities = scopes.iter().filter(|(steps, _)| !steps.is_empty()).map(|(_, count)| *count as u64).sum();
    let progress = Progress::start("seeding", Some(entities));
    run_once(stepper, &steps.setup, directory).await?;

    let mut seeder =
        Seeder { stepper, limit: steps.concurrency.get().into(), progress, check: Some(after_first_entity) };
    let spaces = world.spaces.iter().map(|space| entity("space", directory.space(space.space_index), directory));
    let spaces = seeder.each(&steps.space, spaces).await?;
    directory.learn(|captures| captures.spaces = spaces);
    let channels = world.channels.iter().map(|channel| {
        let index = channel.channel_index;
        Subject::new("channel", &channel.name, directory.channel(index), directory.channel_scope(index))
    });
    let channels = seeder.each(&steps.channel, channels).await?;
    directory.learn(|captures| captures.channels = channels);
    let users = seeder.each(&steps.user, users(directory)).await?;
    directory.learn(|captures| captures.users = users);
    seeder.each(&steps.grant, world.grants.iter().map(|grant| granted(grant, directory))).await?;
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
pub(crate) async fn run_once(stepper: Stepper<'_>, steps: &[Step], directory: &Directory) -> Result<()> {
    let given = stepper.run(steps, setup(directory, "the setup")).await?;
    directory.learn(|captures| captures.setup.extend(given));
    Ok(())
}

/// Replaces the members that the target's `renew` steps give.
pub(crate) async fn renew(stepper: Stepper<'_>, target: &TargetFile, directory: &Directory) -> Result<()> {
    run_once(stepper, &target.renew.setup, directory).await?;
    let renewals = users(directory).enumerate().map(async |(at, user)| {
        let given = stepper.run(&target.renew.user, user).await?;
        directory.learn(|captures: &mut Captures| captures.users[at].extend(given));
        Ok(())
    });
    stream::iter(renewals).buffer_unordered(target.seed.concurrency.get().into()).try_collect().await
}

/// Gives or takes one grant after the seeding, by `steps`.
pub(crate) async fn change_grant(
    api: &Api<'_>,
    steps: &[Step],
    grant: &Grant,
    directory: &Directory,
    secrets: &Secrets,
) -> Result<()> {
    Stepper { api, secrets }.run(steps, granted(grant, directory)).await.map(drop)
}

/// The subject of steps that run once, for what errors call `name`.
pub(crate) fn setup(directory: &Directory, name: &str) -> Subject {
    Subject::new("setup", name, directory.setup(), directory.scope())
}

fn entity(kind: &'static str, members: Members, directory: &Directory) -> Subject {
    Subject::new(kind, members["name"].clone(), members, directory.scope())
}

fn users(directory: &Directory) -> impl Iterator<Item = Subject> {
    directory.world.users.iter().map(|user| entity("user", directory.user(user.user_index), directory))
}

fn granted(grant: &Grant, directory: &Directory) -> Subject {
    let (user, space) = (directory.user(grant.user_index), directory.space(grant.space_index));
    let (name, members) =
        (format!("{} in {}", user["name"], space["name"]), [("level".into(), grant.level.to_string())]);
    let scope = directory.scope().with("user", user).with("space", space);
    Subject { channels: directory.channels_in(grant.space_index), ..Subject::new("grant", name, members.into(), scope) }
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
        let (stepper, progress) = (self.stepper, &self.progress);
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
