//! Keeps a quote out of place from passing as text. The CSV reader forgives it, and would make one field of many rows.

use std::io::{self, BufRead, Read};

use super::source::MAX_ROW_BYTES;

const UNCLOSED: &str = "a double quote opens a field that never ends; write a quote within a field as two";
const AFTER_QUOTE: &str = "text follows the double quote that ends a field; write a quote within a field as two";

#[derive(Clone, Copy, PartialEq)]
enum State {
    FieldStart,
    Bare,
    Quoted,
    /// Just after a quote within a quoted field: its end, or the first of two.
    Quote,
    /// In the spaces after the end of a quoted field.
    Closed,
}

/// Passes separated values on with Unix line ends, and without the spaces around a quoted field. It fails once the
/// reader has come to a flaw.
pub(super) struct StrictQuotes<R> {
    inner: R,
    separator: u8,
    state: State,
    row_bytes: usize,
    previous: u8,
}

impl<R> StrictQuotes<R> {
    pub(super) fn new(inner: R, separator: u8) -> Self {
        Self { inner, separator, state: State::FieldStart, row_bytes: 0, previous: 0 }
    }
}

/// The state after `byte`, unless that is out of place.
fn step(state: State, byte: u8, separator: u8) -> Option<State> {
    Some(match (state, byte) {
        (State::Quoted, b'"') => State::Quote,
        (State::Quoted, _) | (State::FieldStart | State::Quote, b'"') => State::Quoted,
        _ if byte == separator || byte == b'\n' || byte == b'\r' => State::FieldStart,
        (State::FieldStart, b' ') => State::FieldStart,
        (State::Quote | State::Closed, b' ') => State::Closed,
        (State::Quote | State::Closed, _) => return None,
        (State::FieldStart | State::Bare, _) => State::Bare,
    })
}

impl<R: BufRead> Read for StrictQuotes<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let mut written = 0;
        while written == 0 && !output.is_empty() {
            if self.row_bytes > MAX_ROW_BYTES {
                return Err(io::Error::other(format!("the row has more than {} MiB", MAX_ROW_BYTES >> 20)));
            }
            let input = self.inner.fill_buf()?;
            if input.is_empty() {
                return if self.state == State::Quoted { Err(io::Error::other(UNCLOSED)) } else { Ok(0) };
            }
            let mut taken = 0;
            for &byte in input.iter().take(output.len()) {
                let Some(state) = step(self.state, byte, self.separator) else { break };
                let ends_row = state == State::FieldStart && matches!(byte, b'\n' | b'\r');
                self.row_bytes = if ends_row { 0 } else { self.row_bytes + 1 };
                self.state = state;
                let is_padding = byte == b' ' && matches!(state, State::FieldStart | State::Closed);
                let ends_line_again = byte == b'\n' && self.previous == b'\r';
                self.previous = byte;
                output[written] = if byte == b'\r' { b'\n' } else { byte };
                written += usize::from(!is_padding && !ends_line_again);
                taken += 1;
            }
            if taken == 0 {
                return Err(io::Error::other(AFTER_QUOTE));
            }
            self.inner.consume(taken);
        }
        Ok(written)
    }
}
