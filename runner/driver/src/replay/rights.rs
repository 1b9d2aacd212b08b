//! The operation that changes a right of the lab under load.

use std::time::Duration;

use anyhow::{Context, Result};
use searchbench_history::{Exchange, Failure, Occasion};
use searchbench_shared::artifacts::{Class, Switch};

use super::switchboard::{Held, Switchboard};
use super::task::{CutOff, Task};
use crate::answer_reader::Found;
use crate::lab::LabSession;
use crate::mismatch::{Mismatch, Unexpected};
use crate::poll::Poll;

/// The pause between two searches that wait for a change to show.
const PAUSE: Duration = Duration::from_millis(20);

/// Turns a right that nothing else is changing or following. If there is none, it searches for the item of one.
pub(super) async fn change(task: &mut Task<'_>) -> Result<()> {
    let board: &Switchboard = task.operator.switchboard.as_ref().context("no lab is loaded")?;
    let pick = task.query.thread.unwrap_or_default() as usize;
    let Some(held) = board.hold(pick) else {
        let row = search_once(task, &board.lab, board.at(pick)).await?;
        task.row = Exchange { woke_us: row.woke_us, sent_us: row.sent_us, ..task.row.clone() };
        task.end_with(row);
        return Ok(());
    };
    task.row.searcher_index = held.switch.user_index;
    if turn(task, &board.lab, &held).await? {
        follow(task, &board.lab, &held).await?;
    }
    Ok(())
}

/// Runs the steps, while a search of the same user races them. Returns whether the server confirmed the change.
async fn turn(task: &mut Task<'_>, lab: &LabSession<'_>, held: &Held<'_>) -> Result<bool> {
    let flight = task.flight;
    task.begin_steps();
    let steps = async {
        let outcome = flight.stop.run_until_cancelled(lab.turn(held.switch, !held.is_lost(), flight.start)).await;
        (outcome, flight.start.elapsed())
    };
    let ((outcome, finished), raced) = tokio::join!(steps, search_once(task, lab, held.switch));
    let raced = raced?;
    task.row.finished_us = finished;
    let failure = match outcome.ok_or(CutOff)? {
        Ok(()) => None,
        Err(error) if error.is::<Unexpected>() => Some(Failure::BadStatus),
        Err(error) if error.is::<Mismatch>() => Some(Failure::Connection),
        Err(error) => return Err(error),
    };
    if let Some(failure) = failure {
        // The error may quote the server's answer, which no row holds.
        let detail = format!("a step of the change `{}` failed; `searchbench doctor` tries it", held.switch.change);
        task.operator.reader.fail(&mut task.row, failure, &detail);
        return Ok(false);
    }
    held.flip();
    if raced.error.is_some() {
        task.end_with(raced);
    }
    Ok(true)
}

/// Asks each search until it shows the change, or should have.
async fn follow(task: &mut Task<'_>, lab: &LabSession<'_>, held: &Held<'_>) -> Result<()> {
    let confirmed = task.flight.start.elapsed();
    for class in &lab.classes {
        let question = lab.question_of(held.switch, *class);
        let is_settled = |found: &Found| lab.is_settled(held.switch, held.is_lost(), &found.row);
        let poll = poll(lab, held.switch, *class, confirmed);
        let ask = async || task.search(question.clone()).await;
        let last = poll.run(lab.session, ask, is_settled).await?.row;
        if last.error.is_some() {
            task.end_with(last);
            return Ok(());
        }
    }
    if held.is_lost() { ask_when_due(task, lab, held.switch, confirmed).await } else { Ok(()) }
}

/// For some losses, asks again once the indexing delay is over. A right answer before that may come from the one
/// worker that has followed.
async fn ask_when_due(task: &mut Task<'_>, lab: &LabSession<'_>, switch: &Switch, confirmed: Duration) -> Result<()> {
    let delay = task.operator.indexing_delay;
    if delay.is_zero() || !task.operator.picks_for_spot_check(confirmed) {
        return Ok(());
    }
    task.sleep_until(confirmed + delay).await?;
    let row = search_once(task, lab, switch).await?;
    if row.error.is_some() {
        task.end_with(row);
    }
    Ok(())
}

async fn search_once(task: &mut Task<'_>, lab: &LabSession<'_>, switch: &Switch) -> Result<Exchange> {
    let found = task.search(lab.question_of(switch, Class::OneWord)).await?;
    poll(lab, switch, Class::OneWord, found.row.woke_us).record(lab.session, &found)?;
    Ok(found.row)
}

fn poll(lab: &LabSession, switch: &Switch, class: Class, since: Duration) -> Poll {
    let deadline = lab.deadline(class, since);
    Poll { occasion: Occasion::Switch { change: switch.change }, deadline: Some(deadline), pause: PAUSE }
}
