//! The keys of a target file's `operations.variants`: the search for messages, asked in other ways.

use schemars::JsonSchema;
use searchbench_shared::access::Inquiry;
use serde::Deserialize;

use super::request::Request;

/// Declares each key with the inquiry that it is for.
macro_rules! variants {
    ($($(#[$doc:meta])* $key:ident: $inquiry:ident,)*) => {
        /// What each way of asking adds to the request of `search`, or changes in it.
        #[derive(Default, Deserialize, JsonSchema)]
        pub(crate) struct Variants {
            $($(#[$doc])* $key: Option<Request>,)*
        }

        impl Variants {
            /// Those that the target has, each with its key below `operations`.
            pub(super) fn iter(&self) -> impl Iterator<Item = (&'static str, Inquiry, &Request)> {
                let all = [$((concat!("variants.", stringify!($key)), Inquiry::$inquiry, &self.$key)),*];
                all.into_iter().filter_map(|(key, inquiry, request)| Some((key, inquiry, request.as_ref()?)))
            }

            pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Request> {
                [$(&mut self.$key),*].into_iter().flatten()
            }
        }
    };
}

variants! {
    /// Searches within `channel`.
    channel: Channel,
    /// Searches within `space`.
    space: Space,
    /// Searches within `tenant`.
    tenant: Tenant,
    /// Searches the messages of `author`.
    author: Author,
    /// Searches the messages of `period`.
    time: Time,
    /// Gives the newest matches first.
    newest_first: NewestFirst,
    /// Is sent without `headers.user`.
    no_token: NoToken,
}
