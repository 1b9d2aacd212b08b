//! `searchbench gen` against tpchgen-cli.

use std::process::Command;

use anyhow::Result;

use super::row::Row;
use crate::bench::Bench;
use crate::comparison::{Comparison, Goal};
use crate::program;

pub(super) const ROW: Row =
    Row { name: "gen", title: "a corpus with schedules and truth, against TPC-H's lineitem", is_usual: true, measure };

/// The messages that take about as many bytes as lineitem at scale 1.
const MESSAGES_PER_SCALE: f64 = 2e6;

fn measure(bench: &Bench) -> Result<Vec<Comparison>> {
    let (tpchgen, scale) = (program::peer("tpchgen-cli")?, f64::from(bench.messages) / MESSAGES_PER_SCALE);
    println!("  {} messages, scale {scale}", bench.messages);
    let from_nothing = |command: &mut Command| bench.clear().and_then(|()| program::seconds(command));
    let theirs = || {
        let mut command = Command::new(&tpchgen);
        command.args(["parquet", "--tables=lineitem", "--compression=ZSTD(1)", &format!("--scale-factor={scale}")]);
        from_nothing(command.arg("--output-dir").arg(bench.folder()))
    };
    let ours = || from_nothing(bench.searchbench("gen").arg(format!("--messages={}", bench.messages)));
    let series = bench.alternate([("tpchgen-cli", &theirs), ("searchbench", &ours)])?;
    Ok(vec![Comparison { unit: "s", series, goal: Goal::AtLeast(2.0) }])
}
