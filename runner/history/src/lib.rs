//! The files of a run folder, in every released format. The driver writes them, and the judge reads them.
//!
//! The history proper has two tables: an [`Exchange`] for each scheduled request and each page, and an
//! [`Observation`] for all else that a run has seen. Neither holds message content or a secret.

mod activity;
pub mod audit;
pub mod checksums;
pub mod curl;
mod declared;
mod exchange;
pub mod files;
mod fingerprint;
pub mod folder;
mod gauges;
mod incidents;
mod inquiry;
mod lab;
mod loaded;
mod mention;
mod micros;
mod observation;
pub mod observation_log;
pub mod parts;
mod profile;
mod run_record;
mod search;
mod sketch;

pub use activity::{Activity, Statement, TableScans, TextIndex};
pub use declared::{Declared, Matching, Order, PhaseRecord};
pub use exchange::{DEEP_PAGES, Exchange, Failure, is_among};
pub use fingerprint::{Fingerprint, digest};
pub use gauges::{CONTEXTS, GaugeWriter, Gauges, RSS_ANON, RUNNER, Reading, Series};
pub use incidents::{IncidentLog, Incidents, Outage};
pub use inquiry::{Aim, Sample, Scope, Setting};
pub use lab::{ItemRead, LAB, LoadedLab, Turn};
pub use loaded::{Captures, LoadTimes, Loaded, Members, RewriteTimes, Sizes, VectorCosts};
pub use mention::{Mention, Mentions, Part};
pub use observation::{Counted, IndexState, Listed, Observation, Seen, ThreadRead, Write, Written};
pub use profile::{Host, Limits, Mode, Profile, Settings, Started};
pub use run_record::{Command, Ending, Record, TargetSummary};
pub use search::{Change, Deadline, Occasion, Search};
pub use sketch::Sketch;
