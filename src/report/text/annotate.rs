//! A function's source, with time and calls in the margin.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{PLAIN, Page, WARM};
use super::table::{self, Row};
use super::{Options, graph, header, margin};
use crate::analysis::lines::{self, Line};
use crate::profile::name::{self, Parts};
use crate::profile::{FileId, FunctionId, Profile, SourceFile};
use crate::report::source::{Found, Reader, Source};
use crate::report::units;
use crate::report::view::Subject;

const FUNCTIONS: usize = 5;
/// A function no longer than this is shown whole. Of a longer one, only the lines that matter are.
const WHOLE: u32 = 80;
const CONTEXT: u32 = 2;

pub fn annotate(subject: &Subject, functions: &[FunctionId], read: Reader, options: Options) -> String {
    let mut page = Page::new(subject, options);
    header::filters(&mut page);
    let summary = subject.summary;
    let hosts = hosts_of_regions(subject.profile, functions);
    let functions: Vec<_> = functions.iter().copied().filter(|id| !hosts.contains_key(id)).collect();
    let shown = heaviest_first(&page, &functions);

    let mut lines_of: BTreeMap<FunctionId, Vec<Line>> = BTreeMap::new();
    for line in lines::gathered(subject.profile, |id| hosts.get(&id).copied().unwrap_or(id)) {
        lines_of.entry(line.function).or_default().push(line);
    }
    let mut sources = BTreeMap::new();
    for &id in &shown {
        graph::describe(&mut page, id);
        for (&region, _) in hosts.iter().filter(|&(_, &host)| host == id) {
            let function = &subject.profile[region];
            let line = function.start.map(|start| format!(" from line {}", start.line)).unwrap_or_default();
            let total = page.share_in_words(&summary[region].total);
            page.field("Region", &format!("{}{line}: {total}", Parts::of(&function.name).suffix));
        }
        let lines = lines_of.remove(&id).unwrap_or_default();
        let listings = Listing::all(&page, id, &lines);
        for listing in &listings {
            let file = &subject.profile[listing.file];
            let (source, warning) = sources.entry(listing.file).or_insert_with(|| load(file, read));
            listing.write(&mut page, source, warning.as_deref());
        }
        if listings.is_empty() {
            page.field("Lines", "unknown; build it with -g and run it again");
        } else if let Some(rest) = lines.iter().find(|line| line.line.is_none() && line.own.seconds > 0.0) {
            page.paragraph(&format!("Self time on no line: {}", page.share_in_words(&rest.own)));
        }
    }
    page.more_with(functions.len() - shown.len(), "matching function", "--all");
    page.legend();
    page.finish().trim_start_matches('\n').to_owned()
}

/// For each OpenMP region among `functions`, the one of them that holds it. Their lines are shown together.
fn hosts_of_regions(profile: &Profile, functions: &[FunctionId]) -> BTreeMap<FunctionId, FunctionId> {
    let key = |id: FunctionId, name| (profile[id].module, profile[id].start.map(|start| start.file), name);
    let by_name: BTreeMap<_, _> = functions.iter().map(|&id| (key(id, &*profile[id].name), id)).collect();
    let host = |id: FunctionId| by_name.get(&key(id, name::host_of_region(&profile[id].name)?));
    functions.iter().filter_map(|&id| Some((id, *host(id)?))).collect()
}

/// As many of the functions as are to be shown.
pub(super) fn heaviest_first(page: &Page, functions: &[FunctionId]) -> Vec<FunctionId> {
    let mut functions = functions.to_vec();
    functions.sort_by(|&a, &b| page.summary[b].total.seconds.total_cmp(&page.summary[a].total.seconds));
    functions.truncate(page.limit(FUNCTIONS));
    functions
}

/// A file's text as it is now, and why that is missing or may not be what was compiled.
pub(super) fn load(file: &SourceFile, read: Reader) -> (Source, Option<String>) {
    let path = &file.path;
    let missing = |warning| (Source::default(), Some(warning));
    let (source, doubt) = match read(file) {
        Found::Missing => {
            return missing(format!(
                "cannot read {path}; if it has moved, give its folder with --source-dir"
            ));
        }
        Found::Skipped => return missing(format!("too much source precedes {path}; name fewer functions")),
        Found::Recorded(source) if !file.newer_than_module => return (source, None),
        Found::Recorded(source) => {
            (source, "is newer than the program, and may have changed since the build")
        }
        Found::Different(source) if file.checksum.is_some() => (source, "has changed since the recording"),
        Found::Different(source) => (source, "could not be read during the recording, and may have changed"),
    };
    (source, Some(format!("{path} {doubt}, so figures may be on the wrong lines; rebuild and run it again")))
}

/// What one file holds of a function.
struct Listing<'a> {
    function: FunctionId,
    file: FileId,
    /// The line on which the function starts, if it is in this file.
    start: Option<u32>,
    figures: BTreeMap<u32, &'a Line>,
}

impl<'a> Listing<'a> {
    /// The function's own file comes first.
    fn all(page: &Page, function: FunctionId, lines: &'a [Line]) -> Vec<Self> {
        let empty = |file, start| Self { function, file, start, figures: BTreeMap::new() };
        let home =
            page.profile[function].start.map(|start| (start.file, empty(start.file, Some(start.line))));
        let mut listings: BTreeMap<FileId, Self> = home.into_iter().collect();
        for (line, at) in lines.iter().filter_map(|line| Some((line, line.line?))) {
            listings.entry(at.file).or_insert_with(|| empty(at.file, None)).figures.insert(at.line, line);
        }
        let mut listings: Vec<Self> = listings.into_values().collect();
        listings.sort_by_key(|listing| listing.start.is_none());
        listings
    }

    fn write(&self, page: &mut Page, source: &Source, warning: Option<&str>) {
        page.blank();
        if self.start.is_none() {
            page.styled(&format!("From {}:", page.profile[self.file].path), PLAIN, 0);
        }
        if let Some(warning) = warning {
            page.styled(&format!("Warning: {warning}"), WARM, 0);
        }
        let mut rows = Vec::new();
        let mut previous = None;
        for number in self.numbers(page, source) {
            if let Some(gap) = previous
                .map(|previous| number - previous - 1)
                .filter(|&gap| gap > 0 && source.line_count() > 0)
            {
                rows.push(Row::remark(format!("… {}", units::counted(u64::from(gap), "line"))));
            }
            rows.push(self.row(page, number, &source.line(number).unwrap_or_default()));
            previous = Some(number);
        }
        table::write(page, &margin::columns("line"), "source", &rows);
    }

    /// The numbers of the lines to show.
    fn numbers(&self, page: &Page, source: &Source) -> BTreeSet<u32> {
        let mut numbers: BTreeSet<u32> = self.figures.keys().copied().chain(self.start).collect();
        let exists = |number: &u32| source.line(*number).is_some();
        let last = numbers.last().copied().unwrap_or_default();
        let end = |start| source.end_of_function(start, last).unwrap_or(last).min(source.line_count());
        let span = self.start.map(|start| start..=end(start));
        match span
            .filter(|span| span.end().saturating_sub(*span.start()) < WHOLE || page.options.rows.is_none())
        {
            Some(span) => numbers.extend(span),
            None => {
                if page.options.rows.is_some() && self.figures.values().any(|line| line.seconds() > 0.0) {
                    let is_timed =
                        |number: &u32| self.figures.get(number).is_some_and(|line| line.seconds() > 0.0);
                    numbers.retain(|number| is_timed(number) || Some(*number) == self.start);
                }
                let around = |&number: &u32| number.saturating_sub(CONTEXT)..=number.saturating_add(CONTEXT);
                numbers.extend(numbers.iter().flat_map(around).filter(exists).collect::<Vec<_>>());
            }
        }
        numbers
    }

    fn row(&self, page: &Page, number: u32, code: &str) -> Row {
        let figures = self.figures.get(&number).map(|line| line.figures()).unwrap_or_default();
        let entries = page.summary[self.function].calls.filter(|_| self.start == Some(number));
        let entries = entries.map(|calls| page.calls(Some(calls), self.function).text);
        margin::row(page, figures, entries, number.to_string(), code)
    }
}
