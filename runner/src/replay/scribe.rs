//! Turns an ended request into a row of the history, which holds no content and no secret.

use nix::errno::Errno;
use reqwest::StatusCode;
use searchbench_shared::artifacts::Query;
use uuid::Uuid;

use super::send::Trip;
use crate::api::Answer;
use crate::history::{Exchange, Failure};
use crate::secrets::{EXCERPT_LETTERS, MASK, Mask};
use crate::target::{Page, Target};

/// The errors that mean that this host, not the server, ran out of something.
const EXHAUSTION: [Errno; 5] = [Errno::EMFILE, Errno::ENFILE, Errno::EADDRNOTAVAIL, Errno::ENOBUFS, Errno::ENOMEM];

pub(super) struct Scribe<'a> {
    pub(super) phase: &'a str,
    pub(super) target: &'a Target,
    pub(super) mask: Mask,
}

impl Scribe<'_> {
    /// The row of a search, and the cursor of its answer, which no row holds.
    pub(super) fn search(&self, query: Query, trip: Trip) -> (Exchange, Option<String>) {
        let mut row = Exchange::of(self.phase, query);
        let cursor = self.read_page(&mut row, trip);
        (row, cursor)
    }

    /// Puts the answer to a search into `row`, and returns its cursor.
    pub(super) fn read_page(&self, row: &mut Exchange, trip: Trip) -> Option<String> {
        let (_, body) = self.note(row, trip, |status| status == StatusCode::OK)?;
        let Page { hits, capped, cursor, total, digest, defect } =
            self.target.search_for(row.class).expect("the request was sent").read(&body);
        row.hits = hits.into_iter().map(|hit| self.harmless(hit)).collect();
        (row.capped, row.cursor, row.total, row.digest) = (capped, cursor.is_some(), total, digest);
        defect.inspect(|defect| self.fail(row, Failure::BadBody, defect));
        cursor
    }

    /// Adds one request's times and outcome to `row`. Returns the answer, unless it is a failure.
    pub(super) fn note(
        &self,
        row: &mut Exchange,
        Trip { woke, sent, finished, outcome }: Trip,
        is_success: impl Fn(StatusCode) -> bool,
    ) -> Option<(StatusCode, Vec<u8>)> {
        // A later request of a chain follows one that got its status.
        if row.status.is_none() {
            (row.woke_us, row.sent_us) = (woke, sent);
        }
        row.finished_us = finished;
        let (failure, detail) = match outcome {
            None if sent.is_none() => (Failure::Timeout, "it timed out waiting at replay.max_in_flight".into()),
            None => (Failure::Timeout, "the server did not answer in time".into()),
            Some(Err(error)) => broken(error),
            Some(Ok(Answer { status, body })) => {
                row.status = Some(status.as_u16().into());
                match body {
                    _ if !is_success(status) => (Failure::BadStatus, format!("the status is {status}")),
                    None => (Failure::BadBody, "the body is longer than replay.max_body_kib".into()),
                    Some(body) => return Some((status, body)),
                }
            }
        };
        self.fail(row, failure, &detail);
        None
    }

    pub(super) fn fail(&self, row: &mut Exchange, failure: Failure, detail: &str) {
        (row.error, row.detail) = (Some(failure), Some(self.mask.excerpt(detail)));
    }

    /// A wrong `hits` path must not bring content or a token into the history.
    pub(super) fn harmless(&self, hit: String) -> String {
        match Uuid::try_parse(&hit) {
            Ok(id) if self.mask.hides(id) => MASK.into(),
            Ok(_) => hit,
            Err(_) if hit.contains(char::is_whitespace) => "[text]".into(),
            Err(_) if hit.len() > EXCERPT_LETTERS || self.mask.spoils(&hit) => self.mask.excerpt(&hit),
            Err(_) => hit,
        }
    }
}

fn broken(error: reqwest::Error) -> (Failure, String) {
    let error = anyhow::Error::new(error);
    let code = error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error());
    let is_own = code.is_some_and(|code| EXHAUSTION.contains(&Errno::from_raw(code)));
    (if is_own { Failure::Generator } else { Failure::Connection }, error.root_cause().to_string())
}
