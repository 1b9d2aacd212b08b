//! Builds the world through the server's API.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use searchbench_shared::artifacts::Grant;

use crate::api::Api;
use crate::directory::{Directory, Members, add_secrets};
use crate::report::Progress;
use crate::secrets::Secrets;
use crate::target::{Scope, Seed, Step, text_of};

/// Runs the steps of every scope, and notes their captures in `directory`. `after_first_space` can
/// stop the seeding before it has done much.
pub(crate) async fn seed(
    api: &Api<'_>,
    steps: &Seed,
    directory: &mut Directory,
    secrets: &Secrets,
    after_first_space: impl AsyncFn() -> Result<()>,
) -> Result<Duration> {
    let world = directory.world.clone();
    let entities = 1 + world.spaces.len() + world.channels.len() + world.users.len() + world.grants.len();
    let seeder = Seeder { api, secrets, progress: Progress::start("seeding", Some(entities as u64)) };

    let given = Members::from([("name".into(), "the setup".into())]);
    directory.captures.setup = seeder.entity("setup", &steps.setup, given, directory.scope()).await?;
    for space in &world.spaces {
        let given = directory.space(space.space_index);
        let captured = seeder.entity("space", &steps.space, given, directory.scope()).await?;
        directory.captures.spaces.push(captured);
        if directory.captures.spaces.len() == 1 {
            after_first_space().await?;
        }
    }
    for channel in &world.channels {
        let (given, scope) = (directory.channel(channel.channel_index), directory.channel_scope(channel.channel_index));
        directory.captures.channels.push(seeder.entity("channel", &steps.channel, given, scope).await?);
    }
    for user in &world.users {
        let (given, scope) = (directory.user(user.user_index), directory.scope());
        directory.captures.users.push(seeder.entity("user", &steps.user, given, scope).await?);
    }
    for grant in &world.grants {
        seeder.grant(&steps.grant, grant, directory).await?;
    }
    Ok(seeder.progress.finish())
}

/// Gives or takes one grant after the seeding, by `steps`.
pub(crate) async fn change_grant(
    api: &Api<'_>,
    steps: &[Step],
    grant: &Grant,
    directory: &Directory,
    secrets: &Secrets,
) -> Result<()> {
    Seeder { api, secrets, progress: Progress::start("changing a grant", None) }.grant(steps, grant, directory).await
}

struct Seeder<'a> {
    api: &'a Api<'a>,
    secrets: &'a Secrets,
    progress: Progress,
}

impl Seeder<'_> {
    async fn grant(&self, steps: &[Step], grant: &Grant, directory: &Directory) -> Result<()> {
        let (user, space) = (directory.user(grant.user_index), directory.space(grant.space_index));
        let name = format!("{} in {}", user["name"], space["name"]);
        let given = Members::from([("name".into(), name), ("level".into(), grant.level.to_string())]);
        self.entity("grant", steps, given, directory.scope().with("user", user).with("space", space)).await.map(drop)
    }

    /// Runs the steps for one entity, which templates know as `kind`. Returns their captures.
    async fn entity(&self, kind: &'static str, steps: &[Step], mut entity: Members, scope: Scope) -> Result<Members> {
        let mut captured = Members::new();
        for (at, step) in steps.iter().enumerate() {
            let new = self.step(step, &scope.clone().with(kind, entity.clone())).await;
            let new = new.with_context(|| format!("seed.{kind}[{at}] failed for {}", entity["name"]))?;
            add_secrets(&new, self.secrets);
            entity.extend(new.clone());
            captured.extend(new);
        }
        self.progress.advance(1);
        Ok(captured)
    }

    async fn step(&self, step: &Step, scope: &Scope) -> Result<Members> {
        let reply = self.api.call(&step.request, step.actor, scope).await?;
        if !reply.status.is_success() {
            let body = self.secrets.mask().excerpt(&String::from_utf8_lossy(&reply.body));
            bail!("{} answered {}: {body}", reply.line, reply.status);
        }
        let mut captured = Members::new();
        if !step.capture.is_empty() {
            let json = reply.json()?;
            for (name, selector) in &step.capture {
                let found = selector.first(&json);
                let found = found.with_context(|| format!("the answer to {} has nothing for `{name}`", reply.line))?;
                captured.extend(text_of(found).map(|text| (name.clone(), text)));
            }
        }
        Ok(captured)
    }
}
