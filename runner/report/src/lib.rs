//! The results of a run, as people and their tools see them. Each format is a small file over tables that they share.

mod bencher;
mod cells;
mod format;
mod grid;
mod html;
mod junit;
mod markdown;
mod report;
mod sentences;
mod table;
#[cfg(test)]
mod tests;
mod words;

pub use format::Format;
pub use markdown::budgets;
pub use report::Report;
