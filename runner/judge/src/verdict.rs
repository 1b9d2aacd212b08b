//! What a run proves, and the kinds of reason for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a sentence ends that the generator is to blame for.
pub(crate) const WOKE_LATE: &str = ", but only because the load generator woke late";

/// What a run proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// Every check held and every budget was met. Exit code 0.
    Pass,
    /// The server is wrong or too slow. Exit code 1.
    Fail,
    /// The run cannot tell. Exit code 3.
    NotProven,
    /// The tool or its environment failed. Exit code 4.
    Error,
}

impl Verdict {
    /// The code that a command with this verdict ends with.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::NotProven => 3,
            Self::Error => 4,
        }
    }
}

/// The kind of a reason. The first kind that a run has decides its verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ground {
    /// A wrong answer or a failed check.
    WrongAnswer,
    /// The tool or its environment failed.
    Failure,
    /// The run was stopped, or stood still for a while.
    Interrupted,
    /// The host, the database, the corpus or the window is not one that the budgets hold for.
    Terms,
    /// A budget or a regression limit was missed through the generator's lateness alone.
    Lateness,
    /// Too many errors, or too few samples.
    Errors,
    /// A missed budget.
    Budget,
    /// A metric is worse than the baselines'.
    Regression,
    /// A metric may be worse than the baselines', and the measurements do not settle it.
    Unclear,
    /// A phase had no hit, or an audit could not tell who may read what.
    NothingFound,
}

impl Ground {
    pub(crate) fn verdict(self) -> Verdict {
        match self {
            Self::WrongAnswer | Self::Errors | Self::Budget | Self::Regression => Verdict::Fail,
            Self::Failure => Verdict::Error,
            Self::Interrupted | Self::Terms | Self::Lateness | Self::Unclear | Self::NothingFound => Verdict::NotProven,
        }
    }

    /// Whether it comes from a budget row, so that other baselines may change it.
    pub(crate) fn is_of_a_row(self) -> bool {
        matches!(self, Self::Lateness | Self::Budget | Self::Regression | Self::Unclear)
    }

    /// Whether the run's figures are not those of a working server over a whole run.
    pub(crate) fn spoils_figures(self) -> bool {
        !matches!(self, Self::Terms | Self::Budget | Self::Regression | Self::Unclear)
    }
}
