//! Budgets, baselines and reports.

mod baselines;
mod browser;
mod evidence;
