//! The body of an answer, from its bytes on the wire to UTF-8.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::read::{MultiGzDecoder, ZlibDecoder};

/// The most content codings that are undone, one after the other.
const MAX_CODINGS: usize = 4;
const BROTLI_BUFFER_BYTES: usize = 4096;

/// Why a body cannot be read. It completes "the body".
#[derive(Debug, strum::Display)]
pub(crate) enum Unreadable {
    #[strum(to_string = "is longer than replay.max_body_kib")]
    TooLong,
    #[strum(to_string = "is not valid {coding}: {error}")]
    Corrupt { coding: String, error: io::Error },
}

impl std::error::Error for Unreadable {}

/// Undoes the compression and the charset of a body, which may grow to `max_bytes` by that.
pub(super) fn decode(
    mut bytes: Vec<u8>,
    content_encoding: &str,
    content_type: &str,
    max_bytes: usize,
) -> Result<Vec<u8>, Unreadable> {
    for coding in content_encoding.rsplit(',').take(MAX_CODINGS) {
        bytes = decompress(bytes, &coding.trim().to_ascii_lowercase(), max_bytes)?;
    }
    Ok(to_utf8(bytes, content_type))
}

fn decompress(bytes: Vec<u8>, coding: &str, max_bytes: usize) -> Result<Vec<u8>, Unreadable> {
    let corrupt = |error| Unreadable::Corrupt { coding: coding.into(), error };
    let packed = bytes.as_slice();
    let decoder: Box<dyn Read> = match coding {
        // A front end may name a coding for an answer without a body.
        _ if packed.is_empty() => return Ok(bytes),
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(packed)),
        "deflate" => Box::new(ZlibDecoder::new(packed)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(packed, BROTLI_BUFFER_BYTES)),
        "zstd" => Box::new(zstd::Decoder::with_buffer(packed).map_err(corrupt)?),
        _ => return Ok(bytes),
    };
    let mut unpacked = Vec::new();
    decoder.take(max_bytes as u64 + 1).read_to_end(&mut unpacked).map_err(corrupt)?;
    if unpacked.len() > max_bytes { Err(Unreadable::TooLong) } else { Ok(unpacked) }
}

/// The text without a byte order mark. JSON is UTF-8, so a charset counts only for a body that is not.
fn to_utf8(bytes: Vec<u8>, content_type: &str) -> Vec<u8> {
    let is_utf8 = str::from_utf8(&bytes).is_ok();
    if is_utf8 && Encoding::for_bom(&bytes).is_none() {
        return bytes;
    }
    let media_type = content_type.parse::<mime::Mime>().ok();
    let declared =
        media_type.and_then(|media| Encoding::for_label(media.get_param(mime::CHARSET)?.as_str().as_bytes()));
    match declared.unwrap_or(UTF_8).decode(&bytes) {
        (text, _, false) => text.into_owned().into_bytes(),
        // Broken text stays broken, so that it does not pass for JSON.
        (_, _, true) => bytes,
    }
}
