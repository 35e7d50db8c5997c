//! Where a report goes: standard output, or the file of `-o`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use super::output;
use super::overwrite::{self, Writing};
use crate::error::Result;
use crate::format::atomic::Pending;

/// The complaint about a file whose name promises something other than the text that it would get.
pub fn unfit_for_text(file: &Path) -> Option<String> {
    const OTHER_KINDS: [&str; 9] = ["csv", "dot", "gif", "jpeg", "jpg", "pdf", "png", "svg", "xml"];
    let extension = file.extension()?.to_str()?.to_lowercase();
    OTHER_KINDS.contains(&extension.as_str()).then(|| {
        format!("this command writes no .{extension} files; end the name in .txt, .json or .html, or give --format")
    })
}

pub enum Destination {
    StandardOutput,
    File(Pending),
}

impl Destination {
    /// Fails at once if `file` cannot be written, or should not be. `-` is standard output.
    pub fn open(file: Option<&Path>, inputs: &[impl AsRef<Path>]) -> Result<Self> {
        match file.filter(|&path| path != "-") {
            Some(file) => overwrite::create(file, Writing::Report, inputs).map(Self::File),
            None => Ok(Self::StandardOutput),
        }
    }

    pub fn is_terminal(&self) -> bool {
        match self {
            Self::StandardOutput => io::stdout().is_terminal(),
            Self::File(file) => file.is_terminal(),
        }
    }

    /// The columns that text may fill.
    pub fn width(&self) -> usize {
        match self {
            Self::StandardOutput => output::width(),
            Self::File(_) => output::file_width(),
        }
    }

    /// Writes styled text. A file gets it without the styles.
    pub fn text(self, text: &str) -> Result<()> {
        match self {
            Self::StandardOutput => output::text(text),
            Self::File(file) => file.commit_with(|out| output::write_plain(out, text)),
        }
    }

    pub fn bytes(self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.stream(|out| out.write_all(bytes.as_ref()))
    }

    pub fn stream(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self {
            Self::StandardOutput => output::stream(write),
            Self::File(file) => file.commit_with(write),
        }
    }
}
