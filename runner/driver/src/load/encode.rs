//! Turns batches of the artifacts into the rows of binary COPY.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, TimestampMicrosecondType, UInt32Type};
use arrow_array::{Array, RecordBatch};
use bytes::BufMut;
use searchbench_shared::artifacts::Language;
use searchbench_shared::timeline::{Micros, Offset};
use sha2::{Digest, Sha256};
use tokio_postgres::types::Type;
use uuid::Uuid;

use crate::postgres::catalog::Column;
use crate::postgres::sql::Binary;
use crate::target_file::Field;

/// The signature, no flags and no extension.
pub(super) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(super) const TRAILER: &[u8] = b"\xff\xff";
const NULL: i32 = -1;
/// PostgreSQL counts time from 2000-01-01.
const POSTGRES_EPOCH: i64 = 946_684_800_000_000;

/// The binary form that a column wants of a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    /// The field's own: 16 bytes of a UUID, 8 of a number or time, or the bytes of a text or hash.
    Own,
    Int4,
    /// A UUID or hash in hexadecimal.
    Text,
}

impl Wire {
    /// How `field` goes into `column`, or what to tell the user.
    pub(super) fn of(field: Field, column: &Column) -> Result<Self, String> {
        let forms: &[(Type, Self)] = match field {
            Field::Embedding if column.vector.is_some() => return Ok(Self::Own),
            Field::Embedding => {
                return Err(format!(
                    "the column is of type {}, and `embedding` goes into pgvector's vector",
                    column.cast
                ));
            }
            Field::Id | Field::ClientMsgId => {
                &[(Type::UUID, Self::Own), (Type::TEXT, Self::Text), (Type::VARCHAR, Self::Text)]
            }
            Field::ContentSha256 => &[(Type::BYTEA, Self::Own), (Type::TEXT, Self::Text), (Type::VARCHAR, Self::Text)],
            Field::Content | Field::Title => &[(Type::TEXT, Self::Own), (Type::VARCHAR, Self::Own)],
            Field::CreatedAt | Field::LastActivityAt => &[(Type::TIMESTAMPTZ, Self::Own), (Type::TIMESTAMP, Self::Own)],
            Field::MessageIndex
            | Field::ThreadIndex
            | Field::ThreadSeq
            | Field::LastMessageSeq
            | Field::MessageCount => &[(Type::INT8, Self::Own), (Type::INT4, Self::Int4)],
        };
        let form = forms.iter().find(|(type_, _)| column.built_in.as_ref() == Some(type_));
        form.map(|(_, wire)| *wire).ok_or_else(|| {
            let types = Vec::from_iter(forms.iter().map(|(type_, _)| type_.name())).join(" or ");
            format!("the column is of type {}, and `{}` goes into {types}", column.cast, <&str>::from(field))
        })
    }
}

/// What a row finds its value in a list by.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Constant,
    Language,
    Deleted,
    Channel,
    Author,
    Thread,
}

pub(super) enum Cells {
    Field(Field, Wire),
    /// Values that are encoded already.
    Lookup(Key, Vec<Option<Binary>>),
}

/// Fills one column.
pub(super) struct Filler {
    pub(super) cells: Cells,
    pub(super) only_deleted: bool,
}

/// Encodes the rows of one table.
pub(super) struct Encoder {
    pub(super) statement: String,
    pub(super) fillers: Vec<Filler>,
    pub(super) offset: Offset,
    /// Per thread: the sequence number that the corpus's messages follow.
    pub(super) seq_bases: Vec<i64>,
}

/// Appends the cell of one row.
type Put<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

impl Encoder {
    /// Whether its batches need the column `embedding`.
    pub(super) fn takes_embeddings(&self) -> bool {
        self.fillers.iter().any(|filler| matches!(filler.cells, Cells::Field(Field::Embedding, _)))
    }

    /// The rows of a batch of messages or threads. A main thread has no id and gives no row.
    pub(super) fn encode(&self, batch: &RecordBatch) -> Vec<u8> {
        let columns: Vec<_> = self.fillers.iter().map(|filler| self.column(filler, batch)).collect();
        let ids = &batch["id"];
        let mut out = Vec::with_capacity(2 * batch.get_array_memory_size());
        for row in (0..batch.num_rows()).filter(|&row| ids.is_valid(row)) {
            out.put_u16(columns.len() as u16);
            columns.iter().for_each(|put| put(row, &mut out));
        }
        out
    }

    fn column<'a>(&'a self, filler: &'a Filler, batch: &'a RecordBatch) -> Put<'a> {
        let put: Put = match &filler.cells {
            Cells::Field(field, wire) => self.field(*field, *wire, batch),
            Cells::Lookup(key, values) => {
                let position = position(*key, batch);
                Box::new(move |row, out| match &values[position(row)] {
                    Some(value) => put_cell(out, &value.0),
                    None => out.put_i32(NULL),
                })
            }
        };
        if !filler.only_deleted {
            return put;
        }
        let deleted = batch["deleted"].as_boolean();
        Box::new(move |row, out| if deleted.value(row) { put(row, out) } else { out.put_i32(NULL) })
    }

    fn field<'a>(&'a self, field: Field, wire: Wire, batch: &'a RecordBatch) -> Put<'a> {
        let name: &str = field.into();
        match field {
            Field::Id | Field::ClientMsgId => {
                // The id before the shift is as unique as the id, and never equal to it.
                let offset = if field == Field::Id { self.offset } else { Offset(0) };
                let ids = batch["id"].as_fixed_size_binary();
                Box::new(move |row, out| {
                    let id = offset.id(Uuid::from_slice(ids.value(row)).expect("a UUID has 16 bytes"));
                    match wire {
                        Wire::Text => {
                            put_cell(out, id.hyphenated().encode_lower(&mut Uuid::encode_buffer()).as_bytes())
                        }
                        _ => put_cell(out, id.as_bytes()),
                    }
                })
            }
            Field::Content | Field::Title => {
                let texts = batch[name].as_string::<i32>();
                Box::new(|row, out| put_cell(out, texts.value(row).as_bytes()))
            }
            Field::Embedding => {
                let vectors = batch[name].as_list::<i32>();
                let numbers = vectors.values().as_primitive::<Float32Type>().values();
                let ends = vectors.value_offsets();
                Box::new(|row, out| put_vector(out, &numbers[ends[row] as usize..ends[row + 1] as usize]))
            }
            Field::ContentSha256 => {
                let texts = batch["content"].as_string::<i32>();
                Box::new(move |row, out| {
                    let hash = Sha256::digest(texts.value(row));
                    if wire == Wire::Text { put_cell(out, hex::encode(hash).as_bytes()) } else { put_cell(out, &hash) }
                })
            }
            Field::CreatedAt | Field::LastActivityAt => {
                let times = batch[name].as_primitive::<TimestampMicrosecondType>();
                Box::new(|row, out| {
                    put_cell(out, &(self.offset.time(Micros(times.value(row))).0 - POSTGRES_EPOCH).to_be_bytes());
                })
            }
            Field::MessageIndex
            | Field::ThreadIndex
            | Field::ThreadSeq
            | Field::LastMessageSeq
            | Field::MessageCount => {
                let threads = numbers(batch, "thread_index");
                let numbers = numbers(batch, name);
                Box::new(move |row, out| {
                    let base = if field == Field::ThreadSeq { self.seq_bases[threads[row] as usize] } else { 0 };
                    let bytes = (base + i64::from(numbers[row])).to_be_bytes();
                    put_cell(out, if wire == Wire::Int4 { &bytes[4..] } else { &bytes });
                })
            }
        }
    }
}

fn position<'a>(key: Key, batch: &'a RecordBatch) -> Box<dyn Fn(usize) -> usize + 'a> {
    let indexes = match key {
        Key::Constant => return Box::new(|_| 0),
        Key::Deleted => {
            let deleted = batch["deleted"].as_boolean();
            return Box::new(|row| deleted.value(row).into());
        }
        Key::Language => {
            let labels = batch["language"].as_string::<i32>();
            return Box::new(|row| labels.value(row).parse::<Language>().expect("the checksum held") as usize);
        }
        Key::Channel => numbers(batch, "channel_index"),
        Key::Author => numbers(batch, "author_index"),
        Key::Thread => numbers(batch, "thread_index"),
    };
    Box::new(|row| indexes[row] as usize)
}

fn numbers<'a>(batch: &'a RecordBatch, name: &str) -> &'a [u32] {
    batch[name].as_primitive::<UInt32Type>().values()
}

fn put_cell(out: &mut Vec<u8>, bytes: &[u8]) {
    out.put_i32(bytes.len() as i32);
    out.extend_from_slice(bytes);
}

/// pgvector's form: the dimensions, an unused 0, and the numbers.
fn put_vector(out: &mut Vec<u8>, numbers: &[f32]) {
    out.put_i32(4 + size_of_val(numbers) as i32);
    out.put_u16(numbers.len() as u16);
    out.put_u16(0);
    out.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
}
