//! From a run folder to its results: the findings, the metrics and the verdict.
//!
//! The judge is a pure function of files. It opens no socket and has no async runtime. A [`Judge`] reads each row of
//! a history once, and hands it to every check in the list in `checks/mod.rs`.

mod assessment;
mod audit;
mod baseline;
mod budgets;
mod check;
mod checks;
mod counts;
mod coverage;
mod disclosure;
mod evidence;
mod examination;
mod feasible;
mod finding;
mod judge;
mod lab;
mod lab_rights;
mod ledger;
mod messages;
mod metrics;
mod oracle;
mod pass;
mod reasons;
mod regression;
mod results;
pub mod saved;
mod schedule;
mod section;
#[cfg(test)]
mod tests;
mod trend;
mod verdict;
mod waves;
#[cfg(any(test, feature = "written"))]
pub mod written;
mod written_message;

pub use audit::Trail;
pub use baseline::{Baseline, dotted};
pub use budgets::{BudgetRow, Standing};
pub use feasible::check_budgets;
pub use finding::{Asked, Example, Finding, Findings, Kind, MAPPING};
pub use judge::{Judge, record_alone};
pub use lab::summary::{Access, AccessOutcome, ChangeRow, InquiryRow, PatternRow};
pub use lab::tally::{ReaderRow, Sight};
pub use metrics::{Clock, Group, MOSTLY, Slow, Timings, kept_requests, quantile};
pub use regression::change::{Change, Outcome, median};
pub use results::Results;
pub use verdict::{Ground, Verdict};
