//! The full name of a setting, such as `corpus.messages`.

/// The dotted key of `key` in `table`. The top-level table has the empty name.
pub(super) fn join(table: &str, key: &str) -> String {
    if table.is_empty() { key.into() } else { format!("{table}.{key}") }
}
