//! What the targets in fuzz/ run. Each takes any bytes, and most carry what parses on to the reports.

mod objects;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use self::objects::{dwarf, elf, pe};
use crate::analysis::compare::{Comparison, Limits};
use crate::analysis::diagnose;
use crate::analysis::summary::Summary;
use crate::analysis::tree::Direction;
use crate::format::{gmon, native};
use crate::gprof;
use crate::profile::Profile;
use crate::profile::merge::Merger;
use crate::report::view::{Subject, Views};
use crate::report::{compare, export, html, json, text};
use crate::symbols::{Image, Layout};

/// Holds a small program, `prog`, and its `gmon.out`.
static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os("ARCPROF_FUZZ_DIR").expect("fuzz/run sets ARCPROF_FUZZ_DIR").into());
static PROGRAM: LazyLock<Image> =
    LazyLock::new(|| Image::open(&FOLDER.join("prog")).expect("fuzz/run builds it"));
static GMON: LazyLock<Vec<u8>> =
    LazyLock::new(|| std::fs::read(FOLDER.join("gmon.out")).expect("fuzz/run makes it"));
const POLICIES: [gprof::Policy; 2] = [gprof::Policy::Correct, gprof::Policy::GnuExact];

pub fn arcprof_file(data: &[u8]) {
    if let Ok(profile) = native::decode(data) {
        exercise(profile);
    }
}

/// The checksum stops nearly every changed file, so this starts behind it.
pub fn arcprof_body(data: &[u8]) {
    if let Ok(profile) = native::decode_body(data.to_vec()) {
        exercise(profile);
    }
}

/// Any file is refused, or gets a sound plan for `--count`.
#[cfg(not(analyzer_only))]
pub fn plan(data: &[u8]) {
    use crate::code::patch;
    patch::identity(data);
    if let Ok(plan) = patch::plan(data, &mut |_, _| {}) {
        patch::soundness::check(data, &plan);
    }
}

pub fn gmon(data: &[u8]) {
    let mut reader = gmon::Reader::new(&PROGRAM);
    if reader.add(Path::new("gmon.out"), data).is_ok() {
        let mut profile = reader.finish();
        crate::load::executable::add_notes(&mut profile, &PROGRAM);
        exercise(profile);
    }
    for policy in POLICIES {
        let options = gprof::Options { policy, by_line: data.len() % 2 == 1, ..gprof::Options::default() };
        classic(data, &options, None, None);
    }
}

/// The records alone, which is far faster, in every dialect. Their sum must read back whole.
pub fn gmon_records(data: &[u8]) {
    let total = |arcs: &[gmon::Arc]| arcs.iter().map(|arc| u128::from(arc.count)).sum::<u128>();
    for choice in 0..8 {
        let layout = Layout { word_size: 4 << (choice & 1), big_endian: choice & 2 != 0 };
        let dialect = gmon::Dialect { layout, has_narrow_counts: choice & 4 != 0 };
        let Ok(file) = gmon::parse(data, dialect, gmon::Format::Auto) else { continue };
        let mut sum = gmon::Sum::default();
        if [file.clone(), file].into_iter().any(|file| sum.add(file, layout).is_err()) {
            continue;
        }
        if let Ok(bytes) = gmon::write(&sum, dialect, gmon::Format::Tagged) {
            let again = gmon::parse(&bytes, dialect, gmon::Format::Tagged).expect("we wrote it");
            assert_eq!(total(&again.arcs), total(&sum.arcs));
        }
    }
}

/// Each line is a symspec, with the next in turn of the things that one can select for.
pub fn symspec(data: &[u8]) {
    use gprof::Subject::*;
    for policy in POLICIES {
        let mut options =
            gprof::Options { policy, by_line: data.len() % 2 == 1, ..gprof::Options::default() };
        let subjects = [Flat, Graph, Time, Arcs, Counts, Source].into_iter().cycle().skip(data.len() % 6);
        for (subject, symspec) in subjects.zip(data.split(|&byte| byte == b'\n')) {
            options.choose(subject, subject != Arcs && symspec.len() % 3 > 0, symspec);
        }
        options.asked = gprof::Reports { flat: true, graph: true, counts: true, source: true };
        classic(&GMON, &options, None, None);
    }
}

/// The file of `-S`.
pub fn symbol_list(data: &[u8]) {
    for policy in POLICIES {
        let options =
            gprof::Options { policy, external_symbols: Some("list".into()), ..gprof::Options::default() };
        if let Ok(symbols) = gprof::external_symbols(data) {
            classic(&GMON, &options, Some(gprof::Table::of_list(symbols, &PROGRAM, &options)), None);
        }
    }
}

/// The file of `-R`.
pub fn function_map(data: &[u8]) {
    let Ok(objects) = gprof::ObjectMap::parse(data) else { return };
    for policy in POLICIES {
        let ordering = Some(gprof::Ordering::Objects("map".into()));
        classic(
            &GMON,
            &gprof::Options { policy, ordering, ..gprof::Options::default() },
            None,
            Some(&objects),
        );
    }
}

/// Gives every source file the same few lines, and writes none.
struct Sources;

impl gprof::SourceReader for Sources {
    fn read(&mut self, _: &[PathBuf]) -> Option<Vec<u8>> {
        Some(b"line\n".repeat(30))
    }

    fn write(&mut self, _: PathBuf, _: Vec<u8>) {}
}

/// Prints the classic reports to nowhere, unless a stage refuses its input.
fn classic(
    gmon: &[u8],
    options: &gprof::Options,
    table: Option<gprof::Table>,
    objects: Option<&gprof::ObjectMap>,
) {
    let (mut nowhere, mut warnings) = (std::io::sink(), Vec::new());
    let mut page = gprof::Page::new(&mut nowhere);
    let mut inputs = gprof::Inputs::new(&PROGRAM, options);
    let Ok(table) = table.map_or_else(|| gprof::Table::of_executable(&PROGRAM, options, objects), Ok) else {
        return;
    };
    if inputs.add(Path::new("gmon.out"), gmon, &mut page, &mut warnings).is_ok()
        && let Ok(report) = inputs.attribute(table, &mut warnings).into_report(&mut warnings)
    {
        report.print(&mut page, objects, &mut Sources);
    }
}

fn exercise(profile: Profile) {
    assert_eq!(native::decode_body(native::encode_body(&profile)).as_ref(), Ok(&profile));
    let mut merger = Merger::new(profile.origin, profile.clock);
    for _ in 0..2 {
        merger.add(profile.clone()).expect("a profile fits itself");
    }
    let twice = merger.finish();
    assert_eq!(twice.validate(), Ok(()));

    if let Ok(comparison) = Comparison::of(&profile, &twice) {
        let options = compare::text::Options { width: 80, all: false };
        let (profiles, limit) = ([&profile, &twice], Some(0.0));
        let breaches =
            Limits { any_time: limit, total_time: limit, calls: limit }.breaches(&comparison, profiles);
        let (labels, breaches) = (["base", "new"], Some(&breaches[..]));
        let subject = compare::Subject { comparison: &comparison, profiles, labels, filters: &[], breaches };
        compare::text::render(&subject, &options);
        compare::markdown::render(&subject, false);
    }
    let (summary, findings) = (Summary::of(&profile), diagnose::findings(&profile));
    assert!(summary.functions.iter().all(|function| function.total.percent.is_finite()));
    let subject = Subject::unfiltered(&profile, &summary, &findings);
    let further =
        Views { trees: vec![Direction::TopDown, Direction::BottomUp], lines: true, ..Views::default() };
    text::render(&subject, &Views::default(), text::Options::new(80));
    text::render(&subject, &further, text::Options::new(80));
    json::write(&mut std::io::sink(), &subject, &further).expect("every key is a string");
    let options = gprof::Options::default();
    if let Ok(report) = gprof::Report::of_profile(&profile, &options, &mut Vec::new()) {
        report.print(&mut gprof::Page::new(&mut std::io::sink()), None, &mut Sources);
    }
    export::callgrind::render(&profile, &summary);
    export::svg::render(&profile, &summary);
    // An export may refuse a profile; it may not panic.
    let _ = export::folded::render(&profile, &summary, export::folded::Names::Short);
    let _ = export::speedscope::render(&profile, &summary);
    let _ = html::report(&subject, &[], None);
    let _ = export::pprof::render(&profile, &findings);
    let _ = export::firefox::render(&profile, &summary);
}
