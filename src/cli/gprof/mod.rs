//! `arcprof gprof`: GNU gprof's command line and reports.

mod arguments;
mod response;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use self::arguments::{Invocation, Request};
use super::{output, progress};
use crate::analysis::diagnose;
use crate::error::{Error, Result};
use crate::format::atomic::Pending;
use crate::format::gmon;
use crate::gprof::{self, Inputs, ObjectMap, Options, Ordering, Page, Report, SourceReader, Table};
use crate::load::{self, Kind};
use crate::symbols::{self, Image};

const SUM_FILE: &str = "gmon.sum";
/// Each of thousands of profiles may deserve the same warning.
const MAX_WARNINGS: usize = 20;
/// For the files of `-S` and `-R`: a listing of a million long C++ names would fit.
const MAX_LISTING_BYTES: u64 = 512 << 20;

/// The arguments for this command, if the command line is `gprof ...` or `arcprof gprof ...`.
/// A cross toolchain's name for it, such as `arm-none-eabi-gprof`, counts too.
pub fn arguments_in(words: &[OsString]) -> Option<&[OsString]> {
    let program = Path::new(words.first()?).file_name()?.as_encoded_bytes();
    if program == b"gprof" || program.ends_with(b"-gprof") {
        return words.get(1..);
    }
    (words.get(1)? == "gprof").then(|| &words[2..])
}

/// As with GNU gprof, bad usage is an error like any other.
pub fn run(words: &[OsString]) -> Result<ExitCode> {
    let mut warnings = Vec::new();
    let mut stdout = io::stdout().lock();
    let mut page = Page::new(&mut stdout);
    let outcome = execute(words, &mut page, &mut warnings);
    let written = output::written(page.finish());
    // Warnings come last, so that a long report does not scroll them away.
    warnings.iter().take(MAX_WARNINGS).for_each(|warning| output::warning(warning));
    if warnings.len() > MAX_WARNINGS {
        output::warning(&format_args!("{} more warnings are not shown", warnings.len() - MAX_WARNINGS));
    }
    outcome.and(written).map(|()| ExitCode::SUCCESS)
}

fn execute(words: &[OsString], page: &mut Page<'_>, warnings: &mut Vec<String>) -> Result<()> {
    let words = response::expand(words, |path| {
        path.exists().then(|| read_listing(path, response::MAX_BYTES)).transpose()
    })?;
    let Invocation { mut options, operands } =
        match arguments::parse(words, std::env::var_os("POSIXLY_CORRECT").is_some())? {
            Request::Help => return output::bytes(arguments::HELP.as_bytes()),
            Request::Version => {
                return output::bytes(format!("arcprof gprof {}\n", env!("CARGO_PKG_VERSION")).as_bytes());
            }
            Request::Reports(invocation) => *invocation,
        };
    options.source_folders.extend(std::env::var_os("GPROF_PATH").iter().flat_map(std::env::split_paths));
    let mut files = SourceFiles::default();
    let outcome = if operands.iter().take(2).any(|path| Kind::of_file(path) == Some(Kind::Native)) {
        let profile = progress::load(&operands)?;
        warnings.extend(diagnose::faults(&diagnose::findings(&profile)));
        Report::of_profile(&profile, &options, warnings).map(|report| report.print(page, None, &mut files))
    } else {
        report_on_gmon(&operands, &options, page, &mut files, warnings)
    };
    warnings.append(&mut files.warnings);
    outcome.and(files.failure.map_or(Ok(()), Err))
}

fn report_on_gmon(
    operands: &[PathBuf],
    options: &Options,
    page: &mut Page<'_>,
    files: &mut SourceFiles,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let default_profiles = [PathBuf::from(load::DEFAULT_GMON)];
    let (executable, profiles) =
        operands.split_first().map_or((Path::new("a.out"), &[][..]), |(first, rest)| (first, rest));
    let profiles = if profiles.is_empty() { &default_profiles } else { profiles };

    let objects = match &options.ordering {
        Some(Ordering::Objects(path)) => Some(read_object_map(path, warnings)?),
        _ => None,
    };
    let image = Image::open(executable)?;
    let listing = options
        .external_symbols
        .as_deref()
        .map(|path| read_listing(path, MAX_LISTING_BYTES).map(|text| (path, text)))
        .transpose()?;
    let table = match &listing {
        Some((path, text)) => Table::of_list(
            gprof::external_symbols(text).map_err(|cause| Error::in_file(path, cause))?,
            &image,
            options,
        ),
        None => Table::of_executable(&image, options, objects.as_ref())?,
    };

    let mut inputs = Inputs::new(&image, options);
    let (mut buffer, mut tracker) = (Vec::new(), progress::reading());
    for (done, path) in profiles.iter().enumerate() {
        tracker(done, profiles.len());
        inputs.add(path, read_profile(path, &image, &mut buffer)?, page, warnings)?;
    }
    drop((buffer, tracker));

    let mut attributed = inputs.attribute(table, warnings);
    if options.sum {
        Pending::create(SUM_FILE.as_ref())?.commit(&attributed.summed_file(SUM_FILE.as_ref())?)?;
    }
    attributed.into_report(warnings)?.print(page, objects.as_ref(), files);
    Ok(())
}

fn read_profile<'b>(path: &Path, image: &Image, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
    if path == "-" {
        return gmon::load(io::stdin().lock(), "standard input".as_ref(), buffer);
    }
    match File::open(path) {
        Ok(file) => gmon::load(file, path, buffer),
        Err(_) if load::is_absent_gmon(path) => {
            Err(Error::new(load::executable::no_gmon(path, image).message()))
        }
        Err(cause) => Err(Error::io(path, "open", &cause)),
    }
}

fn read_object_map(path: &Path, warnings: &mut Vec<String>) -> Result<ObjectMap> {
    let text = read_listing(path, MAX_LISTING_BYTES)?;
    let map = ObjectMap::parse(&text).map_err(|cause| Error::in_file(path, cause))?;
    if map.is_empty() {
        let message = "it lists no symbols, so the order is empty; check the `nm` command that wrote it";
        warnings.push(Error::in_file(path, message).to_string());
    }
    Ok(map)
}

fn read_listing(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let size = File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut text));
    if size.map_err(|cause| Error::io(path, "read", &cause))? as u64 > max_bytes {
        let limit = max_bytes >> 20;
        let message = format_args!("it is over the limit of {limit} MiB; check that it is the right file");
        return Err(Error::in_file(path, message));
    }
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(Error::in_file(path, "it is in UTF-16; save it as UTF-8"));
    }
    Ok(text)
}

#[derive(Default)]
struct SourceFiles {
    written: rustc_hash::FxHashSet<PathBuf>,
    warnings: Vec<String>,
    failure: Option<Error>,
}

impl SourceReader for SourceFiles {
    fn read(&mut self, candidates: &[PathBuf]) -> Option<Vec<u8>> {
        let text = candidates.iter().find_map(|path| symbols::read_source(path));
        if let (None, Some(path)) = (&text, candidates.first()) {
            self.warnings.push(
                Error::in_file(path, "cannot find this source file; name its folder with -I").to_string(),
            );
        }
        text
    }

    fn write(&mut self, name: PathBuf, text: Vec<u8>) {
        if let Err(failure) = Pending::create(&name).and_then(|file| file.commit(&text)) {
            self.failure.get_or_insert(failure);
        }
        if let Some(name) = self.written.replace(name) {
            let message =
                "two source files have this name, and only the last is kept; leave out -y to see both";
            self.warnings.push(Error::in_file(&name, message).to_string());
        }
    }
}
