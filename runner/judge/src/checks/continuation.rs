//! The server carries on from what the loader wrote: a new message continues `thread_seq`, and it and a new post get
//! the search language that the loader wrote for their author.

use anyhow::Result;
use searchbench_history::{Seen, Write, Written};

use crate::check::{Check, Context};
use crate::finding::Findings;

#[derive(Default)]
pub(super) struct Continuation;

impl Check for Continuation {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let (language, difference) = match seen {
            Seen::Write(Write {
                written: Written::Continuation { author, after_seq, has_seq, thread_seq }, ..
            }) => (author, break_in_sequence(*after_seq, *has_seq, *thread_seq)),
            Seen::Languages { of, author, loaded, new } => (author, other_language(of, loaded.as_ref(), new.as_ref())),
            _ => return Ok(()),
        };
        if let Some(difference) = difference {
            findings.inconsistent(&context.phase.name, format!("in `{language}`: {difference}"));
        }
        Ok(())
    }
}

fn break_in_sequence(after_seq: Option<i64>, has_seq: bool, thread_seq: Option<i64>) -> Option<String> {
    if after_seq == Some(0) {
        return Some("the loaded thread lists no message".into());
    }
    let last = after_seq.unwrap_or(0);
    (has_seq && thread_seq != Some(last + 1)).then(|| format!("a new message does not follow number {last}"))
}

fn other_language(what: &str, loaded: Option<&String>, new: Option<&String>) -> Option<String> {
    let Some((loaded, new)) = loaded.zip(new) else {
        return Some(format!("the database lacks the loaded {what} or the new one"));
    };
    (loaded != new).then(|| format!("a new {what} gets the search language `{new}`, and the loader wrote `{loaded}`"))
}
