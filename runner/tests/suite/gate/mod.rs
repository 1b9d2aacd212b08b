//! Budgets, baselines and reports.
