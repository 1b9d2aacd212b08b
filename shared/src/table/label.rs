//! Enums as columns.

/// Declares an enum that tables store, and people read, as its variant's name in snake case.
#[macro_export]
macro_rules! label {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[strum(serialize_all = "snake_case")]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in snake case.
            pub fn label(self) -> &'static str {
                self.into()
            }
        }

        const _: () = {
            use $crate::table::arrow_array::{Array, ArrayRef, StringArray, cast::AsArray};
            use $crate::table::{Cell, anyhow::Result, arrow_schema::Field};

            impl Cell for $name {
                fn field(name: &str) -> Field {
                    String::field(name)
                }

                fn column(values: &[Option<&Self>]) -> ArrayRef {
                    let labels = values.iter().map(|value| value.map(|value| value.label()));
                    std::sync::Arc::new(StringArray::from_iter(labels))
                }

                fn read(column: &dyn Array, row: usize) -> Result<Self> {
                    Ok(column.as_string::<i32>().value(row).parse()?)
                }
            }
        };
    };
}
