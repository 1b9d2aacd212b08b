//! The parameters of a statement that is put together from parts.

use tokio_postgres::types::ToSql;

/// Values in the order of their placeholders.
#[derive(Default)]
pub struct Bindings<'a>(Vec<&'a (dyn ToSql + Sync)>);

impl<'a> Bindings<'a> {
    /// Adds a value, and returns its placeholder.
    pub fn bind(&mut self, value: &'a (dyn ToSql + Sync)) -> String {
        self.0.push(value);
        format!("${}", self.0.len())
    }

    /// The values, to run the statement with.
    pub fn values(&self) -> &[&'a (dyn ToSql + Sync)] {
        &self.0
    }
}
