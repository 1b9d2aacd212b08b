//! The body of an answer, from its bytes on the wire to UTF-8.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};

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

/// A body as it arrived. Decoding waits for [`Body::decode`], so that it counts in no latency.
pub(crate) struct Body {
    /// Absent if there were more than `max_bytes`.
    bytes: Option<Vec<u8>>,
    content_encoding: String,
    content_type: String,
    max_bytes: usize,
}

/// A body that is decoded already.
impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            max_bytes: bytes.len(),
            bytes: Some(bytes),
            content_encoding: String::new(),
            content_type: String::new(),
        }
    }
}

impl Body {
    /// Reads a body to its last byte, or until it has more than `max_bytes`.
    pub(crate) async fn receive(mut response: reqwest::Response, max_bytes: usize) -> reqwest::Result<Self> {
        let mut bytes = Vec::new();
        let mut is_whole = true;
        while is_whole && let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            is_whole = bytes.len() <= max_bytes;
        }
        Ok(Self {
            bytes: is_whole.then_some(bytes),
            content_encoding: joined(response.headers(), CONTENT_ENCODING.as_str()),
            content_type: joined(response.headers(), CONTENT_TYPE.as_str()),
            max_bytes,
        })
    }

    /// The memory that it holds.
    pub(crate) fn weight(&self) -> usize {
        self.bytes.as_ref().map_or(0, Vec::capacity) + self.content_encoding.len() + self.content_type.len()
    }

    /// Undoes the compression and the charset.
    pub(crate) fn decode(self) -> Result<Vec<u8>, Unreadable> {
        let mut bytes = self.bytes.ok_or(Unreadable::TooLong)?;
        for coding in self.content_encoding.rsplit(',').take(MAX_CODINGS) {
            bytes = decompress(bytes, &coding.trim().to_ascii_lowercase(), self.max_bytes)?;
        }
        Ok(to_utf8(bytes, &self.content_type))
    }
}

/// All values of a header as one list.
fn joined(headers: &HeaderMap, name: &str) -> String {
    Vec::from_iter(headers.get_all(name).iter().filter_map(|value| value.to_str().ok())).join(",")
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
