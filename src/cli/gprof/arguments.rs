//! GNU gprof's options, parsed as `getopt_long` parses them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use lexopt::Arg;

use crate::error::{Error, Result};
use crate::format::gmon::Format;
use crate::gprof::{Demangling, Options, Ordering, Policy, Reports, Subject};

pub const HELP: &str = include_str!("help.txt");

/// Wider than any screen; each row of the index is padded to it.
const MAX_WIDTH: u64 = 10_000;
/// A script may write one for each function of a large program.
const MAX_SYMSPECS: usize = 200_000;

/// Stand-ins for the letters of options that have only a long name.
const DEMANGLE: char = '\u{e000}';
const NO_DEMANGLE: char = '\u{e001}';
const INLINE_FILE_NAMES: char = '\u{e002}';
const GNU_EXACT: char = '\u{e003}';

const LONG_NAMES: [(&str, char); 36] = [
    ("all-lines", 'x'),
    ("annotated-source", 'A'),
    ("brief", 'b'),
    ("debug", 'd'),
    ("demangle", DEMANGLE),
    ("directory-path", 'I'),
    ("display-unused-functions", 'z'),
    ("exec-counts", 'C'),
    ("external-symbol-table", 'S'),
    ("file-format", 'O'),
    ("file-info", 'i'),
    ("file-ordering", 'R'),
    ("flat-profile", 'p'),
    ("function-ordering", 'r'),
    ("graph", 'q'),
    ("help", 'h'),
    ("ignore-non-functions", 'D'),
    ("inline-file-names", INLINE_FILE_NAMES),
    ("line", 'l'),
    ("min-count", 'm'),
    ("no-annotated-source", 'J'),
    ("no-demangle", NO_DEMANGLE),
    ("no-exec-counts", 'Z'),
    ("no-flat-profile", 'P'),
    ("no-graph", 'Q'),
    ("no-static", 'a'),
    ("no-time", 'N'),
    ("print-path", 'L'),
    ("separate-files", 'y'),
    ("static-call-graph", 'c'),
    ("sum", 's'),
    ("table-length", 't'),
    ("time", 'n'),
    ("traditional", 'T'),
    ("version", 'v'),
    ("width", 'w'),
];

pub enum Request {
    Help,
    Version,
    Reports(Box<Invocation>),
}

pub struct Invocation {
    pub options: Options,
    pub operands: Vec<PathBuf>,
}

fn usage_error(cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("{cause}; `arcprof gprof --help` lists the options"))
}

/// With `options_first`, the first operand ends the options, as POSIX has it.
pub fn parse(words: Vec<OsString>, options_first: bool) -> Result<Request> {
    let (mut options, mut operands) = (Options::default(), Vec::new());
    let mut parser = lexopt::Parser::from_args(words);
    parser.set_short_equals(false);
    while let Some(argument) = parser.next().map_err(usage_error)? {
        let letter = match argument {
            Arg::Short(letter) if letter.is_ascii() => letter,
            Arg::Short(_) => return Err(usage_error(argument.unexpected())),
            Arg::Long(name) => letter_for(name)?,
            Arg::Value(operand) => {
                operands.push(PathBuf::from(operand));
                if options_first {
                    operands.extend(parser.raw_args().map_err(usage_error)?.map(PathBuf::from));
                }
                continue;
            }
        };
        match letter {
            'h' => return Ok(Request::Help),
            'v' => return Ok(Request::Version),
            'A' | 'C' | 'J' | 'P' | 'Q' | 'Z' | 'd' | 'p' | 'q' | DEMANGLE => {
                apply_optional(&mut options, letter, parser.optional_value().as_deref())?;
            }
            'E' | 'F' | 'I' | 'N' | 'O' | 'R' | 'S' | 'e' | 'f' | 'k' | 'm' | 'n' | 't' | 'w' => {
                apply_valued(&mut options, letter, &parser.value().map_err(usage_error)?)?;
            }
            _ => apply_switch(&mut options, letter)?,
        }
        if options.choices.len() > MAX_SYMSPECS {
            return Err(Error::new(format_args!(
                "there are over {MAX_SYMSPECS} symspecs; name source files in place of their functions"
            )));
        }
    }
    Ok(Request::Reports(Box::new(Invocation { options, operands })))
}

/// A long name can be cut short as long as it stays unique. Ours must be spelt out, so that it makes
/// none of GNU's abbreviations ambiguous.
fn letter_for(name: &str) -> Result<char> {
    if name == "gnu-exact" {
        return Ok(GNU_EXACT);
    }
    let matches: Vec<_> = LONG_NAMES.into_iter().filter(|(long, _)| long.starts_with(name)).collect();
    match matches[..] {
        [(_, letter)] => Ok(letter),
        [] => Err(usage_error(format_args!("invalid option '--{name}'"))),
        _ => {
            let names: Vec<_> = matches.iter().map(|(long, _)| format!("--{long}")).collect();
            Err(Error::new(format_args!("'--{name}' is ambiguous; choose among {}", names.join(", "))))
        }
    }
}

fn apply_switch(options: &mut Options, letter: char) -> Result<()> {
    match letter {
        'B' => apply_optional(options, 'q', None)?,
        'D' => options.only_functions = true,
        'L' => options.full_paths = true,
        'T' => options.traditional = true,
        'a' => options.no_statics = true,
        'b' => options.brief = true,
        'c' => options.static_arcs = true,
        'i' => options.file_info = true,
        'l' => options.by_line = true,
        'r' => set_ordering(options, Ordering::Functions)?,
        's' => (options.sum, options.by_line) = (true, true),
        'x' => options.all_lines = true,
        'y' => options.separate_files = true,
        'z' => options.show_unused = true,
        NO_DEMANGLE => options.demangling = Demangling::None,
        INLINE_FILE_NAMES => options.inline_file_names = true,
        GNU_EXACT => options.policy = Policy::GnuExact,
        _ => return Err(usage_error(format_args!("invalid option '-{letter}'"))),
    }
    Ok(())
}

/// The options whose argument, if any, is attached.
fn apply_optional(options: &mut Options, letter: char, value: Option<&OsStr>) -> Result<()> {
    let symspec = value.map(OsStr::as_encoded_bytes);
    let (subject, report): (_, fn(&mut Reports) -> &mut bool) = match letter {
        'p' | 'P' => (Subject::Flat, |reports| &mut reports.flat),
        'q' | 'Q' if symspec.is_some_and(|text| text.contains(&b'/')) => {
            (Subject::Arcs, |reports| &mut reports.graph)
        }
        'q' | 'Q' => (Subject::Graph, |reports| &mut reports.graph),
        'C' | 'Z' => (Subject::Counts, |reports| &mut reports.counts),
        'A' | 'J' => (Subject::Source, |reports| &mut reports.source),
        DEMANGLE => return demangling(value).map(|style| options.demangling = style),
        // -d asks for traces of GNU gprof's own workings.
        _ => return Ok(()),
    };
    let includes = matches!(letter, 'p' | 'q' | 'C' | 'A');
    *report(&mut options.named) = true;
    *report(&mut options.asked) = includes || symspec.is_some();
    if let Some(symspec) = symspec {
        options.choose(subject, includes, symspec);
    }
    Ok(())
}

fn apply_valued(options: &mut Options, letter: char, value: &OsStr) -> Result<()> {
    let text = value.as_encoded_bytes();
    match letter {
        'I' => options.source_folders.extend(std::env::split_paths(value)),
        'O' => options.format = format(value)?,
        'R' => set_ordering(options, Ordering::Objects(value.into()))?,
        'S' => options.external_symbols = Some(value.into()),
        'k' => options.choose(Subject::Arcs, false, text),
        'm' => options.min_count = leading_number(text),
        't' => options.top_lines = leading_number(text).try_into().unwrap_or(usize::MAX),
        'w' => options.width = leading_number(text).clamp(1, MAX_WIDTH) as usize,
        _ => {
            let includes = matches!(letter, 'f' | 'F' | 'n');
            if matches!(letter, 'e' | 'E' | 'f' | 'F') {
                options.choose(Subject::Graph, includes, text);
            }
            if matches!(letter, 'n' | 'N' | 'E' | 'F') {
                options.choose(Subject::Time, includes, text);
            }
        }
    }
    Ok(())
}

fn set_ordering(options: &mut Options, ordering: Ordering) -> Result<()> {
    match options.ordering.replace(ordering) {
        Some(old) if (old == Ordering::Functions) != (options.ordering == Some(Ordering::Functions)) => {
            Err(Error::new("-r and -R each print a link order; give only one of them"))
        }
        _ => Ok(()),
    }
}

/// As scripts written for GNU gprof expect, what follows the digits is ignored, and no digits mean 0.
fn leading_number(text: &[u8]) -> u64 {
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(b"+").unwrap_or(text).iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |number: u64, digit| number.saturating_mul(10).saturating_add(u64::from(digit - b'0')))
}

fn format(name: &OsStr) -> Result<Format> {
    match name.as_encoded_bytes().first() {
        Some(b'a') => Ok(Format::Auto),
        Some(b'm') => Ok(Format::Tagged),
        Some(b'b') => Ok(Format::Bsd),
        Some(b'4') => Ok(Format::Bsd44),
        _ => Err(Error::new(format_args!(
            "cannot read the format '{}'; give -O auto, magic, bsd or 4.4bsd",
            name.display()
        ))),
    }
}

fn demangling(style: Option<&OsStr>) -> Result<Demangling> {
    match &*style.map_or("auto".into(), OsStr::to_string_lossy) {
        "auto" => Ok(Demangling::Auto),
        "none" => Ok(Demangling::None),
        "gnu-v3" => Ok(Demangling::Cpp),
        "java" => Ok(Demangling::Java),
        "gnat" => Ok(Demangling::Ada),
        "dlang" => Ok(Demangling::D),
        "rust" => Ok(Demangling::Rust),
        other => Err(Error::new(format_args!(
            "unknown demangling style '{other}'; give auto, none, gnu-v3, java, gnat, dlang or rust"
        ))),
    }
}
