//! Text from the names and paths in an object file, which can be any bytes and of any length.

use std::borrow::Cow;

use crate::profile::limits;

/// Leaves room, within what a profile can hold, for a suffix such as `@plt`.
pub const MAX_BYTES: usize = limits::NAME.most as usize - 1024;

/// As much of `bytes` as a profile can hold.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_BYTES)]);
    if text.len() <= MAX_BYTES { text } else { text[..text.floor_char_boundary(MAX_BYTES)].to_owned().into() }
}
