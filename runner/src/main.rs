//! The `searchbench` command.

use clap::Parser;

fn main() -> std::process::ExitCode {
    searchbench::execute(searchbench::Cli::parse())
}
