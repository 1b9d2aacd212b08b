//! The steps of a target give the rights that their pattern stands for: the server lets a user read an item of the lab
//! exactly if the model does. Where it does not, the file means something else, and search is not to blame.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use searchbench_history::{ItemRead, Seen};
use searchbench_shared::access::RightsChange;
use searchbench_shared::rights::Place;

use crate::check::{Check, Context};
use crate::finding::{Example, Findings, Kind, MAPPING, Topic};

#[derive(Default)]
pub(super) struct Mapping {
    /// The rights that are taken at present.
    lost: BTreeSet<RightsChange>,
}

impl Check for Mapping {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        match seen {
            Seen::Turn(turn) if turn.is_loss => self.lost.extend([turn.change]),
            Seen::Turn(turn) => self.lost.retain(|change| *change != turn.change),
            Seen::ItemRead(read) => self.hold(read, context, findings)?,
            _ => {}
        }
        Ok(())
    }
}

impl Mapping {
    fn hold(&self, read: &ItemRead, context: &Context, findings: &mut Findings) -> Result<()> {
        let ItemRead { user_index, message_index, shows_text, shows_note } = *read;
        let lab = context.oracle.lab()?;
        let place = Place::of(lab.message(message_index).context("the lab has no such message")?);
        let switch = lab.switches.iter().find(|switch| switch.user_index == user_index);
        let lost = switch.filter(|switch| self.lost.contains(&switch.change));
        let rights = &context.oracle.lab_state(lost)?.rights;

        // A target's read need not show notes at all, so only one that is shown says anything.
        let disagreement = match (shows_text, rights.may_read_at(user_index, place)) {
            (true, false) => "can read an item that must be hidden from them",
            (false, true) => "cannot read an item that must be open to them",
            _ if shows_note && !rights.may_read_note(user_index, place) => "can read a private note",
            _ => return Ok(()),
        };
        let (topic, kind) = match (switch, lab.readers.iter().find(|reader| reader.user_index == user_index)) {
            (Some(switch), _) if lost.is_some() => (Topic::of_change(switch.change), "who has lost the right"),
            (Some(switch), _) => (Topic::of_change(switch.change), "who has the right again"),
            (None, Some(reader)) => (Topic::of_pattern(reader.pattern), reader.kind.as_str()),
            (None, None) => anyhow::bail!("the lab has no such reader"),
        };
        let detail = format!("{} ({kind}) {disagreement}", context.oracle.name(user_index));
        findings.add_about(Kind::Inconsistent, MAPPING, topic, Example { request: None, detail, why: None });
        Ok(())
    }
}
