//! Removes what `load` kept, and the leftovers of killed runs. Corpora and runs stay.

use std::path::Path;

use anyhow::Result;
use searchbench_shared::refuse;

use crate::kept::Shelf;
use crate::postgres::{Database, ownership};
use crate::progress::note;
use crate::secrets::Secrets;
use crate::storage::{self, Storage};
use crate::tls::Trust;

/// Removes the kept loads below `artifacts`, and the rows that searchbench has put into the database at `database_url`.
pub async fn clean(artifacts: &Path, database_url: Option<&str>, trust: &Trust) -> Result<()> {
    if let Some(url) = database_url {
        let database = Database::open(url, &Secrets::default(), trust).await?;
        if let Some(obstacle) = database.unless_silent(ownership::release(&mut database.connect().await?)).await? {
            refuse!("{obstacle}, so all rows stay");
        }
    }
    for folder in Shelf::all(artifacts).into_iter().filter(|path| path.is_dir()) {
        let shelf = Shelf::hold(folder.clone(), true)?;
        if shelf.file().exists() && shelf.read().is_err() {
            note(&format!("left {} alone: it is not a load that this searchbench can read", folder.display()));
            continue;
        }
        let earlier = shelf.replace(None)?;
        note(&format!("removed {}", folder.display()));
        if matches!(earlier, Some(Storage::Url(url)) if Some(url.as_str()) != database_url) {
            note("its rows stay in your database; `searchbench clean --database-url URL` takes them out");
        }
    }
    storage::sweep(&[]);
    searchbench_gen::sweep(artifacts);
    Ok(())
}
