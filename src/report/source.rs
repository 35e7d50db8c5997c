//! The text of a source file, for the reports that show it.

use std::borrow::Cow;

use crate::profile::SourceFile;

/// Later lines are treated as absent. SQLite's amalgamation has a quarter of a million.
const MAX_LINES: usize = 10_000_000;
/// A generated file can have all its functions on one line, which is then shown for each.
const MAX_LINE_BYTES: usize = 2000;
/// How far a function's end is looked for, past its last known line.
const REACH: u32 = 300;

/// Looks for one of a profile's files.
pub type Reader<'a> = &'a dyn Fn(&SourceFile) -> Found;

pub enum Found {
    /// A file with the checksum that the profile has for it.
    Recorded(Source),
    /// A file that has only the right name.
    Different(Source),
    Missing,
    /// So much source has been read that this file was not looked for.
    Skipped,
}

/// The lines that end with LF, CRLF or CR, as compilers count them, without a byte-order mark.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    std::iter::from_fn(move || {
        let length = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (line, after) = rest.split_at(length.or((!rest.is_empty()).then_some(rest.len()))?);
        rest = after.strip_prefix(b"\r\n").or(after.get(1..)).unwrap_or_default();
        Some(line)
    })
}

#[derive(Default)]
pub struct Source {
    /// The lines, end to end.
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Source {
    pub fn new(file: &[u8]) -> Self {
        let mut source = Self::default();
        for line in lines(file).take(MAX_LINES) {
            source.text.extend_from_slice(&line[..line.len().min(MAX_LINE_BYTES)]);
            if line.len() > MAX_LINE_BYTES {
                source.text.extend("…".bytes());
            }
            source.ends.push(source.text.len());
        }
        source
    }

    pub fn line_count(&self) -> u32 {
        self.ends.len() as u32
    }

    /// `number` counts from 1.
    pub fn line(&self, number: u32) -> Option<Cow<'_, str>> {
        let (&end, before) = self.ends.get(..number as usize)?.split_last()?;
        Some(String::from_utf8_lossy(&self.text[before.last().copied().unwrap_or(0)..end]))
    }

    /// Where the function that begins at `start` seems to end, at or after line `from`: debug information
    /// does not say. It is the line that closes all its braces, or else the next `}` or Fortran `end` that
    /// is indented no further than its first line.
    pub fn end_of_function(&self, start: u32, from: u32) -> Option<u32> {
        let opening = self.line(start)?;
        let braces = |brace| {
            let lines = (start..=from).filter_map(|number| self.line(number));
            lines.map(|line| line.matches(brace).count()).sum::<usize>()
        };
        let is_near = from.checked_sub(start)? <= REACH;
        if self.line(from)?.trim_end().ends_with(['}', ';']) && is_near && braces('{') == braces('}') {
            return Some(from);
        }
        let outer = indent(&opening);
        let closes = |line: Cow<str>| {
            let code = line.trim();
            let is_end = code.split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case("end"));
            indent(&line) <= outer && (code.starts_with('}') || code.ends_with('}') || is_end)
        };
        (from..from + REACH).find(|&number| self.line(number).is_some_and(closes))
    }
}

/// In columns. Code that mixes tabs with spaces, as the C++ library does, takes a tab for eight.
fn indent(line: &str) -> usize {
    let blanks = line.bytes().take_while(u8::is_ascii_whitespace);
    blanks.fold(0, |column, blank| if blank == b'\t' { column / 8 * 8 + 8 } else { column + 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_the_same_lines_however_it_was_saved() {
        for text in ["a\n\nb\n", "a\n\nb", "\u{feff}a\r\n\r\nb\r\n", "a\r\rb\r"] {
            let source = Source::new(text.as_bytes());
            let lines = [0, 1, 2, 3, 4, u32::MAX].map(|number| source.line(number));
            assert_eq!(lines, [None, Some("a".into()), Some("".into()), Some("b".into()), None, None]);
        }
    }

    #[test]
    fn an_endless_line_is_cut() {
        let source = Source::new(format!("{}\nnext", "x".repeat(100_000)).as_bytes());
        assert_eq!(source.line(1).unwrap(), "x".repeat(MAX_LINE_BYTES) + "…");
        assert_eq!(source.line(2).unwrap(), "next");
    }

    #[test]
    fn a_function_ends_at_its_own_brace() {
        let end = |text: &str, from| Source::new(text.as_bytes()).end_of_function(1, from);
        assert_eq!(end("f() { g(); }\nh() {\n}", 1), Some(1));
        assert_eq!(end("  size()\n  { return n; }\n  h() {\n  }", 2), Some(2));
        assert_eq!(end("f() {\n  if (a) { g(); }\n  {\n  }\n}\nint x;", 2), Some(5));
        assert_eq!(end("\tf()\n#if A\n\t{\n\t  g();\n      }\n\t}", 4), Some(5));
        assert_eq!(end("  size()\n  { return n; }\n  h() {\n  }", 1), Some(2));
        assert_eq!(end("  ~V() = default;\n  int n;\n};", 1), Some(1));
        assert_eq!(end("subroutine f\n  do\n  end do\n  x = 1\nEND SUBROUTINE\n!", 2), Some(5));
        assert_eq!(end("program p\nending = 1\nend", 2), Some(3));
        assert_eq!(end("f:\n nop\n nop\n nop\n ret", 2), None);
        assert_eq!(end("f() {\n}", u32::MAX), None);
    }
}
