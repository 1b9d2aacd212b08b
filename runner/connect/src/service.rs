//! Service files: named sets of parameters.

use std::path::{Path, PathBuf};

use crate::files;
use crate::refusal::Refusal;
use crate::syntax::Pairs;

/// Where Debian's libpq looks without `PGSYSCONFDIR`.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// The parameters of a service: from the user's file, or else from the system's.
pub(crate) fn find(name: &str) -> Result<Pairs, Refusal> {
    let users = std::env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| files::in_home(".pg_service.conf"));
    let systems =
        PathBuf::from(std::env::var_os("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into())).join("pg_service.conf");
    for file in users.into_iter().chain(systems.exists().then_some(systems)) {
        if let Some(pairs) = section(&file, name)? {
            return Ok(pairs);
        }
    }
    refuse!("the service `{name}` is not defined in PGSERVICEFILE, ~/.pg_service.conf or PGSYSCONFDIR")
}

fn section(file: &Path, name: &str) -> Result<Option<Pairs>, Refusal> {
    let text = files::text("services", file)?;
    let heading = format!("[{name}]");
    let lines = (1..).zip(text.lines().map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    if !lines.any(|(_, line)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let pair = |(number, line): (u32, &str)| match line.split_once('=') {
        _ if line.starts_with("ldap") => {
            refuse!("line {number} of {} asks LDAP, and searchbench cannot", file.display())
        }
        Some(("service", _)) => refuse!("line {number} of {} names a service inside a service", file.display()),
        Some((name, value)) => Ok((name.into(), value.into())),
        None => refuse!("line {number} of {} is not `name=value`", file.display()),
    };
    lines.take_while(|(_, line)| !line.starts_with('[')).map(pair).collect::<Result<_, _>>().map(Some)
}
