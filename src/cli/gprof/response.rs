//! `@FILE`, which stands for the words in that file.

use std::ffi::OsString;
use std::path::Path;

use crate::error::{Error, Result};
use crate::sys::host;

/// Files can name other files, and so themselves.
const MAX_FILES: usize = 2000;
/// Of all the files together: eight times what Linux allows a command line.
pub const MAX_BYTES: u64 = 16 << 20;

/// `read` gives `None` for a file that does not exist, in which case the word stays as it is.
pub fn expand(words: &[OsString], read: impl Fn(&Path) -> Result<Option<Vec<u8>>>) -> Result<Vec<OsString>> {
    let (mut expanded, mut files, mut bytes) = (Vec::new(), 0, 0);
    let mut pending: Vec<_> = words.iter().rev().cloned().collect();
    while let Some(word) = pending.pop() {
        let path = word.as_encoded_bytes().strip_prefix(b"@").map(host::path);
        let path = path.as_deref();
        let Some((path, text)) = path.zip(path.map(&read).transpose()?.flatten()) else {
            expanded.push(word);
            continue;
        };
        (files, bytes) = (files + 1, bytes + text.len() as u64);
        if files > MAX_FILES || bytes > MAX_BYTES {
            return Err(Error::in_file(path, "too many @FILEs or words; check that no file names itself"));
        }
        pending.extend(split(&text).into_iter().rev());
    }
    Ok(expanded)
}

/// Blanks and line ends part the words. Quotes group, and a backslash takes the next byte as it is.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (byte, quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (b'\'' | b'"', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(|word| host::path(&word).into_owned().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_by_a_shell() {
        let text = "\u{feff}-b\r\n\r\n  'my prog' \"it's\"\tgmon\\ é.out ''\r\n";
        assert_eq!(split(text.as_bytes()), ["-b", "my prog", "it's", "gmon é.out", ""]);
    }

    #[test]
    fn a_file_that_names_itself_is_refused() {
        let error = expand(&["@loop".into()], |_| Ok(Some(b"-b @loop".to_vec()))).unwrap_err();
        assert!(error.to_string().starts_with("loop: too many"), "{error}");
    }

    #[test]
    fn a_large_file_is_not_read_thousands_of_times() {
        let reads = std::cell::Cell::new(0);
        let read = |_: &Path| {
            reads.set(reads.get() + 1);
            Ok(Some([&vec![b' '; 9 << 20][..], b"@loop"].concat()))
        };
        assert!(expand(&["@loop".into()], read).is_err());
        assert_eq!(reads.get(), 2);
    }
}
