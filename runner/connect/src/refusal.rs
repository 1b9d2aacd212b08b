//! The error that blames what the user has said about a database.

/// What the user asked for cannot be done. The text names the cause, and never quotes a password.
#[derive(Clone, Debug)]
pub struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// Returns a [`Refusal`].
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::refusal::Refusal(format!($($message)*)).into())
    };
}
