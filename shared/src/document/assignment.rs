//! One `key=value` of the command line.

use std::str::FromStr;

use serde_json::Value;

/// A value for a dotted key. The value is TOML, or else plain text.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub(super) path: Vec<String>,
    pub(super) value: Value,
    /// How errors refer to it. It leaves the value out, which may be a secret.
    pub(super) flag: String,
}

impl Assignment {
    /// What a flag such as `--seed` sets.
    pub fn from_flag(flag: &str, key: &str, value: impl Into<Value>) -> Self {
        let path = key.split('.').map(Into::into).collect();
        Self { path, value: value.into(), flag: flag.into() }
    }

    /// This assignment without its first name, if that is `table`.
    pub fn within(&self, table: &str) -> Option<Self> {
        let (first, rest) = self.path.split_first()?;
        (first == table && !rest.is_empty()).then(|| Self { path: rest.into(), ..self.clone() })
    }
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "write it as key=value, such as replay.rate=6".to_owned();
        let (key, value) = text.split_once('=').ok_or_else(malformed)?;
        let nested: Value = toml::from_str(&format!("{key} = 0")).map_err(|_| malformed())?;
        let (mut path, mut level) = (Vec::new(), &nested);
        while let Some((name, inner)) = level.as_object().and_then(|table| table.iter().next()) {
            path.push(name.clone());
            level = inner;
        }
        if path.is_empty() {
            return Err(malformed());
        }
        let value = match toml::from_str::<Value>(&format!("value = {value}")) {
            Ok(mut table) => table["value"].take(),
            Err(_) => value.trim().into(),
        };
        Ok(Self { path, value, flag: "--set".into() })
    }
}
