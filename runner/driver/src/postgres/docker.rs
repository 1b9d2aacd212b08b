//! A PostgreSQL in a container, on loopback and with a random password.
//!
//! A container and a volume are each named after a workspace. Its lock shows whether their run is
//! alive, so the next command can remove what a killed one left, and nothing else.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use searchbench_history::Limits;
use searchbench_history::files::{self, Readers};
use searchbench_shared::locked_folder::LockedFolder;
use searchbench_shared::scenario::Profile;
use serde::{Deserialize, Serialize};
use testcontainers::bollard::errors::Error as EngineError;
use testcontainers::bollard::models::{HostConfig, PortBinding};
use testcontainers::bollard::query_parameters::{
    InspectImageOptions, KillContainerOptions, RemoveContainerOptions, RemoveVolumeOptions,
};
use testcontainers::core::client::docker_client_instance;
use testcontainers::core::{ContainerPort, Mount};
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, ContainerRequest, GenericImage, ImageExt};
use tokio::task::JoinHandle;
use tokio_postgres::NoTls;

use super::throwaway::{PATIENCE, ROLE, TERSE_LOG, own_url};
use crate::progress::{Progress, note};
use crate::secrets;
use crate::system::host::{self, GIB};
use crate::system::process::{free_port, last_lines};
use crate::system::workspace::{Purpose, Workspace};

const PORT: u16 = 5432;
/// The official image has moved its own data folder between versions.
const MOUNT: &str = "/var/lib/searchbench";
const LOCALE: &str = "C.UTF-8";
/// A parallel build of a vector index keeps its whole graph there, and Docker's default is 64 MB. This is
/// only a ceiling: what is used counts towards the container's memory.
const SHARED_MEMORY: u64 = 1 << 40;
const POLL: Duration = Duration::from_millis(100);

/// The files of a database in a Docker volume, running or not.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Volume {
    pub(crate) workspace: Workspace,
    image: String,
    password: String,
    locale: String,
}

impl Volume {
    /// Names a new volume, which the first container fills. It lasts as long as the returned folder.
    pub(crate) async fn create(image: &str, locale: Option<&str>) -> Result<(Self, LockedFolder)> {
        if engine().await?.inspect_image(image, None::<InspectImageOptions>).await.is_err() {
            let progress = Progress::start(format!("pulling {image}"), None);
            let pulled = generic(image).pull_image().await;
            pulled
                .map(drop)
                .with_context(|| format!("cannot pull {image}; pull it yourself, or use --postgres-image"))?;
            progress.finish();
        }
        let (workspace, folder) = Workspace::create(Purpose::Volume, None)?;
        let image = image.into();
        let locale = locale.unwrap_or(LOCALE).into();
        Ok((Self { workspace, image, password: secrets::random(), locale }, folder))
    }

    /// Starts a container within `profile`, with `settings` as `name=value`. With `cpus` it shares
    /// the very CPUs that the server is held to.
    pub(crate) fn start(&self, settings: &[String], profile: Option<Profile>, cpus: Option<u32>) -> Result<Container> {
        let (workspace, folder) = Workspace::create(Purpose::Container, None)?;
        let cpu_list = cpus.map(host::first_cpus).transpose()?;
        let cpu_list = cpu_list.map(|cpus| Vec::from_iter(cpus.iter().map(ToString::to_string)).join(","));
        let available = std::thread::available_parallelism()?.get().try_into()?;
        // A port of the engine's choice would change when the container starts again.
        let port = free_port()?.to_string();
        let configure = move |config: &mut HostConfig| {
            let loopback = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: Some(port.clone()) };
            config.publish_all_ports = Some(false);
            config.port_bindings = Some(HashMap::from([(format!("{PORT}/tcp"), Some(vec![loopback]))]));
            // The engine refuses more CPUs than the host has. Such a run is `below` the profile.
            config.nano_cpus = profile.map(|profile| i64::from(profile.cpus.min(available)) * 1_000_000_000);
            config.memory = profile.map(|profile| (profile.memory_gib * GIB) as i64);
            config.memory_swap = config.memory;
            config.cpuset_cpus.clone_from(&cpu_list);
        };
        let settings = settings.iter().map(String::as_str).chain([TERSE_LOG]).flat_map(|setting| ["-c", setting]);
        let request: ContainerRequest<_> = (generic(&self.image).with_exposed_port(ContainerPort::Tcp(PORT)))
            .with_container_name(workspace.name())
            .with_env_var("POSTGRES_USER", ROLE)
            .with_env_var("POSTGRES_PASSWORD", &self.password)
            .with_env_var("POSTGRES_DB", "postgres")
            .with_env_var("POSTGRES_INITDB_ARGS", format!("--encoding=UTF8 --locale={}", self.locale))
            .with_env_var("PGDATA", format!("{MOUNT}/data"))
            .with_mount(Mount::volume_mount(self.workspace.name(), MOUNT))
            .with_shm_size(SHARED_MEMORY)
            .with_cmd(["postgres"].into_iter().chain(settings))
            .with_host_config_modifier(configure);
        // On a task of its own an interrupt cannot cut it short, and leave a container unknown.
        let starting = Some(tokio::spawn(request.start()));
        Ok(Container { starting, running: None, password: self.password.clone(), folder })
    }

    /// Removes the volume, and then `folder`. If that fails, the folder stays for the next sweep.
    pub(crate) async fn remove(&self, folder: LockedFolder) -> Result<()> {
        remove(Purpose::Volume, &self.workspace.name()).await.inspect_err(|_| drop(folder.keep()))
    }
}

/// A database that is starting or running.
pub(crate) struct Container {
    starting: Option<JoinHandle<Result<ContainerAsync<GenericImage>, testcontainers::TestcontainersError>>>,
    running: Option<ContainerAsync<GenericImage>>,
    password: String,
    folder: LockedFolder,
}

impl Container {
    async fn started(&mut self) -> Result<&ContainerAsync<GenericImage>> {
        if let Some(starting) = &mut self.starting {
            let started = starting.await;
            self.starting = None;
            self.running = Some(started?.context("cannot start the PostgreSQL container")?);
        }
        self.running.as_ref().context("the PostgreSQL container did not start")
    }

    /// Waits until the database answers. Returns its URL, and the limits that the engine applies.
    pub(crate) async fn ready(&mut self) -> Result<(String, Limits)> {
        let password = self.password.clone();
        let deadline = Instant::now() + PATIENCE;
        let container = self.started().await?;
        let url = loop {
            if !container.is_running().await? {
                bail!("the PostgreSQL container ended: {}", last_lines(&container.stderr_to_vec().await?));
            }
            let url = container.get_host_port_ipv4(PORT).await.map(|port| own_url(&password, port));
            if let Ok(url) = url
                && tokio_postgres::connect(&url, NoTls).await.is_ok()
            {
                break url;
            }
            ensure!(Instant::now() < deadline, "the PostgreSQL container does not answer on this host's loopback");
            tokio::time::sleep(POLL).await;
        };
        let described = engine().await?.inspect_container(container.id(), None).await?;
        let config = described.host_config.unwrap_or_default();
        let limit = |value: Option<i64>, unit: f64| value.filter(|value| *value > 0).map(|value| value as f64 / unit);
        let image = described.config.and_then(|config| config.image).unwrap_or_default();
        Ok((url, Limits { image, cpus: limit(config.nano_cpus, 1e9), memory_gib: limit(config.memory, GIB) }))
    }

    /// Stops the database in immediate mode, so that it starts again as after a crash.
    pub(crate) async fn crash(&mut self) -> Result<()> {
        let container = self.started().await?;
        let deadline = Instant::now() + PATIENCE;
        engine().await?.kill_container(container.id(), Some(KillContainerOptions { signal: "SIGQUIT".into() })).await?;
        while container.is_running().await? {
            ensure!(Instant::now() < deadline, "the PostgreSQL container does not stop");
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Starts it again, and waits until it answers.
    pub(crate) async fn revive(&mut self) -> Result<()> {
        self.started().await?.start().await?;
        self.ready().await.map(drop)
    }

    /// All that it has logged so far.
    pub(crate) async fn log(&self) -> Result<Vec<u8>> {
        Ok(self.running.as_ref().context("the PostgreSQL container is not running")?.stderr_to_vec().await?)
    }

    /// Saves the log and removes the container. With `keeps_files` it first stops the database, so
    /// that this starts again without recovery.
    pub(crate) async fn remove(mut self, log: &Path, keeps_files: bool) -> Result<()> {
        let outcome = async {
            let Ok(container) = self.started().await else { return Ok(()) };
            if keeps_files {
                container.stop_with_timeout(Some(PATIENCE.as_secs().try_into()?)).await?;
            }
            let text = container.stderr_to_vec().await?;
            files::replace(log, Readers::Owner, |mut file| Ok(std::io::Write::write_all(&mut file, &text)?))
        };
        let outcome = outcome.await;
        let name = self.folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        outcome.and(remove(Purpose::Container, &name).await.inspect_err(|_| drop(self.folder.keep())))
    }
}

/// Removes the containers and volumes that no run holds and no load keeps. It asks no engine
/// unless there are some.
pub(crate) fn sweep(known: &[Workspace]) {
    for purpose in [Purpose::Container, Purpose::Volume] {
        Workspace::sweep(purpose, known, |name| {
            let removed =
                tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(remove(purpose, name)));
            removed.inspect_err(|error| note(&format!("{error:#}"))).is_ok()
        });
    }
}

/// The Docker engine, if one answers.
pub(crate) async fn engine() -> Result<testcontainers::bollard::Docker> {
    let attempt = async {
        let engine = docker_client_instance().await?;
        engine.ping().await?;
        anyhow::Ok(engine)
    };
    attempt.await.context("no Docker engine answers; start one, or name it in DOCKER_HOST")
}

async fn remove(purpose: Purpose, name: &str) -> Result<()> {
    let attempt = async {
        let engine = engine().await?;
        let removed = if matches!(purpose, Purpose::Container) {
            let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
            engine.remove_container(name, Some(options)).await
        } else {
            engine.remove_volume(name, None::<RemoveVolumeOptions>).await
        };
        match removed {
            Err(EngineError::DockerResponseServerError { status_code: 404, .. }) => Ok(()),
            removed => anyhow::Ok(removed?),
        }
    };
    attempt.await.with_context(|| format!("cannot remove the Docker {purpose} {name}"))
}

/// A colon before the last slash belongs to a registry's port.
fn generic(image: &str) -> GenericImage {
    let (name, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"));
    GenericImage::new(name, tag)
}
