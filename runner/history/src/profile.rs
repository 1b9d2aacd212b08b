//! The host and the database that a run measured, and how they compare with the scenario's profile.

use schemars::JsonSchema;
use searchbench_shared::scenario;
use serde::{Deserialize, Serialize};

/// Whether a child can be held to some of the CPUs.
const HAS_AFFINITY: bool = cfg!(target_os = "linux");

/// The host and database that were measured.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// How they relate to the scenario's profile.
    pub mode: Mode,
    /// The size of the host.
    #[serde(flatten)]
    pub host: Host,
    /// The name of the host's processor.
    #[serde(default)]
    pub cpu_model: String,
    /// Absent without a database, or if the run ended before it reached that.
    #[serde(flatten)]
    pub postgres: Option<Settings>,
}

/// How the measured system relates to the profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// The host has the profile's CPUs, and its memory or more.
    Match,
    /// The host is larger, and server and database are held to the profile's CPUs.
    Emulated,
    /// The host is smaller. Never a pass.
    Below,
    /// There is no profile, or no way to hold server and database to it.
    Unchecked,
}

/// What this process may use, limits of its container included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    /// Logical CPUs.
    pub cpus: u32,
    /// Memory in GiB.
    pub memory_gib: f64,
}

/// Which parts of the measured system the tool starts itself.
#[derive(Clone, Copy)]
pub struct Started {
    /// Whether it starts the server.
    pub server: bool,
    /// Whether it starts the database.
    pub database: bool,
}

impl Host {
    /// How this host relates to `profile`.
    pub fn mode(&self, profile: Option<&scenario::Profile>, started: Started) -> Mode {
        let Some(profile) = profile.filter(|_| started.server) else { return Mode::Unchecked };
        if self.cpus < profile.cpus || self.memory_gib < profile.memory_gib * profile.min_memory_share {
            Mode::Below
        } else if !started.database {
            Mode::Unchecked
        } else if self.cpus == profile.cpus {
            Mode::Match
        } else if HAS_AFFINITY {
            Mode::Emulated
        } else {
            Mode::Unchecked
        }
    }
}

/// The settings that bear on the figures.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    /// `server_version`.
    pub postgres_version: String,
    /// A run with `off` proves nothing.
    pub fsync: String,
    /// A run with `off` proves nothing.
    pub synchronous_commit: String,
    /// With its unit.
    pub shared_buffers: String,
    /// With its unit.
    pub work_mem: String,
    /// With its unit.
    pub maintenance_work_mem: String,
    /// Null unless searchbench runs it in Docker.
    pub container: Option<Limits>,
}

/// The container of a run's database, as the engine describes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    /// Its image.
    pub image: String,
    /// The CPUs that it may use. Null without a limit.
    pub cpus: Option<f64>,
    /// The memory that it may use. Null without a limit.
    pub memory_gib: Option<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mode_follows_the_host_and_what_the_tool_starts() {
        let profile = scenario::Profile { cpus: 2, memory_gib: 8.0, min_memory_share: 0.9 };
        for (cpus, memory_gib, server, database, expected) in [
            (2, 7.3, true, true, Mode::Match),
            (2, 64.0, true, true, Mode::Match),
            (2, 7.1, true, true, Mode::Below),
            (1, 64.0, true, true, Mode::Below),
            (1, 64.0, true, false, Mode::Below),
            (8, 64.0, true, true, if HAS_AFFINITY { Mode::Emulated } else { Mode::Unchecked }),
            (2, 64.0, true, false, Mode::Unchecked),
            (1, 1.0, false, false, Mode::Unchecked),
        ] {
            let host = Host { cpus, memory_gib };
            let started = Started { server, database };
            assert_eq!(host.mode(Some(&profile), started), expected, "{host:?}");
            assert_eq!(host.mode(None, started), Mode::Unchecked);
        }
    }
}
