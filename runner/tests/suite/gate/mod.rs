//! Budgets, baselines and reports.

mod baselines;
mod browser;
mod checksums;
mod coverage;
mod evidence;
mod formats;
mod unclear;
