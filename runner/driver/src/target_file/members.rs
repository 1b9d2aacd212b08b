//! The members that templates find in each entity of the world.

/// The members that the artifacts give a space.
pub(crate) const SPACE_MEMBERS: [&str; 3] = ["index", "name", "access"];
/// The members that the artifacts give a group or a tenant.
pub(crate) const NAMED_MEMBERS: [&str; 2] = ["index", "name"];
/// The members that the artifacts give a channel.
pub(crate) const CHANNEL_MEMBERS: [&str; 5] = ["index", "name", "kind", "space_index", "access"];
/// The members that the artifacts give a user.
pub(crate) const USER_MEMBERS: [&str; 5] = ["index", "name", "email", "role", "locale"];
/// The members of a thread. One without messages lacks the last two.
pub(crate) const THREAD_MEMBERS: [&str; 7] =
    ["id", "index", "title", "last_message_seq", "message_count", "last_activity_at", "last_activity_at_ms"];
/// The members of a message that is loaded through the API.
pub(crate) const MESSAGE_MEMBERS: [&str; 9] =
    ["id", "client_msg_id", "index", "thread_seq", "language", "created_at", "created_at_ms", "content", "title"];
/// The members of the days to which a search is narrowed.
pub(crate) const PERIOD_MEMBERS: [&str; 4] = ["since", "until", "since_ms", "until_ms"];
/// The member of `setup` that no other load has.
pub(crate) const PREFIX: &str = "prefix";
/// The function that lists the channels which a user may read.
pub(crate) const CHANNELS_OF: &str = "channels_of";
/// The capture by which a message names the post that it opened.
pub(crate) const POST_ID: &str = "post_id";
