//! The ways in which a server may spell an id or a word, brought to one form.

use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::{GzDecoder, ZlibDecoder};
use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

/// Text shrinks less than this, and more would let a server make work of a short answer.
const MAX_INFLATION: u64 = 20;
/// Fewer cannot spell the shortest mark.
const MIN_HEX_DIGITS: usize = 20;

static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?-u)<[^<>]*>").expect("it is valid"));
/// Anything shorter cannot hold a canary.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9+/_-]{16,}").expect("it is valid"));

/// The letters and digits of `text` alone, in lower case.
pub(super) fn squeezed(text: &[u8]) -> Vec<u8> {
    text.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
}

/// `text` as a browser would show it.
pub(crate) fn without_markup(text: &str) -> String {
    let unescaped = html_escape::decode_html_entities(text);
    String::from_utf8_lossy(&TAG.replace_all(unescaped.as_bytes(), b"")).into_owned()
}

/// All that `text` may stand for, each [`squeezed`].
pub(super) fn readings(text: &str) -> Vec<Vec<u8>> {
    let mut readings = vec![squeezed(text.as_bytes())];
    let from_url = percent_decode_str(text).decode_utf8_lossy();
    let unescaped = html_escape::decode_html_entities(&from_url);
    if unescaped != text {
        readings.push(squeezed(unescaped.as_bytes()));
    }
    // A tag may cut a word in two, or hold an id itself.
    if unescaped.contains('<') {
        readings.push(squeezed(without_markup(&unescaped).as_bytes()));
    }
    for bytes in ENCODED.find_iter(unescaped.as_bytes()).flat_map(|run| decoded(run.as_bytes())) {
        readings.extend(inflated(&bytes).map(|text| squeezed(&text)));
        readings.push(squeezed(&bytes));
        readings.push(hex::encode(bytes).into());
    }
    readings
}

/// The start of what `bytes` hold, if they begin as gzip or zlib does.
fn inflated(bytes: &[u8]) -> Option<Vec<u8>> {
    let decoder: Box<dyn Read> = match bytes {
        [0x1f, 0x8b, ..] => Box::new(GzDecoder::new(bytes)),
        [0x78, ..] => Box::new(ZlibDecoder::new(bytes)),
        _ => return None,
    };
    let mut text = Vec::new();
    // What comes before an error was there all the same.
    decoder.take(MAX_INFLATION * bytes.len() as u64).read_to_end(&mut text).ok();
    Some(text)
}

/// What a run of the signs of base64 may stand for.
fn decoded(run: &[u8]) -> Vec<Vec<u8>> {
    let is_hexadecimal = run.iter().all(|sign| sign.is_ascii_hexdigit() || *sign == b'-');
    from_hexadecimal(run).chain((!is_hexadecimal).then(|| from_base64(run)).into_iter().flatten()).collect()
}

/// What the long stretches of hexadecimal digits in a run decode to. The first digit may be the end of a prefix.
fn from_hexadecimal(run: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let stretches = run.split(|sign| !sign.is_ascii_hexdigit()).filter(|digits| digits.len() >= MIN_HEX_DIGITS);
    let starts = stretches.flat_map(|digits| [digits, &digits[1..]]);
    starts.filter_map(|digits| hex::decode(&digits[..digits.len() / 2 * 2]).ok())
}

/// What a run of either alphabet decodes to. Its first signs may be a prefix, so each start in a group of four is tried.
fn from_base64(run: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let to_standard = |sign: &u8| match sign {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    };
    (0..4).filter_map(move |start| {
        let mut signs = Vec::from_iter(run[start..].iter().map(to_standard));
        signs.resize(signs.len().next_multiple_of(4), b'A');
        STANDARD.decode(signs).ok()
    })
}
