//! Positions in the artifact tables. Artifacts refer to entities by these alone.

macro_rules! indexes {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// The index as a position in a slice.
            #[inline]
            pub fn at(self) -> usize {
                self.0 as usize
            }
        }

        impl $crate::table::Cell for $name {
            fn field(name: &str) -> arrow_schema::Field {
                u32::field(name)
            }

            fn column(values: &[Option<&Self>]) -> arrow_array::ArrayRef {
                let numbers: Vec<_> = values.iter().map(|value| value.map(|index| &index.0)).collect();
                u32::column(&numbers)
            }

            fn read(column: &dyn arrow_array::Array, row: usize) -> anyhow::Result<Self> {
                u32::read(column, row).map(Self)
            }
        }
    )*};
}

indexes! {
    /// A row of `spaces`.
    SpaceIndex,
    /// A row of `channels`.
    ChannelIndex,
    /// A row of `users`.
    UserIndex,
    /// A row of `groups`.
    GroupIndex,
    /// A row of `tenants`.
    TenantIndex,
    /// A row of `threads`. The threads of the scratch space follow those of the corpus.
    ThreadIndex,
    /// A row of `messages`. The messages of the scratch space follow those of the corpus.
    MessageIndex,
    /// Channels that have the same readers. No table holds it: see [`Rights`](crate::rights::Rights).
    AudienceIndex,
}
