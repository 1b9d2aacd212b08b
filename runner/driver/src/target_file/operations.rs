//! The keys of a target file's `operations`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use searchbench_history::{Matching, Members, Order};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::Class;
use serde::Deserialize;

use super::identity::HitIds;
use super::request::Request;
use super::selector::Selector;
use super::step::Step;
use super::template::{Condition, Template};
use super::variants::Variants;

/// What users ask of the server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Operations {
    /// Searches messages for `query`.
    pub(crate) search: Search,
    /// Asks for the page of `search` that `cursor`, `offset` or `page` names. Without a path, it adds to `search`.
    pub(crate) next_page: Option<Request>,
    #[serde(default)]
    pub(crate) variants: Variants,
    /// Searches channels, and maybe spaces, for names that start with `query`.
    pub(crate) search_names: Option<Request>,
    /// Asks for completions or corrections of `query`.
    pub(crate) complete: Option<Request>,
    /// Searches the titles of posts for the prefixes in `query`.
    pub(crate) search_titles: Option<Search>,
    /// Searches messages for those nearest to `query.vector`.
    pub(crate) search_semantic: Option<Search>,
    pub(crate) read_thread: Option<ReadThread>,
    pub(crate) list_messages: Option<ListMessages>,
    /// Reads the loaded `message` with its text, so that `doctor` can tell who may.
    pub(crate) read_message: Option<Request>,
    /// For an audit: reads the item with this `id`, which a search gave as `hit`.
    pub(crate) read_item: Option<ReadItem>,
    pub(crate) create_message: Option<CreateMessage>,
    pub(crate) create_post: Option<CreatePost>,
    /// Gives `message.id` the text `message.content`.
    pub(crate) edit_message: Option<Request>,
    /// Deletes `message.id`.
    pub(crate) delete_message: Option<Request>,
    /// Takes `space` from `user`. The steps of `seed.grant` give it back.
    #[serde(default)]
    pub(crate) revoke: Vec<Step>,
    /// The requests that follow a search, with its first `hit`. Their captures become members of `message`.
    #[serde(default)]
    pub(crate) workflow: Vec<Step>,
    /// Succeeds while the server can do its work. It is sent without a user.
    pub(crate) health: Option<Request>,
    /// Gives figures in Prometheus's text format. It is sent without a user.
    pub(crate) metrics: Option<Request>,
}

impl Operations {
    /// The searches that the target has, by key.
    pub(super) fn searches(&self) -> impl Iterator<Item = (&'static str, &Search)> {
        let others = [("search_titles", &self.search_titles), ("search_semantic", &self.search_semantic)];
        [("search", &self.search)]
            .into_iter()
            .chain(others.into_iter().filter_map(|(key, search)| Some((key, search.as_ref()?))))
    }

    /// The requests that the target has, by key.
    pub(super) fn requests(&self) -> impl Iterator<Item = (&'static str, &Request)> {
        let others = [
            ("next_page", self.next_page.as_ref()),
            ("search_names", self.search_names.as_ref()),
            ("complete", self.complete.as_ref()),
            ("read_thread", self.read_thread.as_ref().map(|operation| &operation.request)),
            ("list_messages", self.list_messages.as_ref().map(|operation| &operation.request)),
            ("read_message", self.read_message.as_ref()),
            ("read_item", self.read_item.as_ref().map(|operation| &operation.request)),
            ("create_message", self.create_message.as_ref().map(|operation| &operation.request)),
            ("create_post", self.create_post.as_ref().map(|operation| &operation.request)),
            ("edit_message", self.edit_message.as_ref()),
            ("delete_message", self.delete_message.as_ref()),
            ("health", self.health.as_ref()),
            ("metrics", self.metrics.as_ref()),
        ];
        let searches = self.searches().map(|(key, search)| (key, &search.request));
        let variants = self.variants.iter().map(|(key, _, request)| (key, request));
        searches.chain(variants).chain(others.into_iter().filter_map(|(key, request)| Some((key, request?))))
    }

    /// The request that an inquiry has for itself, if the target gives it.
    pub(crate) fn request_of(&self, wanted: Inquiry) -> Option<&Request> {
        match wanted {
            Inquiry::Names => self.search_names.as_ref(),
            Inquiry::Completions => self.complete.as_ref(),
            _ => self.variants.iter().find_map(|(_, inquiry, request)| (inquiry == wanted).then_some(request)),
        }
    }

    /// Completes the requests that only say how they differ from `search`.
    pub(super) fn complete_variants(&mut self) {
        let next_page = self.next_page.iter_mut().filter(|next_page| !next_page.has_line());
        self.variants.iter_mut().chain(next_page).for_each(|request| request.inherit(&self.search.request));
    }

    /// Hands each search's `text` to the requests that ask it.
    pub(super) fn share_spellings(&mut self) {
        for request in self.variants.iter_mut().chain(&mut self.next_page) {
            request.spellings = self.search.text.clone();
        }
        for search in [&mut self.search].into_iter().chain(&mut self.search_titles) {
            search.request.spellings = search.text.clone();
        }
    }
}

/// A search, and where its answer has what.
#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Search {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// What `query.text` is for a class, where the server has a syntax of its own.
    #[serde(default)]
    pub(crate) text: IndexMap<Class, Template>,
    /// An answer for which this does not hold is a bad body.
    pub(crate) expect: Option<Condition>,
    /// A JSON Schema for the answer: a file, and after `#` a pointer into it.
    pub(crate) schema: Option<String>,
    /// The ids of the hits, in order.
    pub(crate) hits: Selector,
    /// The text or the snippets of the hits, each within the same item of a list as its id.
    pub(crate) hit_text: Option<Selector>,
    /// The order of the hits, if it is by time.
    pub(crate) order: Option<Order>,
    /// What the ids in `hits` are.
    #[serde(default)]
    pub(crate) hit_ids: HitIds,
    /// The statuses with which the server says that nothing matches, such as 404. 204 always does.
    #[serde(default)]
    pub(crate) no_hits_status: Vec<u16>,
    /// The most hits in one answer.
    pub(crate) page_size: std::num::NonZeroUsize,
    /// A flag that says that there were too many matches to rank.
    pub(crate) capped: Option<Selector>,
    /// The cursor of the next page.
    pub(crate) cursor: Option<Selector>,
    /// The number of all matches.
    pub(crate) total: Option<Selector>,
    /// For each facet, the counts of its values.
    #[serde(default)]
    pub(crate) facets: Vec<Selector>,
    /// Whether `total` and `facets` are only estimates.
    #[serde(default)]
    pub(crate) estimates_counts: bool,
    /// The hits after which the server may end the pages of a query, and its counting.
    pub(crate) max_hits: Option<usize>,
    /// Texts of `query` that stand for everything, such as an empty one.
    #[serde(default)]
    pub(crate) match_all: Vec<String>,
    /// Members that hold a score, beside the numbers whose names say so.
    #[serde(default)]
    pub(crate) scores: Vec<Selector>,
    /// Members that are never compared between answers, such as a timing that follows hidden matches.
    #[serde(default)]
    pub(crate) volatile: Vec<Selector>,
    /// Headers that may move with hidden matches, such as the version of an index.
    #[serde(default)]
    pub(crate) volatile_headers: Vec<String>,
    /// Whether the server may find more than the query's words.
    #[serde(default)]
    pub(crate) matching: Matching,
    /// The classes of query that the server has no syntax for. They are not sent.
    #[serde(default)]
    pub(crate) unsupported: Vec<Class>,
    /// The seconds after which a write or a revocation must show in a search.
    #[serde(default)]
    pub(crate) indexing_delay_s: f64,
}

impl Search {
    /// The key `max_hits`, or else 1,000 hits, or three pages if those hold more.
    pub(crate) fn most_hits(&self) -> usize {
        self.max_hits.unwrap_or(self.page_size.get().saturating_mul(3).max(1000))
    }
}

/// Reads one item as an account.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadItem {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// The statuses with which the server refuses an item; 403, 404 and 410 by default.
    #[serde(default = "default_refused_status")]
    pub(crate) refused_status: Vec<u16>,
    /// For a server that refuses with a 2xx status: what holds of an answer that shows the item.
    pub(crate) shown: Option<Condition>,
    /// Whether search covers all that an account may read, as it does by default.
    #[serde(default = "default_must_be_found")]
    pub(crate) must_be_found: bool,
    /// The most reads a second; 50 by default. They go out one at a time.
    #[serde(default = "default_read_rate")]
    pub(crate) rate: f64,
}

fn default_refused_status() -> Vec<u16> {
    vec![403, 404, 410]
}

fn default_must_be_found() -> bool {
    true
}

fn default_read_rate() -> f64 {
    50.0
}

impl ReadItem {
    /// What its templates need of a hit. The rest may be a whole document.
    pub(crate) fn needs_of(&self, hit: &serde_json::Value) -> serde_json::Value {
        let names = self.request.names().chain(self.shown.iter().flat_map(|shown| &shown.written.names));
        let mut members = serde_json::Map::new();
        for mut path in names.map(|name| name.split('.')).filter_map(|mut path| (path.next()? == "hit").then_some(path))
        {
            let Some(name) = path.next() else { return hit.clone() };
            members.extend(hit.get(name).map(|value| (name.into(), value.clone())));
        }
        members.into()
    }
}

/// Reads a thread's title and counters.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadThread {
    #[serde(flatten)]
    pub(crate) request: Request,
    pub(crate) title: Selector,
    pub(crate) last_message_seq: Selector,
    pub(crate) message_count: Selector,
}

/// Reads a page of a thread's messages, in order, after `after_seq`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListMessages {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// The messages. The other paths start at one of them.
    pub(crate) messages: Selector,
    pub(crate) id: Selector,
    pub(crate) thread_seq: Selector,
    pub(crate) content: Selector,
}

/// Writes a message into a thread.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateMessage {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// The new message's id, unless that is its `client_msg_id`.
    id: Option<Selector>,
    /// Its place in the thread.
    pub(crate) thread_seq: Option<Selector>,
    /// Further members of `message`, for editing and deleting it.
    #[serde(default)]
    pub(super) capture: IndexMap<String, Selector>,
}

impl CreateMessage {
    /// The `id` and the other members of the message that was written with `client_msg_id`, as far
    /// as `answer` has them.
    pub(crate) fn members(&self, answer: &serde_json::Value, client_msg_id: &str) -> Members {
        let id = self.id.as_ref().map_or(Some(client_msg_id.into()), |id| id.text(answer));
        let captured = self.capture.iter().filter_map(|(name, path)| Some((name.clone(), path.text(answer)?)));
        captured.chain(id.map(|id| ("id".into(), id))).collect()
    }
}

/// Opens a post in a forum channel.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreatePost {
    #[serde(flatten)]
    pub(crate) request: Request,
    pub(crate) id: Selector,
}
