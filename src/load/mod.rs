//! From a command's operands to one profile. Operands are told apart by content, not by name.

pub mod executable;
mod late_symbols;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

pub use self::late_symbols::{Download, SymbolSources};
use crate::error::{Error, Result};
use crate::format::native::DEFAULT_PROFILE;
use crate::format::{gmon, native};
use crate::profile::Profile;
use crate::profile::merge::Merger;
use crate::symbols::Image;
use crate::sys::host;

pub const DEFAULT_GMON: &str = "gmon.out";
/// A batch of gmon files shares the work of naming addresses, but holds an index of all its calls.
const GMON_BATCH_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Executable,
    Native,
    Gmon,
    Empty,
    /// The BSD kinds of gmon file have no magic, so only an attempt to read this can tell.
    Unknown,
}

impl Kind {
    /// The kind of a file that starts with these bytes, of which the first 8 matter.
    pub fn of(start: &[u8]) -> Self {
        if start.is_empty() {
            Self::Empty
        } else if start.starts_with(native::MAGIC) || native::MAGIC.starts_with(start) {
            Self::Native
        } else if gmon::has_magic(start) {
            Self::Gmon
        } else if Image::has_magic(start) {
            Self::Executable
        } else {
            Self::Unknown
        }
    }

    /// The kind of a regular file that can be read. Anything else is left untouched.
    pub fn of_file(path: &Path) -> Option<Self> {
        path.is_file().then(|| Operand::open(path).ok()).flatten().map(|operand| operand.kind)
    }
}

/// A file whose kind is known. It is not held open, as there may be more of them than descriptors.
struct Operand {
    path: PathBuf,
    kind: Kind,
    /// The contents of a pipe, which can be read only once.
    contents: Option<Vec<u8>>,
}

impl Operand {
    fn open(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let is_file = (|| {
            let mut file = File::open(path)?;
            file.by_ref().take(native::MAGIC.len() as u64).read_to_end(&mut bytes)?;
            let file_type = file.metadata()?.file_type();
            let is_file = file_type.is_file();
            // A device can be endless, so read on only if the start is right.
            if host::is_pipe(file_type) || !is_file && Kind::of(&bytes) != Kind::Unknown {
                read_rest(file, &mut bytes)?;
            }
            Ok(is_file)
        })();
        let is_file = is_file.map_err(|cause| unreadable(path, &cause))?;
        Ok(Self { path: path.to_owned(), kind: Kind::of(&bytes), contents: (!is_file).then_some(bytes) })
    }

    fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        if let Some(contents) = &self.contents {
            return Ok(contents.into());
        }
        let mut bytes = Vec::new();
        let read = File::open(&self.path).and_then(|file| read_rest(file, &mut bytes));
        read.map_err(|cause| unreadable(&self.path, &cause))?;
        Ok(bytes.into())
    }

    fn image(&self) -> Result<Image> {
        match &self.contents {
            Some(contents) => Image::from_bytes(&self.path.to_string_lossy(), contents.clone())?.linked(),
            None => Image::open(&self.path),
        }
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::in_file(&self.path, message)
    }
}

/// Appends the rest of a file, unless it is over the limit.
fn read_rest(file: File, bytes: &mut Vec<u8>) -> io::Result<()> {
    let size = file.metadata()?.len();
    if size <= native::MAX_BYTES {
        bytes.reserve(size as usize);
        if file.take(native::MAX_BYTES + 1).read_to_end(bytes)? as u64 <= native::MAX_BYTES {
            return Ok(());
        }
    }
    Err(ErrorKind::FileTooLarge.into())
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        ErrorKind::FileTooLarge => Error::in_file(
            path,
            "it is over the limit of 1 GiB for a profile; check the path, or put fewer runs in one file",
        ),
        _ => Error::io(path, "read", cause),
    }
}

/// Reads the operands and sums them, holding one at a time.
/// `progress` is told how many profiles are done, and of how many.
pub fn load(paths: &[PathBuf], progress: impl FnMut(usize, usize)) -> Result<Profile> {
    load_with(paths, &mut SymbolSources::default(), progress)
}

/// The same, with further places to look for the symbols that a profile or its executable lacks.
pub fn load_with(
    paths: &[PathBuf],
    sources: &mut SymbolSources,
    progress: impl FnMut(usize, usize),
) -> Result<Profile> {
    let (executables, profiles) = sort_operands(paths)?;
    let needs_executable = profiles.is_empty() || profiles.iter().any(|operand| operand.kind != Kind::Native);
    if let ([first, second, ..], true) = (&executables[..], needs_executable) {
        return Err(second.error(format_args!(
            "it is a second executable, after {}; name only the one that wrote the profiles",
            first.path.display()
        )));
    }
    let open = |operand: &Operand| Ok(sources.with_symbols(operand.image()?));
    let images = executables.iter().map(open).collect::<Result<Vec<_>>>()?;
    let profiles = if profiles.is_empty() { vec![default_profile(images.first())?] } else { profiles };
    let mut sum = sum(&profiles, images.first(), progress)?;
    if profiles.iter().any(|operand| operand.kind == Kind::Native) {
        sum = sources.apply(sum, &images);
    }
    images.iter().for_each(|image| executable::add_notes(&mut sum, image));
    Ok(sum)
}

/// The executables and libraries, and the profiles.
fn sort_operands(paths: &[PathBuf]) -> Result<(Vec<Operand>, Vec<Operand>)> {
    let (mut executables, mut profiles) = (Vec::<Operand>::new(), Vec::new());
    for path in paths {
        if let Some(executable) = executables.first().filter(|_| is_absent_gmon(path)) {
            return Err(no_gmon(path, &executable.image()?));
        }
        let operand = Operand::open(path)?;
        if operand.kind == Kind::Executable { &mut executables } else { &mut profiles }.push(operand);
    }
    Ok((executables, profiles))
}

/// Whether `path` names a file that does not exist, and one that a -pg program would have written.
pub fn is_absent_gmon(path: &Path) -> bool {
    let is_native = path.extension().is_some_and(|extension| extension == "arcprof");
    !is_native && matches!(path.try_exists(), Ok(false))
}

fn no_gmon(path: &Path, image: &Image) -> Error {
    let mut message = executable::no_gmon(path, image).message();
    if Path::new(DEFAULT_PROFILE).exists() {
        message += &format!("\nFor the recording in this folder, give {DEFAULT_PROFILE} alone.");
    }
    Error::new(message)
}

/// An executable alone stands with its gmon.out, as it does for gprof.
fn default_profile(image: Option<&Image>) -> Result<Operand> {
    let path = Path::new(if image.is_some() { DEFAULT_GMON } else { DEFAULT_PROFILE });
    let remedy = match image {
        _ if path.exists() => return Operand::open(path),
        Some(image) => return Err(no_gmon(path, image)),
        None if Path::new(DEFAULT_GMON).exists() => {
            "to read the gmon.out in this folder, name the executable that wrote it"
        }
        None => "make it with `arcprof record -- COMMAND`, or name the profiles to read",
    };
    Err(Error::in_file(path, format_args!("there is no such file; {remedy}")))
}

/// Reads the profiles, in batches that are added to the sum and then dropped.
fn sum(
    operands: &[Operand],
    image: Option<&Image>,
    mut progress: impl FnMut(usize, usize),
) -> Result<Profile> {
    let mut rest = operands;
    let mut merger = None;
    while let Some(first) = rest.first() {
        let done = operands.len() - rest.len();
        progress(done, operands.len());
        let (batch, taken) = match (first.kind, image) {
            (Kind::Native, _) => (native::decode(&first.bytes()?).map_err(|cause| first.error(cause))?, 1),
            (_, Some(image)) => read_gmon_files(rest, image)?,
            (_, None) => return Err(not_a_profile_alone(first)),
        };
        if taken == operands.len() {
            return Ok(batch);
        }
        let merger = merger.get_or_insert_with(|| Merger::new(batch.origin, batch.clock));
        merger.add(batch).map_err(|cause| first.error(cause))?;
        rest = &rest[taken..];
    }
    let sum = merger.ok_or_else(|| Error::new("no profile was named; name one"))?.finish();
    sum.validate().map_err(|cause| Error::new(format_args!("the sum {cause}")))?;
    Ok(sum)
}

/// The gmon files at the start of `operands`, up to a batch of them, and how many that was.
fn read_gmon_files(operands: &[Operand], image: &Image) -> Result<(Profile, usize)> {
    let mut reader = gmon::Reader::new(image);
    let (mut taken, mut size) = (0, 0);
    for operand in operands.iter().take_while(|operand| operand.kind != Kind::Native) {
        let bytes = operand.bytes()?;
        reader.add(&operand.path, &bytes)?;
        (taken, size) = (taken + 1, size + bytes.len());
        if size >= GMON_BATCH_BYTES {
            break;
        }
    }
    Ok((reader.finish(), taken))
}

fn not_a_profile_alone(operand: &Operand) -> Error {
    operand.error(match operand.kind {
        Kind::Gmon => {
            "a gmon file holds only addresses; name the executable that wrote it too, as in \
             `arcprof report ./program gmon.out`"
        }
        Kind::Empty => "it is empty; check for a full disk or an unfinished copy, then record it again",
        _ => {
            "it is not an .arcprof file, a GNU gmon file or an executable; make a profile with \
             `arcprof record -- COMMAND`, or for a BSD gmon file name its executable too"
        }
    })
}
