//! The `.arcprof` file: a fixed header, then a gzipped protobuf message. See docs/file-format.md.

mod column;
mod notes;
mod placement;
mod read;
mod reading_cost;
mod schema;
mod timeline;
mod write;

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use prost::Message;

use crate::profile::{Invalid, Profile};

pub const DEFAULT_PROFILE: &str = "profile.arcprof";
pub const MAGIC: &[u8; 8] = b"ARCPROF\0";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 28;
/// The most that a file may hold, both as stored and once decompressed.
pub const MAX_BYTES: u64 = 1 << 30;

/// Why bytes are not a profile. The caller adds the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("not an .arcprof file; make one with `arcprof record -- COMMAND`")]
    WrongKind,
    #[error(
        "written by a newer arcprof, in format {0}, and this one reads up to format {VERSION}; upgrade arcprof"
    )]
    Newer(u32),
    #[error(
        "cut off after {0} bytes; check for a full disk or an unfinished copy, then copy or record it again"
    )]
    CutOff(usize),
    #[error("holds {0} bytes, over the limit of 1 GiB; record or merge fewer runs into one file")]
    TooLarge(u64),
    #[error(
        "would take time or memory out of all proportion to its size, so it is damaged; copy or record it again"
    )]
    TooDense,
    #[error("damaged ({0}); copy or record it again")]
    Damaged(String),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

fn damaged(cause: impl ToString) -> DecodeError {
    DecodeError::Damaged(cause.to_string())
}

/// `profile` must be valid.
pub fn encode(profile: &Profile) -> Vec<u8> {
    let message = write::profile(profile);
    let body = message.encode_to_vec();
    // Tighter levels save a fifth of the size, but `record` makes the user wait for them.
    let mut gzip = GzEncoder::new(Vec::new(), Compression::new(2));
    let mut stored =
        gzip.write_all(&body).and_then(|()| gzip.finish()).expect("writing to memory cannot fail");
    // A sum of very many equal runs can compress so well that no reader would trust it.
    let cost = (reading_cost::of_body(body.len() as u64) + reading_cost::of_rows(&message))
        .saturating_add(reading_cost::of_references(profile, reading_cost::allowed(MAX_BYTES)));
    let least = reading_cost::least_stored_bytes(cost).min(MAX_BYTES + 1);
    stored.resize(stored.len().max(least as usize), 0);
    let sizes = [stored.len() as u64, body.len() as u64].map(u64::to_le_bytes);
    [&MAGIC[..], &VERSION.to_le_bytes(), &sizes[0], &sizes[1], &stored].concat()
}

/// The profile that a file holds, valid as [`Profile::validate`] defines it.
pub fn decode(file: &[u8]) -> Result<Profile, DecodeError> {
    let (stored, body_bytes) = split(file)?;
    let room = spend(reading_cost::allowed(stored.len() as u64), reading_cost::of_body(body_bytes))?;
    let mut body = Vec::new();
    // Asking for a byte too many makes the decoder reach the checksum, or shows the size to be false.
    GzDecoder::new(stored).take(body_bytes + 1).read_to_end(&mut body).map_err(damaged)?;
    if body.len() as u64 != body_bytes {
        return Err(damaged("its contents are not of the size that its header states"));
    }
    decode_within(body, room)
}

/// Checks a file's header alone: its kind, version, length and limits.
pub fn check_header(file: &[u8]) -> Result<(), DecodeError> {
    split(file).map(drop)
}

/// The protobuf message, before compression.
#[cfg(any(test, fuzzing))]
pub fn encode_body(profile: &Profile) -> Vec<u8> {
    write::profile(profile).encode_to_vec()
}

#[cfg(any(test, fuzzing))]
pub fn decode_body(body: Vec<u8>) -> Result<Profile, DecodeError> {
    decode_within(body, reading_cost::allowed(MAX_BYTES))
}

/// `room` is the cost that the rows may have.
fn decode_within(body: Vec<u8>, room: u64) -> Result<Profile, DecodeError> {
    let message = schema::Profile::decode(prost::bytes::Bytes::from(body)).map_err(damaged)?;
    let room = spend(room, reading_cost::of_rows(&message))?;
    let profile = read::profile(message)?;
    profile.validate()?;
    spend(room, reading_cost::of_references(&profile, room))?;
    Ok(profile)
}

fn spend(room: u64, cost: u64) -> Result<u64, DecodeError> {
    room.checked_sub(cost).ok_or(DecodeError::TooDense)
}

/// The compressed part of a file, and the size that it claims to have once decompressed.
fn split(file: &[u8]) -> Result<(&[u8], u64), DecodeError> {
    if !file.starts_with(MAGIC) && !MAGIC.starts_with(file) {
        return Err(DecodeError::WrongKind);
    }
    match u32::from_le_bytes(field(file, 8)?) {
        0 => return Err(damaged("its format number is 0")),
        VERSION => {}
        newer => return Err(DecodeError::Newer(newer)),
    }
    let stored_bytes = u64::from_le_bytes(field(file, 12)?);
    let body_bytes = u64::from_le_bytes(field(file, 20)?);
    let stored = &file[HEADER_BYTES..];
    let largest = stored_bytes.max(body_bytes);
    if largest > MAX_BYTES {
        return Err(DecodeError::TooLarge(largest));
    }
    match (stored.len() as u64).checked_sub(stored_bytes) {
        None => Err(DecodeError::CutOff(file.len())),
        Some(0) => Ok((stored, body_bytes)),
        Some(extra) => Err(damaged(format_args!(
            "{extra} bytes follow its end; profiles are joined with `arcprof merge`, not with `cat`"
        ))),
    }
}

fn field<const N: usize>(file: &[u8], offset: usize) -> Result<[u8; N], DecodeError> {
    file.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(DecodeError::CutOff(file.len()))
}

#[cfg(test)]
mod tests;
