//! Where the PostgreSQL of a run is, or is to come from.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::postgres::Cluster;
use crate::postgres::docker::{self, Volume};
use crate::system::workspace::{Purpose, Workspace};

/// Where a throwaway PostgreSQL comes from.
#[derive(Clone)]
pub struct PostgresSource {
    /// Whether it runs on this host or in a container.
    pub kind: PostgresKind,
    /// The image of a container.
    pub image: String,
}

/// How a throwaway PostgreSQL is run.
#[derive(Clone, Copy, ValueEnum)]
pub enum PostgresKind {
    /// The installed programs, or else Docker
    Auto,
    /// From the installed programs
    Local,
    /// In a container, held to the profile's CPUs and memory
    Docker,
}

/// Where a database is.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Storage {
    Local(Cluster),
    Docker(Volume),
    Url(String),
}

impl Storage {
    /// The workspace of a database that the tool made.
    pub(crate) fn workspace(&self) -> Option<&Workspace> {
        match self {
            Self::Local(cluster) => Some(&cluster.workspace),
            Self::Docker(volume) => Some(&volume.workspace),
            Self::Url(_) => None,
        }
    }
}

/// Removes what killed runs left and what no load keeps any more, also beside `known`.
pub(crate) fn sweep(known: &[Workspace]) {
    for purpose in [Purpose::Postgres, Purpose::Server, Purpose::Log] {
        Workspace::sweep(purpose, known, |_| true);
    }
    docker::sweep(known);
}
