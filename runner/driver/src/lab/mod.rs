//! Asks the cases of the lab and its inquiries, and follows each change of rights through every search.

mod asker;
mod cases;
mod changes;
mod inquiries;
mod reads;
mod session;
mod stage;

pub(crate) use session::LabSession;
pub(crate) use stage::{mend, test};
