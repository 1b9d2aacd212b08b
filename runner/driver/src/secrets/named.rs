//! Finds credentials by their names, where nothing declares them: in a target file, a request or an answer.

use std::ops::Range;

use serde_json::Value;

use super::placeholder::{MASK, UNMISTAKABLE_BYTES};

/// A name that ends in one of these is that of a credential.
const SURE: [&str; 20] = [
    "accesskey",
    "adminkey",
    "apikey",
    "auth",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "jwt",
    "masterkey",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "pwd",
    "secret",
    "secretkey",
    "sessionid",
    "signature",
    "token",
];
/// The same for a name whose last word is one of these. Other words end in them too, as `bypass` does.
const SURE_ALONE: [&str; 2] = ["pass", "pw"];
/// A name that holds one of these may be that of a credential, or be one like `primaryKey` or `tokenizer`.
const LIKELY: [&str; 7] = ["token", "secret", "password", "key", "session", "jwt", "credential"];
/// The values under these keys of a target file say where a secret comes from.
const SOURCES: [&str; 4] = ["secrets", "capture", "capture_headers", "capture_cookies"];
/// The functions of templates that take a secret, each with the place of that argument.
const SIGNERS: [(&str, usize); 3] = [("hmac(", 0), ("jwt(", 0), ("basic_auth(", 1)];

fn is_sure(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['-', '_'], "");
    let last_word = name.rsplit(['-', '_']).next().unwrap_or_default().to_lowercase();
    SURE.iter().any(|word| letters.ends_with(word)) || SURE_ALONE.contains(&last_word.as_str())
}

/// Whether a name speaks of a credential.
pub(super) fn is_likely(name: &str) -> bool {
    is_sure(name) || LIKELY.iter().any(|word| name.to_lowercase().contains(word))
}

/// Under a name that leaves doubt, a value like `created_at` is taken for the name of a field.
fn is_credential(name: &str, value: &str) -> bool {
    let is_lower_case = value.chars().all(|letter| letter.is_ascii_lowercase() || "_.".contains(letter));
    let is_field = is_lower_case && value.split(['_', '.']).all(|word| word.len() < UNMISTAKABLE_BYTES);
    is_sure(name) || (is_likely(name) && !is_field)
}

/// The credentials that a target file spells out.
pub(super) fn in_target(file: &Value) -> Vec<&str> {
    below("", file)
}

fn below<'a>(name: &str, value: &'a Value) -> Vec<&'a str> {
    match value {
        Value::String(text) => in_template(name, text),
        Value::Object(members) => {
            let members = members.iter().filter(|(name, _)| !SOURCES.contains(&name.as_str()));
            members.flat_map(|(name, value)| below(name, value)).collect()
        }
        Value::Array(items) => {
            // In a command, an option names the word after it.
            let options = items.iter().map(|item| item.as_str().filter(|word| word.starts_with("--")));
            let names = [None].into_iter().chain(options).map(|option| option.filter(|word| !word.contains('=')));
            items.iter().zip(names).flat_map(|(item, option)| below(option.unwrap_or(name), item)).collect()
        }
        _ => vec![],
    }
}

fn in_template<'a>(name: &str, template: &'a str) -> Vec<&'a str> {
    let whole = (is_credential(name, template) || template.starts_with("Bearer "))
        .then(|| parts(name, template))
        .into_iter()
        .flatten();
    let found = whole.chain(in_text(template));
    found.flat_map(literal_pieces).chain(signing_keys(template)).collect()
}

/// A value as it is, or what stands between its expressions, unless that reads like a mere prefix such as `user-`.
fn literal_pieces(value: &str) -> Vec<&str> {
    if !value.contains(['{', '}']) {
        return vec![value];
    }
    let mut pieces = value.split('{');
    let first = pieces.next().filter(|first| !first.contains('}'));
    let after_expressions = pieces.filter_map(|piece| Some(piece.rsplit_once('}')?.1));
    let is_secret = |piece: &&str| piece.len() >= UNMISTAKABLE_BYTES || piece.contains(char::is_numeric);
    first.into_iter().chain(after_expressions).map(str::trim).filter(is_secret).collect()
}

fn signing_keys(template: &str) -> impl Iterator<Item = &str> {
    SIGNERS.into_iter().flat_map(move |(call, place)| {
        template.split(call).skip(1).filter_map(move |arguments| {
            let argument = arguments.splitn(place + 1, ',').nth(place)?.trim_start();
            let quote = argument.chars().next().filter(|first| ['"', '\''].contains(first))?;
            argument.split(quote).nth(1)
        })
    })
}

/// The secret parts of a credential: each value of a list of cookies, or what follows a scheme such as `Bearer`.
fn parts<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let name = name.to_lowercase();
    if name.ends_with("cookie") {
        return value
            .split(';')
            .map(|cookie| cookie.split_once('=').map_or(cookie, |(_, value)| value).trim())
            .collect();
    }
    match value.split_once(' ') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("bearer") => vec![rest.trim()],
        Some((scheme, rest)) if name.ends_with("authorization") && scheme.chars().all(char::is_alphabetic) => {
            vec![rest.trim()]
        }
        _ => vec![value],
    }
}

/// The credentials in a text that has `name=value`, `name: value`, JSON, or a URL with a password.
pub(super) fn in_text(text: &str) -> impl Iterator<Item = &str> {
    let named =
        pairs(text).map(|(name, value)| (name, &text[value])).filter(|(name, value)| is_credential(name, value));
    let of_urls = text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(['/', '?', ' ', '"', '\n']).next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    });
    named.flat_map(|(name, value)| parts(name, value)).chain(of_urls)
}

/// `text` without the values that are surely credentials, however short. A value that is masked in part stays so.
pub(super) fn blanked(text: &str) -> String {
    let mut blanked = String::new();
    let mut done = 0;
    for (name, value) in pairs(text) {
        if is_sure(name) && value.start >= done && !value.is_empty() && !text[value.clone()].ends_with(MASK) {
            blanked.extend([&text[done..value.start], MASK]);
            done = value.end;
        }
    }
    blanked + &text[done..]
}

/// Each likely name that stands before `=` or `:`, and where its value is.
fn pairs(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    text.match_indices(['=', ':']).filter_map(|(at, _)| {
        let before = text[..at].trim_end_matches([' ', '"', '\'']);
        let start = before.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        let name = Some(&before[start.len()..]).filter(|name| is_likely(name))?;
        let rest = text[at + 1..].trim_start_matches(' ');
        let value = value_at_start(rest, start.ends_with('\n') && text[at..].starts_with(':'), name)?;
        let offset = text.len() - rest.len();
        Some((name, offset + value.start..offset + value.end))
    })
}

/// Where the value is that `rest` starts with, unless that is a list, a table or a template's expression.
fn value_at_start(rest: &str, is_header: bool, name: &str) -> Option<Range<usize>> {
    let has_spaces = is_header || ["authorization", "cookie"].contains(&name.to_lowercase().as_str());
    let end = match rest.chars().next()? {
        '{' | '[' => return None,
        quote @ ('"' | '\'') => {
            let mut quotes = rest.match_indices(quote).skip(1).map(|(at, _)| at);
            return Some(1..quotes.find(|at| !rest[..*at].ends_with('\\'))?);
        }
        _ if has_spaces => rest.find(['\n', '"', '\'']),
        _ => rest.find(|letter: char| letter.is_whitespace() || "&;,\"'}".contains(letter)),
    };
    Some(0..end.unwrap_or(rest.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_target_gives_up_its_literal_credentials_and_nothing_else() {
        let file = json!({
            "secrets": { "token": "NAME_OF_A_VARIABLE" },
            "headers": { "Authorization": "Token one", "Cookie": "a=two; b={{ user.token }}", "X-Key": "thr33" },
            "get": "/find?access_token=four&key={{ setup.key }}&sort_key=created_at",
            "json": { "primaryKey": "message_id", "tokenizer": "standard", "password": "five", "token": "t-{{ n }}" },
            "command": ["app", "--password", "six", "--api-key=seven", "redis://app:eight@example.com"],
            "set": { "a": "{{ jwt('nine', {}) }}", "b": "{{ basic_auth('owner', 'ten') }} {{ hmac(key, 'text') }}" },
            "capture": { "token": "$.token" },
        });
        let mut found = in_target(&file);
        found.sort_unstable();
        assert_eq!(found, ["eight", "five", "four", "nine", "one", "seven", "six", "ten", "thr33", "two"]);
    }

    #[test]
    fn a_short_credential_is_blanked_where_it_is_named() {
        let request =
            "POST /a?token=ab&q=1\nauthorization: Basic c\nx-auth: Bearer [secret]\n{\"password\":\"d\\\"\",\"key\":1}";
        let expected = "POST /a?token=[secret]&q=1\nauthorization: [secret]\nx-auth: Bearer [secret]\n\
                        {\"password\":\"[secret]\",\"key\":1}";
        assert_eq!(blanked(request), expected);
    }
}
