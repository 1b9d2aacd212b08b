//! The rules that a target file must meet before any work starts.

use searchbench_shared::document::Problem;
use searchbench_shared::scenario::check_name;

use super::{Actor, Copy, Request, Step, TargetFile};
use crate::directory::{CHANNEL_MEMBERS, SPACE_MEMBERS, USER_MEMBERS};

const POST_SOURCES: [&str; 8] =
    ["id", "thread_index", "title", "language", "created_at", "last_message_seq", "message_count", "last_activity_at"];
const MESSAGE_SOURCES: [&str; 11] = [
    "id",
    "client_msg_id",
    "message_index",
    "thread_index",
    "thread_seq",
    "thread.id",
    "content",
    "content_sha256",
    "language",
    "created_at",
    "deleted",
];

type Check = Result<(), Problem>;

impl TargetFile {
    pub(super) fn validate(&self) -> Check {
        check_name("name", &self.name)?;
        if let Some(server) = &self.server {
            require(!server.command.is_empty(), "server.command", "name the program to start")?;
            require(server.ready.starts_with('/'), "server.ready", "start the path with a slash")?;
        }
        require(!self.database.content.is_empty(), "database.content", "list the tables that hold content")?;
        self.validate_seed()?;
        self.validate_operations()?;
        if let Some(posts) = &self.load.copy.posts {
            self.validate_copy("posts", posts, &POST_SOURCES)?;
        }
        self.validate_copy("messages", &self.load.copy.messages, &MESSAGE_SOURCES)
    }

    fn validate_seed(&self) -> Check {
        let seed = &self.seed;
        let scopes = [
            ("setup", &seed.setup),
            ("space", &seed.space),
            ("channel", &seed.channel),
            ("user", &seed.user),
            ("grant", &seed.grant),
        ];
        for (scope, steps) in scopes {
            for (at, step) in steps.iter().enumerate() {
                let key = format!("seed.{scope}[{at}]");
                one_method(&key, &step.request)?;
                let has_actor = step.actor != Actor::User || matches!(scope, "user" | "grant");
                require(has_actor, &format!("{key}.as"), "there is no user in this scope; use `owner` or `anonymous`")?;
            }
        }
        Ok(())
    }

    fn validate_operations(&self) -> Check {
        let operations = &self.operations;
        let requests = [
            ("search", Some(&operations.search.request)),
            ("search_titles", operations.search_titles.as_ref().map(|operation| &operation.request)),
            ("read_thread", operations.read_thread.as_ref().map(|operation| &operation.request)),
            ("list_messages", operations.list_messages.as_ref().map(|operation| &operation.request)),
            ("create_message", operations.create_message.as_ref().map(|operation| &operation.request)),
            ("create_post", operations.create_post.as_ref().map(|operation| &operation.request)),
            ("next_page", operations.next_page.as_ref()),
            ("edit_message", operations.edit_message.as_ref()),
            ("delete_message", operations.delete_message.as_ref()),
        ];
        for (at, step) in operations.revoke.iter().enumerate() {
            one_method(&format!("operations.revoke[{at}]"), &step.request)?;
        }
        require(
            operations.next_page.is_none() || operations.search.cursor.is_some(),
            "operations.next_page",
            "say where an answer has its cursor, in operations.search.cursor",
        )?;
        require(
            (0.0..=600.0).contains(&operations.search.indexing_delay_s),
            "operations.search.indexing_delay_s",
            "use a value from 0 to 600",
        )?;
        for (name, request) in requests {
            request.map(|request| one_method(&format!("operations.{name}"), request)).transpose()?;
        }
        require(
            operations.create_message.is_none() || operations.list_messages.is_some(),
            "operations.create_message",
            "a new message is checked against the thread's list; add operations.list_messages",
        )
    }

    fn validate_copy(&self, rows: &str, copy: &Copy, own_sources: &[&str]) -> Check {
        let key = format!("load.copy.{rows}");
        require(
            self.database.content.contains_key(&copy.table),
            &format!("{key}.table"),
            "add this table to database.content, so that it is never filled while it holds other rows",
        )?;
        require(!copy.columns.is_empty(), &format!("{key}.columns"), "name the columns to fill")?;
        let members = |entity: &str, given: &[&str], steps: &[Step]| {
            let captured = steps.iter().flat_map(|step| step.capture.keys().map(String::as_str));
            Vec::from_iter(given.iter().copied().chain(captured).map(|member| format!("{entity}.{member}")))
        };
        let sources = [
            own_sources.iter().map(ToString::to_string).collect(),
            members("space", &SPACE_MEMBERS, &self.seed.space),
            members("channel", &CHANNEL_MEMBERS, &self.seed.channel),
            members("author", &USER_MEMBERS, &self.seed.user),
        ]
        .concat();
        copy.columns.iter().try_for_each(|(column, spec)| {
            spec.validate(&sources).map_err(|message| Problem::new(format!("{key}.columns.{column}"), message))
        })
    }
}

fn one_method(key: &str, request: &Request) -> Check {
    require(request.line().is_some(), key, "give exactly one of get, post, put, patch and delete")
}

fn require(holds: bool, key: &str, remedy: &str) -> Check {
    if holds { Ok(()) } else { Err(Problem::new(key, remedy)) }
}
