//! A whole source file, with the time and calls of all its functions in the margin.

use std::collections::{BTreeMap, BTreeSet};

use super::annotate::load;
use super::page::{Page, WARM};
use super::{Options, header, margin, table};
use crate::analysis::lines::{self, Figures};
use crate::profile::{FileId, FunctionId, SourceLine};
use crate::report::source::Reader;
use crate::report::view::Subject;

/// `files` are the profile's rows for one path: each build that read it may have its own.
pub fn annotate_file(subject: &Subject, files: &[FileId], read: Reader, options: Options) -> String {
    let (mut page, profile) = (Page::new(subject, options), subject.profile);
    header::filters(&mut page);
    let file = &profile[files[0]];
    let here = |line: Option<SourceLine>| Some(line.filter(|line| files.contains(&line.file))?.line);
    let timed: Vec<u32> =
        BTreeSet::from_iter(profile.locations.iter().filter_map(|at| here(at.line))).into_iter().collect();
    let figures =
        lines::figures(profile, timed.len(), |at| timed.binary_search(&here(profile[at].line)?).ok());
    let whole = lines::figures(profile, 1, |at| here(profile[at].line).map(|_| 0))[0];
    page.heading(&file.path, "");
    page.field("Self", &page.share_in_words(&whole.own));
    if let Some(total) = whole.total {
        page.field("Total", &page.share_in_words(&total));
    }

    // A template's instances start on one line.
    let mut entries = BTreeMap::<u32, (u64, FunctionId)>::new();
    for id in (0..profile.functions.len()).map(FunctionId::new) {
        if let (Some(number), Some(calls @ 1..)) = (here(profile[id].start), subject.summary[id].calls) {
            let (sum, least_sure) = entries.entry(number).or_insert((0, id));
            *sum = sum.saturating_add(calls);
            *least_sure = if profile[id].calls_are_lower_bound { id } else { *least_sure };
        }
    }

    let (source, warning) = load(file, read);
    page.blank();
    if let Some(warning) = warning {
        page.styled(&format!("Warning: {warning}"), WARM, 0);
    }
    let past_end = timed.iter().chain(entries.keys()).copied().filter(|&number| number > source.line_count());
    let row = |number: u32| {
        let figures = timed.binary_search(&number).map_or(Figures::default(), |at| figures[at]);
        let entries = entries.get(&number).map(|&(calls, id)| page.calls(Some(calls), id).text);
        margin::row(&page, figures, entries, number.to_string(), &source.line(number).unwrap_or_default())
    };
    let rows: Vec<_> = (1..=source.line_count()).chain(BTreeSet::from_iter(past_end)).map(row).collect();
    table::write(&mut page, &margin::columns("line"), "source", &rows);
    page.legend();
    page.finish().trim_start_matches('\n').to_owned()
}
