//! The Arrow type of each Rust type that a row can hold.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arrow_array::builder::{ListBuilder, PrimitiveBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type, TimestampMicrosecondType, UInt32Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, FixedSizeBinaryArray, Int64Array, StringArray,
    TimestampMicrosecondArray, UInt32Array,
};
use arrow_schema::{DataType, Field, TimeUnit, extension};
use uuid::Uuid;

use crate::micros::Micros;

/// A value in a column.
pub trait Cell: Sized {
    /// A column of this type.
    fn field(name: &str) -> Field;
    /// The values as a column, with `None` as null.
    fn column(values: &[Option<&Self>]) -> ArrayRef;
    /// One value of a column that has the type of [`Cell::field`].
    fn read(column: &dyn Array, row: usize) -> Result<Self>;
    /// Replaces this value by one of such a column, and keeps its memory where it has any.
    fn refill(&mut self, column: &dyn Array, row: usize) -> Result<()> {
        *self = Self::read(column, row)?;
        Ok(())
    }
}

macro_rules! cell {
    ($type:ty, $data_type:expr, $array:ty, $to_arrow:expr, |$column:ident, $row:ident| $read:expr) => {
        impl Cell for $type {
            fn field(name: &str) -> Field {
                Field::new(name, $data_type, false)
            }

            fn column(values: &[Option<&Self>]) -> ArrayRef {
                Arc::new(<$array>::from_iter(values.iter().map(|value| value.map($to_arrow))))
            }

            fn read($column: &dyn Array, $row: usize) -> Result<Self> {
                Ok($read)
            }
        }
    };
}

cell!(bool, DataType::Boolean, BooleanArray, bool::clone, |column, row| column.as_boolean().value(row));
cell!(u32, DataType::UInt32, UInt32Array, u32::clone, |column, row| column.as_primitive::<UInt32Type>().value(row));
cell!(i64, DataType::Int64, Int64Array, i64::clone, |column, row| column.as_primitive::<Int64Type>().value(row));
cell!(Duration, DataType::Int64, Int64Array, |time| time.as_micros() as i64, |column, row| {
    Duration::from_micros(i64::read(column, row)?.try_into()?)
});

impl Cell for String {
    fn field(name: &str) -> Field {
        Field::new(name, DataType::Utf8, false)
    }

    fn column(values: &[Option<&Self>]) -> ArrayRef {
        Arc::new(StringArray::from_iter(values.iter().copied()))
    }

    fn read(column: &dyn Array, row: usize) -> Result<Self> {
        Ok(column.as_string::<i32>().value(row).into())
    }

    fn refill(&mut self, column: &dyn Array, row: usize) -> Result<()> {
        column.as_string::<i32>().value(row).clone_into(self);
        Ok(())
    }
}

impl Cell for Micros {
    fn field(name: &str) -> Field {
        Field::new(name, DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), false)
    }

    fn column(values: &[Option<&Self>]) -> ArrayRef {
        let micros = values.iter().map(|value| value.map(|time| time.0));
        Arc::new(TimestampMicrosecondArray::from_iter(micros).with_timezone("UTC"))
    }

    fn read(column: &dyn Array, row: usize) -> Result<Self> {
        Ok(Self(column.as_primitive::<TimestampMicrosecondType>().value(row)))
    }
}

impl Cell for Uuid {
    fn field(name: &str) -> Field {
        Field::new(name, DataType::FixedSizeBinary(16), false).with_extension_type(extension::Uuid)
    }

    fn column(values: &[Option<&Self>]) -> ArrayRef {
        let column = FixedSizeBinaryArray::try_from_sparse_iter_with_size(values.iter().copied(), 16);
        Arc::new(column.expect("a UUID has 16 bytes"))
    }

    fn read(column: &dyn Array, row: usize) -> Result<Self> {
        Ok(Self::from_slice(column.as_fixed_size_binary().value(row))?)
    }
}

impl Cell for Vec<String> {
    fn field(name: &str) -> Field {
        Field::new_list(name, Field::new_list_field(DataType::Utf8, true), false)
    }

    fn column(values: &[Option<&Self>]) -> ArrayRef {
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(values.iter().map(|list| list.map(|list| list.iter().map(Some))));
        Arc::new(lists.finish())
    }

    fn read(column: &dyn Array, row: usize) -> Result<Self> {
        let mut texts = Vec::new();
        texts.refill(column, row).map(|()| texts)
    }

    fn refill(&mut self, column: &dyn Array, row: usize) -> Result<()> {
        let lists = column.as_list::<i32>();
        let texts = lists.values().as_string::<i32>();
        let places = lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize;
        self.resize(places.len(), String::new());
        for (own, at) in self.iter_mut().zip(places) {
            texts.value(at).clone_into(own);
        }
        Ok(())
    }
}

macro_rules! number_list {
    ($type:ty, $arrow:ty) => {
        impl Cell for Vec<$type> {
            fn field(name: &str) -> Field {
                Field::new_list(name, Field::new_list_field(<$arrow>::DATA_TYPE, true), false)
            }

            fn column(values: &[Option<&Self>]) -> ArrayRef {
                let mut lists = ListBuilder::new(PrimitiveBuilder::<$arrow>::new());
                for list in values {
                    lists.values().append_slice(list.map_or(&[], Vec::as_slice));
                    lists.append(list.is_some());
                }
                Arc::new(lists.finish())
            }

            fn read(column: &dyn Array, row: usize) -> Result<Self> {
                Ok(column.as_list::<i32>().value(row).as_primitive::<$arrow>().values().to_vec())
            }
        }
    };
}

number_list!(u32, UInt32Type);
number_list!(f32, Float32Type);

impl<T: Cell> Cell for Option<T> {
    fn field(name: &str) -> Field {
        T::field(name).with_nullable(true)
    }

    fn column(values: &[Option<&Self>]) -> ArrayRef {
        T::column(&Vec::from_iter(values.iter().map(|value| value.and_then(Option::as_ref))))
    }

    fn read(column: &dyn Array, row: usize) -> Result<Self> {
        column.is_valid(row).then(|| T::read(column, row)).transpose()
    }
}
