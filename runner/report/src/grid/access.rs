//! The tables of access patterns, changes of rights and inquiries.

use searchbench_judge::{Access, AccessOutcome, InquiryRow, ReaderRow, Sight};

use super::{Cell, Grid, Tone, plain};

/// Each kind of reader against the items of each pattern, below what became of the patterns.
pub(crate) fn matrix(access: &Access) -> Grid {
    let names = Vec::from_iter(access.patterns.iter().map(|row| row.pattern.label().replace('_', " ")));
    let header = Vec::from_iter(["reader"].into_iter().chain(names.iter().map(String::as_str)));
    let outcomes = [plain("all readers")].into_iter().chain(access.patterns.iter().map(|row| outcome(row.outcome)));
    let row_of = |reader: &ReaderRow| {
        let sights = access.patterns.iter().map(|row| sight(reader.sights.get(&row.pattern).copied()));
        [plain(&reader.kind)].into_iter().chain(sights).collect()
    };
    let first = (!access.patterns.is_empty()).then(|| outcomes.collect());
    Grid::new(&header, header.len(), first.into_iter().chain(access.readers.iter().map(row_of)))
}

/// What became of each change of rights.
pub(crate) fn changes(access: &Access) -> Grid {
    let header = Vec::from_iter(access.changes.iter().map(|row| row.change.label()));
    let row = Vec::from_iter(access.changes.iter().map(|row| outcome(row.outcome)));
    Grid::new(&header, header.len(), Some(row).filter(|row| !row.is_empty()))
}

/// What became of each inquiry.
pub(crate) fn inquiries(access: &Access) -> Grid {
    let row_of = |row: &InquiryRow| {
        vec![plain(row.inquiry), outcome(row.outcome), plain(row.cause.as_deref().unwrap_or_default())]
    };
    Grid::new(&["inquiry", "outcome", "cause"], 3, access.inquiries.iter().map(row_of))
}

fn outcome(outcome: AccessOutcome) -> Cell {
    let tone = match outcome {
        AccessOutcome::Held => Tone::Good,
        AccessOutcome::Failed => Tone::Bad,
        AccessOutcome::NotTested => Tone::Doubtful,
        AccessOutcome::Lacking => Tone::Plain,
    };
    tone.cell(outcome)
}

fn sight(sight: Option<Sight>) -> Cell {
    match sight {
        None => plain(""),
        Some(Sight::Hidden) => plain("none"),
        Some(sight @ Sight::Finds) => Tone::Good.cell(sight),
        Some(sight) => Tone::Bad.cell(sight),
    }
}
