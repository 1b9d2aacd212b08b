//! The last untimed request and its answer, for `doctor` to show when a step fails.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::secrets::Secrets;

/// An untimed request or command and its answer, in full.
pub struct Exchanged {
    /// The file, line and key of an operation. A step names its own in its error.
    pub origin: Option<String>,
    /// The method and URL, the headers and the body.
    pub request: String,
    /// The status and the body, if any came.
    pub answer: Option<String>,
}

/// The last exchange, until it is known to have gone well.
#[derive(Default)]
pub(crate) struct Trace(Mutex<Option<Exchanged>>);

impl Trace {
    pub(crate) fn last(&self) -> MutexGuard<'_, Option<Exchanged>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last exchange without its secrets, which `secrets` knows from then on.
    pub(crate) fn take_masked(&self, secrets: &Secrets) -> Option<Exchanged> {
        let exchanged = self.last().take()?;
        learn_credentials(&exchanged, secrets);
        let mask = secrets.mask();
        let answer = exchanged.answer.map(|answer| mask.exchange(&answer));
        Some(Exchanged { origin: exchanged.origin, request: mask.exchange(&exchanged.request), answer })
    }
}

/// A request may carry credentials that a template put together, and its answer some that no step captured.
fn learn_credentials(Exchanged { request, answer, .. }: &Exchanged, secrets: &Secrets) {
    secrets.add_named_in(request);
    let Some((_status, body)) = answer.as_deref().and_then(|answer| answer.split_once('\n')) else { return };
    match serde_json::from_str(body) {
        Ok(json) => secrets.add_credentials_in(&json),
        Err(_) => secrets.add_named_in(body),
    }
}
