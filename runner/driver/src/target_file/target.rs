//! A target file that has been read and found valid, and what it says that its server can do.

use std::collections::BTreeSet;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use searchbench_history::{Captures, Declared, Matching, PhaseRecord};
use searchbench_shared::access::RightsChange;
use searchbench_shared::artifacts::{Artifacts, Class, Operation, VOCABULARY};
use searchbench_shared::document::{Assignment, Document, Keys, Problem, editor_schema};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::scenario::{PhaseKind, Plan, Scenario};
use searchbench_shared::timeline::Offset;
use searchbench_shared::{BadInput, refuse};

use super::built_in::{MAIN_FILE, built_in, not_built_in};
use super::identity::{HitIds, Identities};
use super::model::TargetFile;
use super::names;
use super::operations::Search;
use super::page::PageReader;
use super::schema::{self, Home};
use crate::reason::Vocabulary;
use crate::secrets::masked_refusal;

/// The version of the target format.
const FORMAT: u32 = 1;
/// A valid target file, with the response schemas that it names.
pub struct Target {
    pub(crate) file: TargetFile,
    /// Tells where a key was set.
    pub(crate) document: Document,
    /// The folder of the file, or the working folder for a built-in target.
    pub(crate) folder: PathBuf,
    /// The dotted names that its templates use.
    names: BTreeSet<String>,
    search: PageReader,
    search_titles: Option<PageReader>,
    search_semantic: Option<PageReader>,
    vocabulary: OnceLock<Vocabulary>,
}

impl Target {
    /// Opens a built-in target, a file, or a folder with a `target.toml`, and applies `assignments`.
    pub fn open(name: &str, assignments: &[Assignment]) -> Result<Self, BadInput> {
        Self::open_checked(name, assignments, |file, document| {
            file.validate()?;
            let names = names::check(file, document)?;
            file.validate_semantic(&names).map(|()| names)
        })
    }

    /// The same for the file of an audit.
    pub fn open_for_audit(name: &str, assignments: &[Assignment]) -> Result<Self, BadInput> {
        Self::open_checked(name, assignments, |file, document| {
            file.validate_audit(document.tree())?;
            names::check_audit(file, document)
        })
    }

    /// `check` holds the file to its rules, and returns the names that its templates use.
    fn open_checked(
        name: &str,
        assignments: &[Assignment],
        check: fn(&TargetFile, &Document) -> Result<BTreeSet<String>, Problem>,
    ) -> Result<Self, BadInput> {
        let path = Path::new(name);
        let path = if path.is_dir() { path.join(MAIN_FILE) } else { path.into() };
        let (mut document, home) = match built_in(name).ok() {
            Some(files) => {
                (Document::parse(&format!("{name}/{MAIN_FILE} (built in)"), files[0].1, FORMAT)?, Home::BuiltIn(files))
            }
            None if path.exists() => (Document::read(&path, FORMAT)?, Home::Folder(path.with_file_name(""))),
            None => refuse!("the target `{}` is neither a file nor built in; {}", path.display(), not_built_in(name)),
        };
        document.take("format");
        for assignment in assignments {
            document.set(assignment)?;
        }
        let masked = |refusal| masked_refusal(refusal, document.tree());
        let mut file: TargetFile = document.decode().map_err(masked)?;
        file.operations.complete_variants();
        let names = check(&file, &document).map_err(|problem| masked(document.blame(problem)))?;
        file.operations.share_spellings();
        let reader = |key: &str, search: &Search| {
            let schema = search.schema.as_deref().map(|reference| schema::compile(reference, &home)).transpose();
            let problem = |message| document.blame(Problem::new(format!("operations.{key}.schema"), message));
            Ok::<_, BadInput>(PageReader::new(search.clone(), schema.map_err(problem)?))
        };
        let search = reader("search", &file.operations.search)?;
        let optional = |key, search: &Option<Search>| search.as_ref().map(|search| reader(key, search)).transpose();
        let search_titles = optional("search_titles", &file.operations.search_titles)?;
        let search_semantic = optional("search_semantic", &file.operations.search_semantic)?;
        let folder = if let Home::Folder(folder) = &home { Path::new(".").join(folder) } else { ".".into() };
        let folder = std::path::absolute(folder).map_err(|error| BadInput(format!("cannot find {name}: {error}")))?;
        Ok(Self { search, search_titles, search_semantic, file, document, folder, names, vocabulary: OnceLock::new() })
    }

    /// How many accounts it has for an audit.
    pub fn accounts(&self) -> usize {
        self.file.accounts.len()
    }

    /// Whether the server keeps anything in a folder that the tool gives it.
    pub(crate) fn has_data_folder(&self) -> bool {
        self.names.contains("data_folder") || self.file.server.as_ref().is_some_and(|server| !server.files.is_empty())
    }

    /// The values that its templates take from the environment.
    pub(crate) fn environment_values(&self) -> impl Iterator<Item = String> {
        self.names.iter().filter_map(|name| std::env::var(name.strip_prefix("env.")?.split('.').next()?).ok())
    }

    /// Whether the server starts in another way for raised rate limits.
    pub(crate) fn can_raise_limits(&self) -> bool {
        self.names.contains("raised") || self.file.server.as_ref().is_some_and(|server| !server.seeding_env.is_empty())
    }

    /// The words of the messages that the server holds, once they are loaded and if all of them are made up.
    pub(crate) fn vocabulary(&self) -> Option<&Vocabulary> {
        self.vocabulary.get()
    }

    /// Learns what answers may hold of this load: the rows that the server's ids stand for, and their words.
    pub(crate) fn learn_ids(&self, artifacts: &Artifacts, offset: Offset, captures: &Captures) -> Result<()> {
        // No vocabulary tells a user's own text from a server's explanation.
        if !artifacts.has_documents() && !artifacts.has_log() {
            let words = artifacts.corpus.read(VOCABULARY)?;
            self.vocabulary.get_or_init(|| Vocabulary::new(words));
        }
        let ids = LoadedIds::new(artifacts, offset);
        for search in self.search_semantic.iter().chain([&self.search]) {
            let messages = match search.operation.hit_ids {
                HitIds::Uuid => continue,
                HitIds::Index => Identities::MessageIndexes(ids),
                HitIds::Captured => {
                    Identities::captured(&captures.messages, |index| Some(ids.of_message(MessageIndex(index))))?
                }
            };
            search.identities.get_or_init(|| messages);
        }
        let Some(titles) = self.search_titles.as_ref().filter(|titles| titles.operation.hit_ids != HitIds::Uuid) else {
            return Ok(());
        };
        let threads = artifacts.threads()?;
        let indexes = || (0..).take(threads.len()).map(|index| (index, index.to_string())).collect();
        let ids = if titles.operation.hit_ids == HitIds::Index { &indexes() } else { &captures.posts };
        let posts = Identities::captured(ids, |index| Some(offset.id(threads.get(index as usize)?.id?)))?;
        titles.identities.get_or_init(|| posts);
        Ok(())
    }

    /// The operation that a phase sends, if the target has it.
    pub(crate) fn search(&self, kind: PhaseKind) -> Option<&PageReader> {
        match kind {
            PhaseKind::Prefix => self.search_titles.as_ref(),
            PhaseKind::Semantic => self.search_semantic.as_ref(),
            _ => Some(&self.search),
        }
    }

    /// The operation that asks a class of query, unless the target has none for it.
    pub(crate) fn search_for(&self, class: Class) -> Option<&PageReader> {
        self.search(class.search()).filter(|reader| !reader.operation.unsupported.contains(&class))
    }

    /// The operation that asks a class of query, for a caller that knows that the target has it.
    pub(crate) fn reader(&self, class: Class) -> &PageReader {
        self.search(class.search()).expect("only a search that the target has is sent")
    }

    /// Whether it has the operation that asks a class of query, even if it lists that class as unsupported.
    pub fn has_search_for(&self, class: Class) -> bool {
        self.search(class.search()).is_some()
    }

    /// Whether it can ask a class of query.
    pub fn supports(&self, class: Class) -> bool {
        self.search_for(class).is_some()
    }

    /// How closely its search for messages keeps to the words of a query.
    pub fn matching(&self) -> Matching {
        self.file.operations.search.matching
    }

    /// Whether it can ask for further pages.
    pub fn has_next_page(&self) -> bool {
        self.file.operations.next_page.is_some()
    }

    /// Whether it says where an answer has its cursor. If not, pages go by number.
    pub fn has_cursor(&self) -> bool {
        self.file.operations.search.cursor.is_some()
    }

    /// Whether it can write a message or open a post.
    pub fn can_write(&self) -> bool {
        self.file.operations.create_message.is_some() || self.file.operations.create_post.is_some()
    }

    /// Whether it says where the search index is, so that its size can be measured.
    pub fn has_search_index(&self) -> bool {
        self.file.search_index.is_some()
    }

    /// The time after which a change must show in the search that asks `class`. None follows sooner than the
    /// search for messages.
    pub(crate) fn indexing_delay(&self, class: Class) -> Duration {
        let own_s = self.search_for(class).map_or(0.0, |reader| reader.operation.indexing_delay_s);
        Duration::from_secs_f64(own_s.max(self.file.operations.search.indexing_delay_s))
    }

    /// The time after which a change must show in every search.
    pub(crate) fn longest_indexing_delay(&self) -> Duration {
        Class::ALL.iter().map(|class| self.indexing_delay(*class)).max().unwrap_or_default()
    }

    /// Whether it can read one message as a user.
    pub fn can_read_message(&self) -> bool {
        self.file.operations.read_message.is_some()
    }

    /// The error for a mistake in the steps of this key.
    pub fn blame(&self, key: String, message: String) -> BadInput {
        self.document.blame(Problem::new(key, message))
    }

    /// What it declares of the requests of a phase.
    pub(crate) fn declare(&self, plan: &Plan) -> PhaseRecord {
        let declared = |&class| {
            let search = &self.search_for(class)?.operation;
            // Loose matching promises nothing about counts.
            let estimates = search.estimates_counts || search.matching == Matching::Loose;
            let declared = Declared {
                page_size: search.page_size.get(),
                matching: search.matching,
                order: search.order,
                has_numbered_pages: search.cursor.is_none(),
                max_hits: Some(search.most_hits()),
                counts_exactly: !estimates && (search.total.is_some() || !search.facets.is_empty()),
                has_hit_text: search.hit_text.is_some(),
            };
            Some((class, declared))
        };
        PhaseRecord {
            name: plan.name.clone(),
            has_cap_flag: self.search(plan.kind).is_some_and(|search| search.operation.capped.is_some()),
            classes: Class::ALL.iter().filter_map(declared).collect(),
            operations: Operation::ALL.iter().copied().filter(|&operation| self.can(operation)).collect(),
        }
    }

    /// Has it send one request at a time, so that the last one is the one that failed, and wait for no index longer
    /// than `max_searchable_s`. Returns the time between two searches of a user.
    pub fn slow_down(&mut self, is_running: bool, max_searchable_s: u16) -> Duration {
        let is_limited = is_running || !self.can_raise_limits();
        self.file.seed.concurrency = NonZeroU8::MIN;
        if let Some(http) = &mut self.file.load.http {
            http.concurrency = NonZeroU8::MIN;
            http.searchable_timeout_s = http.searchable_timeout_s.min(max_searchable_s);
        }
        let limit = self.file.rate_limit.take().filter(|_| is_limited);
        limit.and_then(|limit| Duration::try_from_secs_f64(60.0 / limit.per_minute).ok()).unwrap_or_default()
    }

    /// The JSON Schema of a target file, for an editor.
    pub fn editor_schema() -> serde_json::Value {
        editor_schema::<TargetFile>(Keys::Required)
    }

    /// Whether the file has the requests that an operation is made of.
    pub(crate) fn can(&self, operation: Operation) -> bool {
        let operations = &self.file.operations;
        let finds_words = self.search_for(Class::OneWord).is_some();
        let creates = operations.create_message.is_some();
        match operation {
            Operation::Search => true,
            Operation::Create | Operation::HotCreate => creates,
            // Without the id, a server cannot know a message again.
            Operation::Resend => (operations.create_message.iter().flat_map(|create| create.request.parts("")))
                .any(|(_, written)| written.names.contains("message.client_msg_id")),
            Operation::CreateAndFind => creates && finds_words,
            Operation::Edit => creates && operations.edit_message.is_some(),
            Operation::Delete => creates && operations.delete_message.is_some(),
            Operation::ReadThread => operations.read_thread.is_some(),
            Operation::Workflow => !operations.workflow.is_empty() && finds_words,
            Operation::Health => operations.health.is_some(),
            Operation::ChangeRights => {
                let abilities = self.file.abilities();
                finds_words && RightsChange::ALL.iter().any(|change| change.first_missing(&abilities).is_none())
            }
        }
    }

    /// The keys that the file leaves out, so that a phase, check or figure is not run.
    pub fn not_supported(&self, scenario: &Scenario) -> Vec<String> {
        let TargetFile { operations, checks, search_index, .. } = &self.file;
        let titles = operations.search_titles.as_ref();
        let semantic = operations.search_semantic.as_ref();
        let declared = [
            ("operations.search.schema", operations.search.schema.is_some()),
            ("operations.next_page", operations.next_page.is_some()),
            ("operations.search_titles", titles.is_some()),
            ("operations.search_titles.schema", titles.is_none_or(|titles| titles.schema.is_some())),
            ("operations.search_semantic", semantic.is_some()),
            ("operations.search_semantic.schema", semantic.is_none_or(|semantic| semantic.schema.is_some())),
            ("operations.read_thread", operations.read_thread.is_some()),
            ("operations.list_messages", operations.list_messages.is_some()),
            ("operations.create_message", operations.create_message.is_some()),
            ("operations.create_post", operations.create_post.is_some()),
            ("operations.edit_message", operations.edit_message.is_some()),
            ("operations.delete_message", operations.delete_message.is_some()),
            ("operations.revoke", !operations.revoke.is_empty()),
            ("operations.workflow", !operations.workflow.is_empty()),
            ("operations.health", operations.health.is_some()),
            ("operations.metrics", operations.metrics.is_some()),
            ("notifications", self.file.notifications.is_some()),
            ("checks.message_count", checks.message_count.is_some() || checks.served_count.is_some()),
            ("checks.wrong_threads", checks.wrong_threads.is_some()),
            ("checks.message_language", checks.message_language.is_some()),
            ("checks.post_language", checks.post_language.is_some()),
            ("search_index", search_index.is_some()),
            ("search_index.find_phrase", search_index.as_ref().is_none_or(|index| index.find_phrase.is_some())),
        ];
        let searches = operations.searches().map(|(_, search)| search);
        let applies = |class: &&Class| scenario.corpus.is_code() || !class.is_of_code();
        let classes =
            searches.flat_map(|search| &search.unsupported).filter(applies).map(|class| format!("class {class}"));
        declared.into_iter().filter(|(_, declared)| !declared).map(|(key, _)| key.into()).chain(classes).collect()
    }
}
