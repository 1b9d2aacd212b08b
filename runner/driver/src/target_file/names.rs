//! Holds every template against the names that exist where it stands, before any work.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use searchbench_shared::document::{Check, Document, Problem, suggest};

use super::access::AccessSteps;
use super::functions::FUNCTIONS;
use super::members::{
    CHANNEL_MEMBERS, CHANNELS_OF, MESSAGE_MEMBERS, NAMED_MEMBERS, PERIOD_MEMBERS, PREFIX, SPACE_MEMBERS,
    THREAD_MEMBERS, USER_MEMBERS,
};
use super::model::{Sql, TargetFile};
use super::request::Request;
use super::step::{Actor, Step};
use super::template::{Templates, Written};

const QUERY_MEMBERS: [&str; 4] = ["text", "class", "words", "excluded"];
const SEMANTIC_MEMBERS: [&str; 2] = ["vector", "settings"];
const WRITTEN_MEMBERS: [&str; 3] = ["title", "content", "client_msg_id"];

/// Names with their members, or with none where any member may follow.
#[derive(Clone, Default)]
struct Names<'a>(IndexMap<&'a str, Option<Vec<&'a str>>>);

impl<'a> Names<'a> {
    fn and(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(self.0.clone().into_iter().chain(names.into_iter().map(|name| (name, None))).collect())
    }

    /// These names, with `members` added to those of `name`.
    fn with(&self, name: &'a str, members: impl IntoIterator<Item = &'a str>) -> Self {
        let mut names = self.clone();
        names.0.entry(name).or_default().get_or_insert_default().extend(members);
        names
    }

    fn check(&self, dotted: &str) -> Result<(), String> {
        let mut parts = dotted.split('.');
        let name = parts.next().unwrap_or_default();
        let member = parts.next();
        match (self.0.get(name), member) {
            (None, _) => Err(format!("there is no `{name}` here; {}", suggest(name, self.0.keys()))),
            (Some(_), Some(variable)) if name == "env" && std::env::var(variable).is_err() => {
                Err(format!("set the environment variable {variable}"))
            }
            (Some(Some(members)), Some(member)) if !members.contains(&member) => {
                Err(format!("`{name}` has no `{member}` here; {}", suggest(member, members)))
            }
            _ => Ok(()),
        }
    }
}

struct Walk<'a> {
    file: &'a TargetFile,
    document: &'a Document,
    used: BTreeSet<String>,
}

/// Checks all templates, and tells them and the steps where they stand. Returns the dotted names
/// that they use.
pub(super) fn check(file: &TargetFile, document: &Document) -> Result<BTreeSet<String>, Problem> {
    let mut walk = Walk { file, document, used: BTreeSet::new() };
    let everywhere = Names::default()
        .with("secrets", file.secrets.keys().map(String::as_str))
        .and(["env", "searchbench", "target_folder", "data_folder", "dimensions"])
        .and(file.database.as_ref().map(|_| "database_url"))
        .and(FUNCTIONS);
    walk.server(&everywhere.and(["port", "raised"]))?;
    let world = walk.seeding(&everywhere.with("setup", [PREFIX]))?;
    walk.loading(&world)?;
    walk.operations(&world)?;
    file.access.lists().try_for_each(|list| walk.access(list, &world))?;
    Ok(walk.used)
}

/// The same for the file of an audit, whose users are its accounts.
pub(super) fn check_audit(file: &TargetFile, document: &Document) -> Result<BTreeSet<String>, Problem> {
    let mut walk = Walk { file, document, used: BTreeSet::new() };
    let everywhere = Names::default().and(["env"]).and(FUNCTIONS);
    for (name, members) in &file.accounts {
        walk.table(&format!("accounts.{name}"), members, &everywhere)?;
    }
    let signed_in = || file.accounts.values().filter(|members| !members.is_empty());
    let of_all = signed_in().take(1).flat_map(Templates::keys);
    let of_all = of_all.filter(|member| signed_in().all(|members| members.contains_key(*member)));
    let user = everywhere.with("user", of_all.map(String::as_str).chain(["name"]));
    let item = user.and(["id", "hit"]);
    for (name, request) in file.operations.requests() {
        let names = if name == "read_item" { item.clone() } else { walk.of_operation(name, &user) };
        walk.request(&format!("operations.{name}"), request, Actor::User, &names)?;
    }
    let shown = file.operations.read_item.iter().flat_map(|read| &read.shown);
    let shown = shown.map(|shown| ("operations.read_item.shown".into(), &shown.written));
    walk.parts(shown, &item.and(["answer", "body", "status"]))?;
    walk.searches(&user)?;
    Ok(walk.used)
}

impl<'a> Walk<'a> {
    fn server(&mut self, names: &Names) -> Check {
        let Some(server) = &self.file.server else { return Ok(()) };
        for (at, command) in server.prepare.iter().enumerate() {
            self.list(&format!("server.prepare[{at}]"), command.iter().map(|word| &word.written), names)?;
        }
        self.list("server.command", server.command.iter().map(|word| &word.written), names)?;
        self.table("server.env", &server.env, names)?;
        self.table("server.seeding_env", &server.seeding_env, names)?;
        self.parts(server.files.iter().flat_map(|(name, file)| file.parts(&format!("server.files.{name}"))), names)
    }

    /// Returns the names that all later templates have.
    fn seeding(&mut self, names: &Names<'a>) -> Result<Names<'a>, Problem> {
        let TargetFile { empty, seed, renew, .. } = self.file;
        empty.iter().try_for_each(|step| self.step("empty", step, names))?;
        let names = self.steps("seed.setup", &seed.setup, "setup", names)?;
        self.steps("seed.space", &seed.space, "space", &names.with("space", SPACE_MEMBERS))?;
        self.steps("seed.channel", &seed.channel, "channel", &self.space(&names).with("channel", CHANNEL_MEMBERS))?;
        let names = names.with("scratch_channel", members(&CHANNEL_MEMBERS, &seed.channel)).and([CHANNELS_OF]);
        self.steps("seed.user", &seed.user, "user", &names.with("user", USER_MEMBERS))?;
        self.steps("seed.grant", &seed.grant, "grant", &self.grant(&names))?;
        let renewed = self.steps("renew.setup", &renew.setup, "setup", &names)?;
        self.steps("renew.user", &renew.user, "user", &self.user(&renewed))?;
        self.steps("seed.after_load", &seed.after_load, "setup", &names)
    }

    fn loading(&mut self, names: &Names<'a>) -> Check {
        let TargetFile { load, checks, search_index, .. } = self.file;
        for (list, statements) in [("before", &load.before), ("after", &load.after)] {
            for (at, sql) in statements.iter().enumerate() {
                self.sql(&format!("load.{list}[{at}]"), Some(sql), names)?;
            }
        }
        let thread = self.thread(names);
        self.sql("load.main_thread", load.main_thread.as_ref(), &thread)?;
        if let Some(http) = &load.http {
            let post = self.user(&thread);
            self.rows("load.http.posts", &http.posts, "thread", &post, names)?;
            let message = post.with("message", MESSAGE_MEMBERS).and(["embedding"]);
            self.rows("load.http.messages", &http.messages, "message", &message, names)?;
        }
        self.sql("checks.message_count", checks.message_count.as_ref(), names)?;
        checks.served_count.iter().try_for_each(|step| self.step("checks.served_count", step, names))?;
        self.sql("checks.wrong_threads", checks.wrong_threads.as_ref(), names)?;
        self.sql("checks.message_language", checks.message_language.as_ref(), &names.and(["id"]))?;
        self.sql("checks.post_language", checks.post_language.as_ref(), &names.and(["id"]))?;
        let find_phrase = search_index.as_ref().and_then(|index| index.find_phrase.as_ref());
        self.sql("search_index.find_phrase", find_phrase, &names.and(["phrase"]))
    }

    fn operations(&mut self, names: &Names<'a>) -> Check {
        let operations = &self.file.operations;
        let user = self.user(names);
        let query = user.with("query", QUERY_MEMBERS);
        for (name, request) in operations.requests() {
            let (names, actor) = match name {
                "health" | "metrics" => (names.clone(), Actor::Anonymous),
                _ => (self.of_operation(name, &user), Actor::User),
            };
            self.request(&format!("operations.{name}"), request, actor, &names)?;
        }
        let chained = query.with("hit", ["id"]).with("message", WRITTEN_MEMBERS);
        self.steps("operations.workflow", &operations.workflow, "message", &self.thread(&chained))?;
        self.searches(&user)?;
        self.steps("operations.revoke", &operations.revoke, "grant", &self.grant(names)).map(drop)
    }

    /// The templates that the searches have beside their requests.
    fn searches(&mut self, user: &Names<'a>) -> Check {
        let query = user.with("query", QUERY_MEMBERS);
        for (name, search) in self.file.operations.searches() {
            let texts =
                search.text.iter().map(|(class, text)| (format!("operations.{name}.text.{class}"), &text.written));
            self.parts(texts, &query)?;
            let expect = search.expect.iter().map(|expect| (format!("operations.{name}.expect"), &expect.written));
            self.parts(expect, &Names::default().and(["answer"]))?;
        }
        Ok(())
    }

    /// The names of a user's request.
    fn of_operation(&self, name: &str, user: &Names<'a>) -> Names<'a> {
        let query = user.with("query", QUERY_MEMBERS);
        let thread = self.thread(user);
        match name {
            "search" | "search_titles" | "search_names" | "complete" => query,
            "variants.newest_first" | "variants.no_token" => query,
            "variants.channel" => self.channel(&query),
            "variants.space" => self.space(&query),
            "variants.tenant" => self.entity("tenant", &query),
            "variants.author" => self.entity("author", &query),
            "variants.time" => query.with("period", PERIOD_MEMBERS),
            "search_semantic" => user.with("query", SEMANTIC_MEMBERS),
            "next_page" => match self.file.operations.search.cursor {
                Some(_) => query.and(["cursor", "offset", "page"]),
                None => query.and(["offset", "page"]),
            },
            "read_thread" => thread,
            "read_message" => self.entity("author", &thread).with("message", MESSAGE_MEMBERS),
            "list_messages" => thread.and(["after_seq"]),
            "create_message" => thread.with("message", WRITTEN_MEMBERS),
            "create_post" => self.channel(user).with("message", WRITTEN_MEMBERS),
            _ => {
                let captured = self.file.operations.create_message.iter().flat_map(|create| create.capture.keys());
                thread.with("message", WRITTEN_MEMBERS.into_iter().chain(["id"]).chain(captured.map(String::as_str)))
            }
        }
    }

    fn access(&mut self, list: AccessSteps<'a>, names: &Names<'a>) -> Check {
        let related = list.names.iter().fold(names.clone(), |names, name| self.entity(name, &names));
        // These steps create their entity, so it has no captures yet.
        let own = match list.subject {
            "space" => related.with("space", SPACE_MEMBERS),
            "channel" => related.with("channel", CHANNEL_MEMBERS),
            "user" => self.user(&related),
            name @ ("group" | "tenant") => related.with(name, NAMED_MEMBERS),
            _ => related,
        };
        self.steps(&list.ability.key(), list.steps, list.subject, &own).map(drop)
    }

    /// `names` and an entity that has been seeded or loaded.
    fn entity(&self, name: &'a str, names: &Names<'a>) -> Names<'a> {
        let TargetFile { seed, access, .. } = self.file;
        let members = match name {
            "space" => [members(&SPACE_MEMBERS, &seed.space), members(&[], &access.tenant_space)].concat(),
            "channel" | "origin" => [members(&CHANNEL_MEMBERS, &seed.channel), members(&[], &access.direct)].concat(),
            "user" | "other" | "author" => {
                [members(&USER_MEMBERS, &seed.user), members(&[], &access.tenant_user)].concat()
            }
            "group" | "parent" => members(&NAMED_MEMBERS, &access.group),
            "tenant" => members(&NAMED_MEMBERS, &access.tenant),
            "thread" => THREAD_MEMBERS.into(),
            "message" => MESSAGE_MEMBERS.into(),
            "note" => vec!["content"],
            _ => unreachable!("there is no entity `{name}`"),
        };
        names.with(name, members)
    }

    fn space(&self, names: &Names<'a>) -> Names<'a> {
        self.entity("space", names)
    }

    fn channel(&self, names: &Names<'a>) -> Names<'a> {
        self.entity("channel", &self.space(names))
    }

    fn thread(&self, names: &Names<'a>) -> Names<'a> {
        self.entity("thread", &self.channel(names))
    }

    fn user(&self, names: &Names<'a>) -> Names<'a> {
        self.entity("user", names)
    }

    fn grant(&self, names: &Names<'a>) -> Names<'a> {
        self.space(&self.user(names)).with("grant", ["level"])
    }

    /// The steps for one row. With `lines` they are those of a batch, which has only the `shared` names.
    fn rows(&mut self, key: &str, steps: &'a [Step], kind: &'a str, row: &Names<'a>, shared: &Names<'a>) -> Check {
        let Some(first) = steps.first().filter(|step| !step.lines.is_empty()) else {
            return self.steps(key, steps, kind, row).map(drop);
        };
        let lines = first.lines.iter().enumerate();
        self.parts(lines.flat_map(|(at, line)| line.parts(&format!("{key}[0].lines[{at}]"))), row)?;
        self.steps(key, steps, "batch", &shared.with("batch", [])).map(drop)
    }

    /// Steps whose captures become members of `kind`. Returns the names after the last.
    fn steps(&mut self, key: &str, steps: &'a [Step], kind: &'a str, names: &Names<'a>) -> Result<Names<'a>, Problem> {
        steps.iter().enumerate().try_fold(names.clone(), |names, (at, step)| {
            let own = if step.each_channel { self.channel(&names) } else { names.clone() };
            self.step(&format!("{key}[{at}]"), step, &own)?;
            Ok(names.with(kind, step.gives()))
        })
    }

    fn step(&mut self, key: &str, step: &Step, names: &Names) -> Check {
        let captures = step.capture.keys().map(|name| (name, format!("{key}.capture.{name}")));
        let headers = step.capture_headers.keys().map(|name| (name, format!("{key}.capture_headers.{name}")));
        let cookies = step.capture_cookies.keys().map(|name| (name, format!("{key}.capture_cookies.{name}")));
        let captures =
            captures.chain(headers).chain(cookies).map(|(name, key)| (name.clone(), self.document.locate(&key)));
        step.origins.get_or_init(|| (self.document.locate(key), captures.collect()));

        let names = names.and(["server_url"]);
        if step.request.has_line() {
            self.request(key, &step.request, step.actor, &names)?;
        }
        self.parts(step.server.iter().map(|server| (format!("{key}.server"), &server.written)), &names)?;
        self.list(&format!("{key}.command"), step.command.iter().map(|word| &word.written), &names)?;
        self.parts(step.when.iter().map(|when| (format!("{key}.when"), &when.written)), &names)?;
        let answered = if step.is_silent() { names } else { names.and(["answer", "body", "status"]) };
        for (name, condition) in [("expect", &step.expect), ("until", &step.until)] {
            self.parts(condition.iter().map(|condition| (format!("{key}.{name}"), &condition.written)), &answered)?;
        }
        self.table(&format!("{key}.set"), &step.set, &answered)
    }

    fn request(&mut self, key: &str, request: &Request, actor: Actor, names: &Names) -> Check {
        self.parts(request.parts(key), names)?;
        let (table, headers) = match actor {
            Actor::Owner => ("headers.owner", &self.file.headers.owner),
            Actor::User => ("headers.user", &self.file.headers.user),
            Actor::Anonymous => return Ok(()),
        };
        self.table(table, headers, names).map_err(|mut problem| {
            problem.message = format!("`{key}` sends this header, and {}", problem.message);
            problem
        })
    }

    fn sql(&mut self, key: &str, sql: Option<&Sql>, names: &Names) -> Check {
        let params = sql.into_iter().flat_map(|sql| &sql.params);
        self.list(&format!("{key}.params"), params.map(|param| &param.written), names)
    }

    fn table(&mut self, key: &str, templates: &Templates, names: &Names) -> Check {
        self.parts(templates.iter().map(|(name, template)| (format!("{key}.{name}"), &template.written)), names)
    }

    fn list<'w>(&mut self, key: &str, items: impl Iterator<Item = &'w Written>, names: &Names) -> Check {
        self.parts(items.enumerate().map(|(at, written)| (format!("{key}[{at}]"), written)), names)
    }

    fn parts<'w>(&mut self, parts: impl IntoIterator<Item = (String, &'w Written)>, names: &Names) -> Check {
        for (key, written) in parts {
            written.names.iter().try_for_each(|name| names.check(name)).map_err(|remedy| Problem::new(&key, remedy))?;
            written.origin.get_or_init(|| self.document.locate(&key));
            self.used.extend(written.names.iter().cloned());
            if written.names.contains("env") {
                // In `env['NAME']`, the name of the variable is a string.
                self.used.extend(written.source.split(['\'', '"']).map(|quoted| format!("env.{quoted}")));
            }
        }
        Ok(())
    }
}

/// The members that an entity is given, and those that its steps add.
pub(super) fn members<'a>(given: &[&'a str], steps: &'a [Step]) -> Vec<&'a str> {
    given.iter().copied().chain(steps.iter().flat_map(Step::gives)).collect()
}
