//! The rules that a target file must meet before any work starts.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use searchbench_shared::access::{Abilities, Ability, AccessPattern};
use searchbench_shared::artifacts::Query;
use searchbench_shared::document::{Check, Problem, require};
use searchbench_shared::scenario::check_name;

use super::identity::HitIds;
use super::members::{CHANNEL_MEMBERS, POST_ID, SPACE_MEMBERS, USER_MEMBERS};
use super::model::{Copy, Server, TargetFile};
use super::names::members;
use super::request::Request;
use super::step::{Actor, Step, gives};

const POST_SOURCES: [&str; 8] =
    ["id", "thread_index", "title", "language", "created_at", "last_message_seq", "message_count", "last_activity_at"];
const MESSAGE_SOURCES: [&str; 12] = [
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
    "embedding",
];

impl TargetFile {
    pub(super) fn validate(&self) -> Check {
        let remedy = "this is for `searchbench audit`, which needs a target file of its own";
        require(self.accounts.is_empty(), "accounts", remedy)?;
        require(self.operations.read_item.is_none(), "operations.read_item", remedy)?;
        check_name("name", &self.name)?;
        self.server.iter().try_for_each(validate_server)?;
        self.validate_database()?;
        self.validate_sizes()?;
        self.validate_steps()?;
        self.validate_operations()?;
        self.validate_lacks()?;
        self.validate_load()
    }

    /// The rules of the semantic search. `names` are those that the templates use.
    pub(super) fn validate_semantic(&self, names: &BTreeSet<String>) -> Check {
        let Some(search) = &self.operations.search_semantic else { return Ok(()) };
        let key = "operations.search_semantic";
        let least = Query::NEIGHBOURS;
        let remedy = format!("recall is measured on {least} hits; have the server give that many or more");
        require(search.page_size.get() >= least, format!("{key}.page_size"), &remedy)?;
        require(names.contains("query.vector"), key, "the request does not send `query.vector`; add it")?;
        let remedy =
            "no vector is loaded; give a column of COPY the source `embedding`, or send `embedding` in load.http";
        require(self.load.copies_embeddings() || names.contains("embedding"), key, remedy)?;
        let remedy = "a query vector has no words and only one class; remove this";
        require(search.text.is_empty(), format!("{key}.text"), remedy)?;
        require(search.unsupported.is_empty(), format!("{key}.unsupported"), remedy)
    }

    /// The first key that works in the database itself.
    pub(crate) fn first_sql(&self) -> Option<&'static str> {
        let Self { load, checks, search_index, database, .. } = self;
        let keys = [
            ("load.copy", load.copy.is_some()),
            ("load.before", !load.before.is_empty()),
            ("load.main_thread", load.main_thread.is_some()),
            ("load.after", !load.after.is_empty()),
            ("checks.message_count", checks.message_count.is_some()),
            ("checks.wrong_threads", checks.wrong_threads.is_some()),
            ("checks.message_language", checks.message_language.is_some()),
            ("checks.post_language", checks.post_language.is_some()),
            ("search_index", search_index.is_some()),
            ("database.prepare", database.as_ref().is_some_and(|database| !database.prepare.is_empty())),
        ];
        keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }

    fn validate_database(&self) -> Check {
        match (&self.database, self.first_sql()) {
            (Some(database), _) => {
                require(!database.content.is_empty(), "database.content", "list the tables that hold content")
            }
            (None, Some(key)) => Err(Problem::new(key, "this works in PostgreSQL; add [database.content]")),
            (None, None) => Ok(()),
        }
    }

    /// Each list of steps, with its key.
    pub(super) fn step_lists(&self) -> [(&'static str, &[Step]); 12] {
        let seed = &self.seed;
        let http = self.load.http.as_ref();
        [
            ("seed.setup", &seed.setup),
            ("seed.space", &seed.space),
            ("seed.channel", &seed.channel),
            ("seed.user", &seed.user),
            ("seed.grant", &seed.grant),
            ("seed.after_load", &seed.after_load),
            ("renew.setup", &self.renew.setup),
            ("renew.user", &self.renew.user),
            ("load.http.posts", http.map_or(&[], |http| &http.posts)),
            ("load.http.messages", http.map_or(&[], |http| &http.messages)),
            ("operations.revoke", &self.operations.revoke),
            ("operations.workflow", &self.operations.workflow),
        ]
    }

    fn validate_steps(&self) -> Check {
        for (list, steps) in self.step_lists() {
            let is_load = list.starts_with("load.");
            let is_batched = is_load && steps.first().is_some_and(|step| !step.lines.is_empty());
            let is_grant = matches!(list, "seed.grant" | "operations.revoke");
            let is_timed = list == "operations.workflow";
            let has_user = is_grant || is_timed || list.ends_with(".user") || (is_load && !is_batched);
            for (at, step) in steps.iter().enumerate() {
                let place = Place { has_user, is_grant, is_timed, takes_lines: is_load && at == 0 };
                validate_step(&format!("{list}[{at}]"), step, place)?;
            }
        }
        for list in self.access.lists() {
            let place = Place { has_user: list.has_user(), is_grant: list.is_for_space(), ..Place::default() };
            for (at, step) in list.steps.iter().enumerate() {
                validate_step(&format!("{}[{at}]", list.ability.key()), step, place)?;
            }
        }
        if let Some(empty) = &self.empty {
            validate_step("empty", empty, Place::default())?;
            let can_fail = empty.expect.is_some() || !empty.status.is_empty();
            require(can_fail, "empty", "say in `expect` or `status` what a server without content answers")?;
        }
        let Some(count) = &self.checks.served_count else { return Ok(()) };
        validate_step("checks.served_count", count, Place::default())?;
        require(count.gives().any(|name| name == "count"), "checks.served_count", "capture the number as `count`")
    }

    /// A pattern or change that the file has steps for is tested, so it cannot also be declared absent.
    fn validate_lacks(&self) -> Check {
        let abilities = self.abilities();
        let remedy = |name: &str| format!("the file has the steps for `{name}`; remove it here");
        for pattern in &self.access.lacks {
            let is_missing = match pattern {
                // Every target has writers, and may lack moderators.
                AccessPattern::Role => !abilities.contains(&Ability::Moderator),
                _ => pattern.first_missing(&abilities).is_some(),
            };
            require(is_missing, "access.lacks", &remedy(pattern.label()))?;
        }
        for change in &self.access.lacks_changes {
            require(change.first_missing(&abilities).is_some(), "access.lacks_changes", &remedy(change.label()))?;
        }
        Ok(())
    }

    /// What the file can do about rights.
    pub(crate) fn abilities(&self) -> Abilities {
        let given = self.access.lists().filter(|list| !list.steps.is_empty()).map(|list| list.ability);
        let needs_user = self.operations.searches().any(|(_, search)| search.request.names_user());
        let others = [(Ability::Revoke, !self.operations.revoke.is_empty()), (Ability::Anonymous, !needs_user)];
        given.chain(others.into_iter().filter_map(|(ability, is_there)| is_there.then_some(ability))).collect()
    }

    pub(super) fn validate_operations(&self) -> Check {
        let operations = &self.operations;
        for (name, request) in operations.requests() {
            validate_request(&format!("operations.{name}"), request)?;
        }
        self.validate_paging()?;
        self.validate_inquiries()?;
        require(
            (0.0..=600.0).contains(&operations.search.indexing_delay_s),
            "operations.search.indexing_delay_s",
            "use a value from 0 to 600",
        )?;
        require(
            self.notifications.is_none() || self.database.is_some(),
            "notifications",
            "these come from PostgreSQL; add [database]",
        )?;
        let has_seq = operations.create_message.as_ref().is_some_and(|create| create.thread_seq.is_some());
        require(
            !has_seq || operations.list_messages.is_some(),
            "operations.create_message.thread_seq",
            "this is checked against the thread's list; add operations.list_messages",
        )?;
        let per_row = |steps: &[Step], name| steps.iter().all(|step| step.lines.is_empty()) && gives(steps, name);
        for (name, search) in operations.searches() {
            require(
                search.no_hits_status.iter().all(|code| (200..500).contains(code) && *code != 429),
                format!("operations.{name}.no_hits_status"),
                "list statuses from 200 to 499 other than 429; an overloaded server has not searched",
            )?;
            let is_captured = self.load.http.as_ref().is_some_and(|http| match name {
                "search_titles" => per_row(&http.posts, "id") || per_row(&http.messages, POST_ID),
                _ => per_row(&http.messages, "id"),
            });
            require(
                search.hit_ids != HitIds::Captured || is_captured,
                format!("operations.{name}.hit_ids"),
                "no step of load.http captures an `id` for each of these rows; add one, without `lines`",
            )?;
        }
        Ok(())
    }

    fn validate_load(&self) -> Check {
        match (&self.load.copy, &self.load.http) {
            (Some(copies), None) => {
                let has_count = self.checks.message_count.is_some() || self.checks.served_count.is_some();
                require(has_count, "load.copy", "add checks.message_count, so that the load is checked")?;
                for (at, table) in copies.also_fills.iter().enumerate() {
                    self.require_content(&format!("load.copy.also_fills[{at}]"), table)?;
                }
                copies.posts.iter().try_for_each(|posts| self.validate_copy("posts", posts, &POST_SOURCES))?;
                if let Some(embeddings) = &copies.embeddings {
                    self.validate_copy("embeddings", embeddings, &MESSAGE_SOURCES)?;
                    let remedy = "give a column the source `embedding`";
                    require(embeddings.has_embedding(), "load.copy.embeddings.columns", remedy)?;
                }
                self.validate_copy("messages", &copies.messages, &MESSAGE_SOURCES)
            }
            (None, Some(http)) => {
                require(!http.messages.is_empty(), "load.http.messages", "add a step that sends a message")?;
                let remedy = "this compares what COPY wrote with what the API shows; remove it, or use load.copy";
                require(self.operations.read_thread.is_none(), "operations.read_thread", remedy)?;
                require(self.operations.list_messages.is_none(), "operations.list_messages", remedy)?;
                let remedy = "the server keeps its own counters when it is loaded through its API; remove this";
                require(self.load.main_thread.is_none(), "load.main_thread", remedy)
            }
            _ => Err(Problem::new("load", "give either load.copy or load.http")),
        }
    }

    fn require_content(&self, key: &str, table: &str) -> Check {
        require(
            self.database.as_ref().is_some_and(|database| database.content.contains_key(table)),
            key,
            "add this table to database.content, so that it is never filled while it holds other rows",
        )
    }

    fn validate_copy(&self, rows: &str, copy: &Copy, own_sources: &[&str]) -> Check {
        let key = format!("load.copy.{rows}");
        self.require_content(&format!("{key}.table"), &copy.table)?;
        require(!copy.columns.is_empty(), format!("{key}.columns"), "name the columns to fill")?;
        let entities = [
            ("space", members(&SPACE_MEMBERS, &self.seed.space)),
            ("channel", members(&CHANNEL_MEMBERS, &self.seed.channel)),
            ("author", members(&USER_MEMBERS, &self.seed.user)),
        ];
        let members = entities.iter().flat_map(|(entity, all)| all.iter().map(move |one| format!("{entity}.{one}")));
        let sources: Vec<_> = own_sources.iter().map(ToString::to_string).chain(members).collect();
        copy.columns.iter().try_for_each(|(column, spec)| {
            spec.validate(&sources).map_err(|message| Problem::new(format!("{key}.columns.{column}"), message))
        })
    }
}

fn validate_server(server: &Server) -> Check {
    require(!server.command.is_empty(), "server.command", "name the program to start")?;
    for (at, command) in server.prepare.iter().enumerate() {
        require(!command.is_empty(), format!("server.prepare[{at}]"), "name the program to run")?;
    }
    for name in server.files.keys() {
        let is_inside =
            !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        require(is_inside, format!("server.files.{name}"), "name a file inside the data folder, such as conf/app.ini")?;
    }
    require(server.ready.starts_with('/'), "server.ready", "start the path with a slash")
}

/// What a step may use where it stands.
#[derive(Clone, Copy, Default)]
struct Place {
    has_user: bool,
    is_grant: bool,
    is_timed: bool,
    takes_lines: bool,
}

fn validate_step(key: &str, step: &Step, place: Place) -> Check {
    let within = |name| format!("{key}.{name}");
    if step.request.has_line() {
        validate_request(key, &step.request)?;
        require(step.command.is_empty(), key, "give a request or a `command`, not both")?;
    } else {
        let is_for_request =
            step.request.has_details() || !(step.lines.is_empty() && step.status.is_empty()) || step.reads_headers();
        let is_for_answer = !step.capture.is_empty() || step.until.is_some() || step.set.is_empty();
        let is_whole = !(is_for_request || step.is_silent() && is_for_answer);
        require(is_whole, key, "give exactly one of get, post, put, patch and delete, or a `command`")?;
    }
    let is_plain = step.request.has_line() && step.when.is_none() && step.until.is_none() && !step.reads_headers();
    require(
        is_plain || !place.is_timed,
        key,
        "a workflow's step is one request, without when, until, capture_headers and capture_cookies",
    )?;
    require(step.server.is_none() || place.is_timed, within("server"), "only a workflow can reach another server")?;
    let has_actor = step.actor != Actor::User || place.has_user;
    require(has_actor, within("as"), "there is no user in this scope; use `owner` or `anonymous`")?;
    require(
        !step.each_channel || place.is_grant,
        within("each_channel"),
        "this is for the steps that give or take a whole space",
    )?;
    require(step.status.iter().all(|code| (100..600).contains(code)), within("status"), "list HTTP statuses")?;
    require(step.batch.is_none() || !step.lines.is_empty(), within("batch"), "say in `lines` what a row adds")?;
    require(step.lines.is_empty() || place.takes_lines, within("lines"), "only the first step of a load has lines")?;
    require(
        step.lines.is_empty() || step.request.bodies() == 0,
        within("lines"),
        "these are the body; remove the other",
    )
}

pub(super) fn validate_request(key: &str, request: &Request) -> Check {
    require(request.line().is_some(), key, "give exactly one of get, post, put, patch and delete")?;
    require(request.bodies() < 2, key, "give `json` or `form`, not both")
}
