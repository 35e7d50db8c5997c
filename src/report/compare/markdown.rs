//! A comparison as a comment on a pull request, in GitHub's and GitLab's Markdown.
//!
//! Whatever comes from a profile is set as code, where it can be no link, image, mention or HTML.

use super::Subject;
use super::rows::{self, HEADINGS, Row, Tables};
use super::wording::Wording;
use crate::report::{findings, names, units};

/// GitHub refuses a comment of more than 65,536 characters. These keep well within that.
const MAX_ROWS: usize = 40;
const MAX_FINDING_LINES: usize = 60;
const NAME_WIDTH: usize = 80;

/// `all` asks for every row, whatever the length.
pub fn render(subject: &Subject, all: bool) -> String {
    let Subject { comparison, profiles: [_, new], breaches, .. } = *subject;
    let wording = Wording { comparison, unit: &new.unit, quote: code };
    let mut blocks = vec![format!("### {}", wording.headline().trim_end_matches('.'))];
    blocks.extend(breaches.filter(|it| it.is_empty()).map(|_| "**The gate passed.**".to_owned()));
    let failures = breaches.unwrap_or_default().iter();
    blocks.extend(failures.map(|breach| format!("**The gate failed:** {}.", wording.breach(breach))));
    blocks.push(wording.causes().iter().map(|cause| format!("- {cause}")).collect::<Vec<_>>().join("\n"));
    if !comparison.caveats.is_empty() {
        let codes =
            comparison.caveats.iter().take(MAX_ROWS).map(|it| code(&names::shorten(&it.code, NAME_WIDTH)));
        blocks.push(format!("Findings: {}.", codes.collect::<Vec<_>>().join(", ")));
    }
    blocks.push("<details>\n<summary>Details</summary>".to_owned());
    blocks.extend(details(subject, &wording, all));
    blocks.push("</details>\n".to_owned());
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn details(subject: &Subject, wording: &Wording, all: bool) -> Vec<String> {
    let Subject { comparison, profiles: [_, new], labels, filters, .. } = *subject;
    let [base_label, new_label] = labels.map(|label| code(&names::shorten_path(label, NAME_WIDTH)));
    let (base_size, new_size) = (wording.size(&comparison.base), wording.size(&comparison.new));
    let mut blocks = vec![format!("Base: {base_label}, {base_size}. New: {new_label}, {new_size}.")];
    if !filters.is_empty() {
        blocks.push(format!("With {}.", code(&filters.join(" "))));
    }
    let mut tables = Tables::of(comparison, new, all);
    if !all {
        tables.omitted += tables.self_times.len().saturating_sub(MAX_ROWS);
        tables.self_times.truncate(MAX_ROWS);
    }
    if !tables.totals.is_empty() {
        let estimated = if new.has_stacks() { "" } else { ", estimated" };
        blocks.extend([format!("**Total time per run**, with callees{estimated}"), table(&tables.totals)]);
    }
    blocks.push(format!("**Self time and calls per run**, {} clock", new.clock.name()));
    blocks.extend([table(&tables.self_times), wording.tally()]);
    if tables.omitted > 0 {
        blocks.push(format!("`--all` lists {}.", units::counted(tables.omitted as u64, "more function")));
    }
    if !tables.arcs.is_empty() {
        let arcs = tables.arcs.iter().map(|arc| {
            format!("- {}: {}", wording.arc(arc), rows::calls(Some(arc.base_calls), Some(arc.new_calls)))
        });
        blocks
            .extend(["**Calls that changed most**, per run".to_owned(), arcs.collect::<Vec<_>>().join("\n")]);
    }
    let text = anstream::adapter::strip_str(&findings::render(&comparison.caveats, NAME_WIDTH)).to_string();
    if !text.is_empty() {
        let lines: Vec<_> = text.lines().take(if all { usize::MAX } else { MAX_FINDING_LINES }).collect();
        let fence = "`".repeat((longest_ticks(&text) + 1).max(3));
        blocks.push(format!("{fence}text\n{}\n{fence}", lines.join("\n")));
    }
    blocks
}

fn table(rows: &[Row]) -> String {
    let has_calls = rows.iter().any(|row| !row.cells[HEADINGS.len() - 1].is_empty());
    let columns = HEADINGS.len() - usize::from(!has_calls);
    let line = |row: &Row| {
        let module =
            row.module.map(|module| format!(" in {}", code(&names::shorten_path(module, NAME_WIDTH / 2))));
        let name = code(&names::shorten(row.name, NAME_WIDTH)) + &module.unwrap_or_default();
        // A bar ends a cell even in code. Parsers disagree on one that follows two backslashes.
        let name = name.replace("\\|", "\\ |").replace('|', "\\|");
        format!("\n| {name}{} | {} |", row.remark, row.cells[..columns].join(" | "))
    };
    let head =
        format!("| function | {} |\n| :-- |{}", HEADINGS[..columns].join(" | "), " --: |".repeat(columns));
    head + &rows.iter().map(line).collect::<String>()
}

/// Safe text as a code span.
fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_ticks(text) + 1);
    let gap = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}
