//! The two forms of a connection string: a URL, and `key=value` pairs.

use std::iter::Peekable;
use std::str::Chars;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::refusal::Refusal;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Names and values, in the order in which they were written.
pub(crate) type Pairs = Vec<(String, String)>;

/// The parameters of a connection string in either form.
pub(crate) fn parse(text: &str) -> Result<Pairs, Refusal> {
    match after_scheme(text) {
        Some(rest) => url(rest),
        None if text.split_once('=').is_some_and(|(name, _)| is_name(name.trim())) => pairs(text),
        None => refuse!(
            "--database-url is not a PostgreSQL URL such as postgresql://user:password@db.example.com/name, \
             nor a string such as `host=db.example.com dbname=name`"
        ),
    }
}

/// What follows the scheme, if `text` is a URL.
pub(crate) fn after_scheme(text: &str) -> Option<&str> {
    text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://"))
}

/// A value as it stands in a URL.
pub(crate) fn encode(value: &str) -> String {
    utf8_percent_encode(value, ESCAPED).to_string()
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
}

/// Reads `[user[:password]@][host][:port][,...][/dbname][?name=value&...]`.
fn url(text: &str) -> Result<Pairs, Refusal> {
    let (credentials, rest) = text.split_once('@').filter(|(before, _)| !before.contains('/')).unwrap_or(("", text));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (places, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    // Such a password would be taken for a host or a database, and be shown as one.
    if places.contains('@') || (credentials.is_empty() && dbname.contains('@')) {
        refuse!("--database-url has a misplaced `@`; inside a password or name, write `@` as %40 and `/` as %2F");
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = places.split(',').map(host_and_port).collect::<Result<_, _>>()?;
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", dbname),
    ];
    let parts = parts.into_iter().filter(|(_, value)| !value.is_empty());
    let parts = parts.map(|(name, value)| Ok((name.into(), decode(value)?)));
    parts.chain(query.split('&').filter(|pair| !pair.is_empty()).map(query_pair)).collect()
}

fn host_and_port(place: &str) -> Result<(&str, &str), Refusal> {
    let Some(bracketed) = place.strip_prefix('[') else { return Ok(place.split_once(':').unwrap_or((place, ""))) };
    match bracketed.split_once(']') {
        Some((host, "")) if !host.is_empty() => Ok((host, "")),
        Some((host, rest)) if !host.is_empty() && rest.starts_with(':') => Ok((host, &rest[1..])),
        _ => refuse!("--database-url has a `[` that does not enclose an IPv6 address"),
    }
}

fn query_pair(pair: &str) -> Result<(String, String), Refusal> {
    match pair.split_once('=') {
        // JDBC's spelling, which libpq takes too.
        Some(("ssl", "true")) => Ok(("sslmode".into(), "require".into())),
        Some((name, value)) => Ok((decode(name)?, decode(value)?)),
        None => refuse!("--database-url has a parameter without `=` after its `?`"),
    }
}

fn decode(text: &str) -> Result<String, Refusal> {
    let is_escape = |rest: &str| rest.get(..2).is_some_and(|pair| pair.bytes().all(|digit| digit.is_ascii_hexdigit()));
    if !text.split('%').skip(1).all(is_escape) {
        refuse!("--database-url has a `%` without two hexadecimal digits; write the sign itself as %25");
    }
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if !decoded.contains('\0') => Ok(decoded.into()),
        _ => refuse!("--database-url has a `%` escape that is zero or not UTF-8"),
    }
}

/// Reads `name = value name='a value'`.
fn pairs(text: &str) -> Result<Pairs, Refusal> {
    let mut letters = text.chars().peekable();
    let mut pairs = Pairs::new();
    while skip_spaces(&mut letters).is_some() {
        let name = std::iter::from_fn(|| letters.next_if(|letter| *letter != '=' && !letter.is_ascii_whitespace()));
        let name = name.collect();
        if skip_spaces(&mut letters) != Some('=') {
            refuse!("--database-url has a word without `=`; put a value that has spaces in single quotes");
        }
        letters.next();
        skip_spaces(&mut letters);
        pairs.push((name, value(&mut letters)?));
    }
    Ok(pairs)
}

/// Moves to the next letter that is no space, and shows it.
fn skip_spaces(letters: &mut Peekable<Chars>) -> Option<char> {
    while letters.next_if(char::is_ascii_whitespace).is_some() {}
    letters.peek().copied()
}

fn value(letters: &mut Peekable<Chars>) -> Result<String, Refusal> {
    let is_quoted = letters.next_if_eq(&'\'').is_some();
    let mut value = String::new();
    loop {
        match letters.next() {
            Some('\\') => value.extend(letters.next()),
            Some('\'') if is_quoted => return Ok(value),
            Some(letter) if is_quoted || !letter.is_ascii_whitespace() => value.push(letter),
            None if is_quoted => refuse!("--database-url has a single quote that is not closed"),
            _ => return Ok(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        Vec::from_iter(parse(text).unwrap().iter().map(|(name, value)| format!("{name}={value}"))).join("|")
    }

    #[test]
    fn a_url_leaves_out_its_empty_parts_and_keeps_the_order_of_the_others() {
        assert_eq!(read("postgresql://"), "");
        assert_eq!(read("postgres://:a?b:c@/d%20b"), "password=a?b:c|dbname=d b");
        assert_eq!(read("postgres://[::1]:7,%2Frun,b:8?ssl=true"), "host=::1,/run,b|port=7,,8|sslmode=require");
        assert_eq!(read("postgres://a/?host=b&user=c@d&options=e+f"), "host=a|host=b|user=c@d|options=e+f");
    }

    #[test]
    fn pairs_take_quotes_escapes_and_spaces() {
        assert_eq!(read(r" host = a  password='b \'c\\'user=d\ e dbname="), r"host=a|password=b 'c\|user=d e|dbname=");
    }

    #[test]
    fn a_broken_string_is_refused_without_being_quoted() {
        let urls = ["u:x@hidden@a", "u:x/hidden@a", "u:hidden%@a", "u:hidden%00@a", "[hidden", "a/?hidden"];
        let others = ["", "hidden", "mysql://u:hidden@a?b=c", "password=a hidden", "password='hidden"];
        for text in urls.map(|rest| format!("postgres://{rest}")).into_iter().chain(others.map(String::from)) {
            assert!(!parse(&text).unwrap_err().0.contains("hidden"), "{text}");
        }
    }
}
