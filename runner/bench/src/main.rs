//! Measures the release binary beside its peers, and prints medians and ratios. It runs in the root of
//! the checkout, and docs/bench.md has the method.

mod bench;
mod comparison;
mod cores;
mod k6;
mod plans;
mod program;
mod rows;
mod stub;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;

use self::bench::Bench;
use self::rows::ROWS;

/// Measures searchbench beside its peers.
#[derive(Parser)]
struct Cli {
    /// The rows to measure [default: all but `scale`]
    #[arg(value_name = "ROW", value_parser = PossibleValuesParser::new(ROWS.iter().map(|row| row.name)))]
    rows: Vec<String>,
    #[command(flatten)]
    bench: Bench,
}

fn main() -> Result<()> {
    let Cli { rows, bench } = Cli::parse();
    let chosen = ROWS.iter().filter(|row| rows.iter().any(|name| name == row.name) || rows.is_empty() && row.is_usual);
    for row in chosen {
        println!("{}: {}", row.name, row.title);
        bench.clear()?;
        let comparisons = (row.measure)(&bench);
        let cleared = if bench.keep { Ok(()) } else { bench.clear() };
        println!("{}\n", comparison::table(&comparisons?));
        cleared?;
    }
    Ok(())
}
