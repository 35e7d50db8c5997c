//! One page that needs nothing but a browser. web/ holds its script, and web/types.d.ts describes
//! the data that these modules give to it.
//!
//! All figures are computed here, by the analyses behind the other reports. The script only adds them
//! up, by flame graph frame and by module, unless the reader chooses a range of time: see `activity`.

mod activity;
mod comparison;
mod document;
mod facts;
mod figures;
mod page;
mod part;
mod selector;
mod source;
mod version;

use rustc_hash::FxHashMap;

pub use comparison::render as comparison;
use document::Document;
use page::{Kind, Page, ScopeEntry};
use version::Version;

use super::source::Reader;
use super::titles;
use super::view::Subject;
use crate::analysis::summary::Summary;
use crate::error::Result;
use crate::profile::FunctionId;

/// Once the threads, processes and ranks take this much of the page, the lighter ones are left out.
const MAX_SCOPE_BYTES: usize = 8 << 20;
const MAX_SCOPES: usize = 3000;
/// They are also left out once this many rows have gone into them. Threads that share a deep
/// recursion take long to work out, yet add little to the page.
const MAX_SCOPE_ROWS: usize = 3_000_000;

/// The report. Without a way to `read` source files, the page holds none.
pub fn report(subject: &Subject, focus: &[FunctionId], read: Option<Reader>) -> Result<String> {
    let Subject { profile, summary, .. } = *subject;
    let own = version::own_code(subject);
    let mut versions = vec![Version::new("", profile, summary)];
    versions.extend(own.iter().map(|(profile, summary)| Version::new("own-", profile, summary)));
    let mut document = Document::default();
    for version in &versions {
        figures::add(&mut document, 0, version, |id| id.0)?;
    }

    let mut page = Page::new(Kind::Report, titles::command(profile), profile, subject.findings);
    page.facts = facts::of_report(subject);
    page.describe_functions(versions[versions.len() - 1].profile);
    page.has_own_version = own.is_some();
    page.selected = focus.first().map(|id| id.0);
    page.scopes.push(ScopeEntry::whole(summary.total_seconds, summary.waiting_seconds));
    add_scopes(&mut document, &mut page, &versions, MAX_SCOPE_ROWS)?;
    page.activity = activity::add(&mut document, &versions)?;

    if let Some(read) = read {
        document.add("sources", &source::excerpts(&versions, read))?;
    }
    document.add("page", &page)?;
    Ok(document.finish(&page.title))
}

fn add_scopes(document: &mut Document, page: &mut Page, versions: &[Version], max_rows: usize) -> Result<()> {
    let parts: Vec<_> = versions.iter().map(|version| part::Parts::new(version.profile)).collect();
    let candidates = selector::candidates(versions[0].profile);
    let limit = document.len() + MAX_SCOPE_BYTES;
    let (mut blocks, mut rows) = (FxHashMap::default(), 0);
    for candidate in &candidates {
        if document.len() > limit || page.scopes.len() > MAX_SCOPES || rows > max_rows {
            page.omitted_scopes += 1;
            continue;
        }
        let next = blocks.len() + 1;
        let block = *blocks.entry(&candidate.threads).or_insert(next);
        if block == next {
            for (whole, parts) in versions.iter().zip(&parts) {
                let (profile, functions) = parts.of(&candidate.threads);
                rows += part::size(&profile);
                let summary = Summary::of(&profile);
                let part = Version::new(whole.prefix, &profile, &summary);
                figures::add(document, block, &part, |id| functions[id.index()].0)?;
            }
        }
        page.scopes.push(ScopeEntry::of(candidate, block));
    }
    page.scopes[1..].sort_by_key(|entry| entry.order);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::sketch::Sketch;

    #[test]
    fn threads_that_share_a_deep_stack_are_not_all_worked_out() {
        let stack = ["f"; 1000].join(";");
        let add = |sketch: Sketch, number: u32| sketch.thread(&number.to_string()).time(&stack, 1.0);
        let profile = (0..9).fold(Sketch::recording().time(&stack, 1.0), add).finish();
        let mut page = Page::new(Kind::Report, String::new(), &profile, &[]);
        page.scopes.push(ScopeEntry::whole(10.0, 0.0));
        let summary = Summary::of(&profile);
        add_scopes(&mut Document::default(), &mut page, &[Version::new("", &profile, &summary)], 2500)
            .unwrap();
        assert_eq!((page.scopes.len() - 1, page.omitted_scopes), (3, 7));
    }
}
