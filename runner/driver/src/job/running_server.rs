//! What a server at `--url` must meet before anything is sent to it.

use anyhow::Result;
use searchbench_shared::{BadInput, refuse};

use crate::kept::Kept;
use crate::seed;
use crate::target_file::TargetFile;

/// The URL without a closing slash. It goes into the results, so it may hold no secret.
pub(super) fn server_url(text: &str) -> Result<String, BadInput> {
    let is_plain = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().or(url.fragment()).is_none()
    };
    match text.parse() {
        Ok(url) if is_plain(&url) => Ok(url.as_str().trim_end_matches('/').into()),
        _ => refuse!("--url must be HTTP or HTTPS without credentials or a query, such as http://127.0.0.1:8080"),
    }
}

/// Refuses a running server where nothing would tell it from one in real use.
pub(super) fn require_safe(url: &str, target: &TargetFile, has_database: bool, kept: Option<&Kept>) -> Result<()> {
    let Some(kept) = kept else {
        // An empty database speaks for the server only if the corpus goes there, or the first entity shows up there.
        let is_tied = has_database && (target.load.http.is_none() || seed::makes_an_entity(target));
        if !is_tied && target.empty.is_none() {
            refuse!(
                "nothing can show that the server at --url is empty; give the target an [empty] step, or pass \
                 --allow-writes to fill it with users and messages all the same"
            );
        }
        return Ok(());
    };
    let reads_back = has_database && target.operations.read_thread.is_some();
    if let Some(filled) = kept.url.as_ref().filter(|filled| *filled != url && !reads_back) {
        refuse!("`load` filled the server at {filled}; name that one, or pass --allow-writes if it has moved");
    }
    Ok(())
}
