//! What is measured. A row is one file here, and one line in [`ROWS`].

mod generate;
mod lateness;
mod load;
mod neighbours;
mod replay;
mod row;
mod scale;

use self::row::Row;

pub(crate) const ROWS: &[Row] = &[generate::ROW, load::ROW, replay::ROW, lateness::ROW, neighbours::ROW, scale::ROW];
