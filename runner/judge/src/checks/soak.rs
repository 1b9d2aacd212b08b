//! Over a soak, nothing logs an error or ends, and the stored search vectors stay what their expression gives.

use anyhow::Result;
use searchbench_history::{Counted, Seen};

use crate::check::{Check, Context};
use crate::finding::{Example, Findings, Kind};

#[derive(Default)]
pub(super) struct Soak;

impl Check for Soak {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let name = &context.phase.name;
        match *seen {
            Seen::Logged { ref detail, lines } => {
                let example = Example { request: None, detail: detail.clone(), why: None };
                findings.count(Kind::LoggedError, name, lines, std::iter::repeat_n(example, lines as usize));
            }
            Seen::Count { of: Counted::ServerProcesses, count: 0 } => {
                findings.failed(Kind::LoggedError, name, "the server has ended".into());
            }
            Seen::Count { of: Counted::DifferingVectors, count } if count != 0 => {
                findings.inconsistent(name, format!("{count} stored vectors differ from their expression"));
            }
            _ => {}
        }
        Ok(())
    }
}
