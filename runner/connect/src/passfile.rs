//! The password file, with lines of `host:port:database:user:password`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files;
use crate::parameters::Parameters;
use crate::refusal::Refusal;

/// The text of a password file.
#[derive(Default)]
pub(crate) struct Passfile(String);

impl Passfile {
    /// The file that the parameters name, or the user's. It is empty if they have a password themselves.
    pub(crate) fn open(parameters: &Parameters) -> Result<Self, Refusal> {
        let path = parameters.get("passfile").map(PathBuf::from).or_else(|| files::in_home(".pgpass"));
        path.filter(|_| parameters.get("password").is_none())
            .map_or_else(|| Ok(Self::default()), |path| Self::read(&path))
    }

    fn read(path: &Path) -> Result<Self, Refusal> {
        let bytes = files::read("passwords", path)?;
        if path.metadata().is_ok_and(|metadata| metadata.mode() & 0o077 != 0) {
            refuse!("the password file {} is open to other users, so it is not used; `chmod 600` it", path.display());
        }
        Ok(Self(String::from_utf8_lossy(&bytes).into()))
    }

    /// The password of the first line that matches host, port, database and user.
    pub(crate) fn password(&self, wanted: [&str; 4]) -> Option<String> {
        let of_line = |mut line: &str| {
            for wanted in wanted {
                let (text, rest) = field(line);
                if text != wanted && !line.starts_with("*:") {
                    return None;
                }
                line = rest?;
            }
            Some(field(line).0)
        };
        let lines = self.0.lines().map(|line| line.trim_end_matches('\r'));
        lines.filter(|line| !line.starts_with('#')).find_map(of_line).filter(|password| !password.is_empty())
    }
}

/// The first field without its backslashes, and what follows its colon.
fn field(line: &str) -> (String, Option<&str>) {
    let mut text = String::new();
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            ':' => return (text, Some(letters.as_str())),
            '\\' => text.push(letters.next().unwrap_or('\\')),
            _ => text.push(letter),
        }
    }
    (text, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_whole_line_that_matches_gives_the_password() {
        let lines =
            ["#*:*:*:*:comment", "*:*:*:*", r"\*:*:*:*:star", r"\:\:1:5432:*:ann:a\:b\\:rest", "*:*:chat:*:any"];
        let file = Passfile(lines.join("\r\n") + "\r");
        assert_eq!(file.password(["::1", "5432", "chat", "ann"]).as_deref(), Some(r"a:b\"));
        assert_eq!(file.password(["::1", "5433", "chat", "ann"]).as_deref(), Some("any"));
        assert_eq!(file.password(["::1", "5433", "mail", "ann"]), None);
    }
}
