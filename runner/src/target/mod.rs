//! A target says how to talk to one server. It holds no workload.

mod columns;
mod model;
mod operations;
mod page;
mod request;
mod schema;
mod template;
#[cfg(test)]
mod tests;
mod validate;

use std::path::{Path, PathBuf};

use searchbench_shared::artifacts::Class;
use searchbench_shared::document::{Assignment, Document, Problem, suggest};
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::{BadInput, refuse};

pub(crate) use columns::{ColumnSpec, Entity, Field, Source};
pub(crate) use model::*;
pub(crate) use operations::*;
pub(crate) use page::{Page, PageReader};
pub(crate) use request::Request;
pub(crate) use template::{Scope, Selector, text_of};

/// The version of the target format.
const FORMAT: u32 = 1;
/// The file in a target's folder.
const MAIN_FILE: &str = "target.toml";

type Files = &'static [(&'static str, &'static str)];

const BUILT_IN: [(&str, Files); 1] = [(
    "reference",
    &[
        (MAIN_FILE, include_str!("../../targets/reference/target.toml")),
        ("answers.schema.json", include_str!("../../targets/reference/answers.schema.json")),
    ],
)];

/// A valid target file, with the response schemas that it names.
pub(crate) struct Target {
    pub(crate) file: TargetFile,
    /// Tells where a key was set.
    pub(crate) document: Document,
    search: PageReader,
    search_titles: Option<PageReader>,
}

/// Where the files that a target names are looked up.
enum Home {
    BuiltIn(Files),
    Folder(PathBuf),
}

impl Home {
    fn read(&self, name: &str) -> std::io::Result<String> {
        let folder = match self {
            Self::BuiltIn(files) => match files.iter().find(|(file, _)| *file == name) {
                Some((_, text)) => return Ok((*text).into()),
                None => Path::new(""),
            },
            Self::Folder(folder) => folder,
        };
        std::fs::read_to_string(folder.join(name))
    }
}

impl Target {
    /// Opens a built-in target, a file, or a folder with a `target.toml`, and applies `assignments`.
    pub(crate) fn open(name: &str, assignments: &[Assignment]) -> Result<Self, BadInput> {
        let path = Path::new(name);
        let path = if path.is_dir() { path.join(MAIN_FILE) } else { path.into() };
        let (mut document, home) = match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Some((_, files)) => {
                (Document::parse(&format!("{name}/{MAIN_FILE} (built in)"), files[0].1, FORMAT)?, Home::BuiltIn(files))
            }
            None if path.exists() => (Document::read(&path, FORMAT)?, Home::Folder(path.with_file_name(""))),
            None => refuse!(
                "the target `{}` is neither a file nor built in; {}",
                path.display(),
                suggest(name, BUILT_IN.map(|(name, _)| name))
            ),
        };
        document.take("format");
        for assignment in assignments {
            document.set(assignment)?;
        }
        let file: TargetFile = document.decode()?;
        let reader = |key: &str, search: &Search| {
            let schema = search.schema.as_deref().map(|reference| schema::compile(reference, &home)).transpose();
            let problem = |message| Problem::new(format!("operations.{key}.schema"), message);
            Ok::<_, Problem>(PageReader::new(search.clone(), schema.map_err(problem)?))
        };
        let readers = file.validate().and_then(|()| {
            let titles = file.operations.search_titles.as_ref().map(|titles| reader("search_titles", titles));
            Ok((reader("search", &file.operations.search)?, titles.transpose()?))
        });
        let (search, search_titles) = readers.map_err(|problem| document.blame(problem))?;
        Ok(Self { file, document, search, search_titles })
    }

    /// The operation that a phase sends, if the target has it.
    pub(crate) fn search(&self, kind: PhaseKind) -> Option<&PageReader> {
        if kind == PhaseKind::Prefix { self.search_titles.as_ref() } else { Some(&self.search) }
    }

    /// The operation that asks a class of query, unless the target has none for it.
    pub(crate) fn search_for(&self, class: Class) -> Option<&PageReader> {
        let kind = if class.is_prefix() { PhaseKind::Prefix } else { PhaseKind::Messages };
        self.search(kind).filter(|reader| !reader.operation.unsupported.contains(&class))
    }

    /// The keys that the file leaves out, so that a phase, check or figure is not run.
    pub(crate) fn not_supported(&self) -> Vec<String> {
        let TargetFile { operations, checks, search_index, .. } = &self.file;
        let titles = operations.search_titles.as_ref();
        let declared = [
            ("operations.search.schema", operations.search.schema.is_some()),
            ("operations.next_page", operations.next_page.is_some()),
            ("operations.search_titles", titles.is_some()),
            ("operations.search_titles.schema", titles.is_none_or(|titles| titles.schema.is_some())),
            ("operations.read_thread", operations.read_thread.is_some()),
            ("operations.list_messages", operations.list_messages.is_some()),
            ("operations.create_message", operations.create_message.is_some()),
            ("operations.create_post", operations.create_post.is_some()),
            ("operations.edit_message", operations.edit_message.is_some()),
            ("operations.delete_message", operations.delete_message.is_some()),
            ("operations.revoke", !operations.revoke.is_empty()),
            ("checks.wrong_threads", checks.wrong_threads.is_some()),
            ("checks.message_language", checks.message_language.is_some()),
            ("checks.post_language", checks.post_language.is_some()),
            ("search_index", search_index.is_some()),
            ("search_index.find_phrase", search_index.as_ref().is_none_or(|index| index.find_phrase.is_some())),
        ];
        let searches = [Some(&operations.search), titles].into_iter().flatten();
        let classes = searches.flat_map(|search| &search.unsupported).map(|class| format!("class {class}"));
        declared.into_iter().filter(|(_, declared)| !declared).map(|(key, _)| key.into()).chain(classes).collect()
    }
}
