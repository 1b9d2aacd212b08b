//! A fault in a setting.

/// What is wrong with a value, before it is known where the value was written.
#[derive(Debug)]
pub struct Problem {
    /// The dotted keys that could be changed to mend it. The one set last takes the blame.
    pub keys: Vec<String>,
    /// The cause and the remedy.
    pub message: String,
}

impl Problem {
    /// A problem with one key.
    pub fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { keys: vec![key.into()], message: message.into() }
    }

    /// Names further keys that share the blame.
    pub fn or<K: Into<String>>(mut self, keys: impl IntoIterator<Item = K>) -> Self {
        self.keys.extend(keys.into_iter().map(Into::into));
        self
    }
}
