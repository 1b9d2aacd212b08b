//! The keys that only a mixed phase has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How requests are spread over time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrivals {
    /// At equal distances.
    #[default]
    Even,
    /// Independently of each other, and so in bursts. Each stage keeps its exact number.
    Poisson,
}

/// A stretch of the window with a rate of its own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    /// Its part of its metrics' names.
    pub name: String,
    /// Its length.
    pub seconds: f64,
    /// Requests a second, or those at its end if it is a ramp.
    pub rate: f64,
    /// Makes it a ramp that starts at this rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_rate: Option<f64>,
}

/// What a stage of a staircase must keep to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StageBudget {
    /// The most p95 that holds.
    pub p95_ms: f64,
    /// The largest share of errors that holds.
    pub error_share: f64,
}

/// Something that is done to the database while the phase runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Seconds into the window.
    pub at_s: f64,
    /// Repeats it at this distance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every_s: Option<f64>,
    /// What is done.
    pub action: Action,
}

/// What an event does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Stops it in immediate mode, as a crash would.
    StopDatabase,
    /// Starts it again.
    StartDatabase,
    /// Ends every connection of the server.
    EndConnections,
    /// Runs `VACUUM (ANALYZE)` on the target's content tables.
    Vacuum,
}

impl Action {
    /// Whether requests may fail because of it.
    pub fn disrupts(self) -> bool {
        self != Self::Vacuum
    }
}

/// The rules that a soak holds logs, stored vectors and memory to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Soak {
    /// How much a backend's lowest total of memory contexts may rise from the first half to the second.
    pub context_growth_mb: f64,
    /// How much a process's peak of anonymous memory may rise.
    pub rss_growth_mb: f64,
    /// The seconds of the phase that this second rule leaves out.
    pub rss_warmup_s: f64,
    /// The shortest window to which it applies.
    pub rss_min_window_s: f64,
}

/// Where mixed phases write.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Writes {
    /// The threads that new messages are spread over.
    pub threads: u32,
    /// The further threads that take the hot writes.
    pub hot_threads: u32,
}
