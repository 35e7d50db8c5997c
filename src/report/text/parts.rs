//! Tables that divide the time by something other than function: groups and source lines.

use super::Order;
use super::cells::{Mark, count_if_any, heat, share_columns};
use super::page::{BOLD, PLAIN, Page};
use super::table::{self, Cell, Column, Name, Need, Row};
use crate::analysis::groups::{self, Group, Grouping};
use crate::analysis::lines::{self, Line};
use crate::analysis::summary::Share;
use crate::profile::Clock;
use crate::report::{names, titles, units};

/// The functions listed under each group.
const MEMBERS: usize = 3;

pub fn groups(page: &mut Page, grouping: Grouping) {
    let groups = groups::of(page.profile, grouping);
    let shown = groups.len().min(page.limit(super::DEFAULT_ROWS));
    let mut rows = Vec::new();
    for group in &groups[..shown] {
        let mut calls = count_if_any(group.calls);
        if group.calls_are_lower_bound {
            calls.text.insert_str(0, page.mark(Mark::LowerBound));
        }
        let rest = [page.share_if_any(group.total, PLAIN), vec![calls]];
        let cells = [own_cells(page, &group.own), rest.concat()].concat();
        rows.push(Row::new(cells, group_name(group, grouping)).styled(BOLD));
        for (id, share) in group.functions.iter().take(page.limit(MEMBERS)) {
            let name = if grouping.is_of_code() { Name::Member(*id) } else { Name::Function(*id) };
            rows.push(Row::new(own_cells(page, share), name).after("  "));
        }
    }
    let columns = [
        share_columns("self", Need::Medium),
        [("running", Need::Medium), ("waiting", Need::Medium), ("kernel", Need::Low), ("ready", Need::Low)]
            .map(|(heading, need)| Column::under("self", heading, need))
            .into(),
        share_columns("total", Need::Low),
        vec![Column::under("", "calls", Need::Low)],
    ];
    page.heading(&format!("By {}", grouping.name()), "each with its top functions");
    write_or_excuse(page, &columns.concat(), grouping.name(), &rows);
    page.more(groups.len() - shown, grouping.name());
}

fn own_cells(page: &Page, own: &Share) -> Vec<Cell> {
    let mut cells = page.share(own, heat(own));
    cells.extend(match page.profile.clock {
        Clock::Wall => [own.running_seconds(), own.waiting_seconds].map(|seconds| page.time_cell(seconds)),
        Clock::Cpu => Default::default(),
    });
    cells.extend([page.kernel_cell(own), page.ready_cell(own)]);
    cells
}

fn group_name(&Group { identity, members, .. }: &Group, grouping: Grouping) -> Name {
    if grouping.is_of_code() {
        return match identity.module {
            Some(module) => Name::Text(format!("{module} (no source)")),
            None => Name::Path(identity.name.unwrap_or_default().to_owned()),
        };
    }
    // A process's first thread has the process's id.
    let pid = identity.pid.filter(|&pid| Some(pid) != identity.tid);
    let ids = [("tid", identity.tid), ("pid", pid), ("rank", identity.rank)];
    let mut ids: Vec<String> = ids.iter().filter_map(|&(kind, id)| Some(format!("{kind} {}", id?))).collect();
    if matches!(grouping, Grouping::ThreadName | Grouping::ProcessName) {
        ids.push(units::counted(members as u64, "thread"));
    }
    let name = identity.name.filter(|name| !name.is_empty()).map(|name| match identity.arguments {
        Some(arguments) => titles::with_arguments(name, arguments),
        None => name.to_owned(),
    });
    Name::Text(match (name, ids.is_empty()) {
        (Some(name), false) => format!("{name} ({})", ids.join(", ")),
        (Some(name), true) => name,
        (None, false) => ids.join(", "),
        (None, true) => format!("(no {})", grouping.name()),
    })
}

pub fn lines(page: &mut Page) {
    let mut lines = lines::of(page.profile);
    lines.retain(|line| !page.is_start_up(line.function));
    match page.options.order {
        Order::Own => {}
        Order::Total => lines.sort_by(|a, b| b.seconds().total_cmp(&a.seconds())),
        Order::Calls => lines.sort_by_key(|line| std::cmp::Reverse(line.calls)),
    }
    let shown = lines.len().min(page.limit(super::DEFAULT_ROWS));
    let rows: Vec<Row> = lines[..shown].iter().map(|line| line_row(page, line)).collect();
    let columns = [
        share_columns("self", Need::Medium),
        share_columns("total", Need::Spare),
        vec![
            Column::under("calls", "made", Need::Medium),
            Column { flush_left: true, ..Column::new("line") },
        ],
    ];
    page.heading("Source lines", page.options.order.in_words());
    write_or_excuse(page, &columns.concat(), "function", &rows);
    page.more(lines.len() - shown, "line");
    if !lines.is_empty() && lines.iter().all(|line| line.line.is_none()) {
        page.paragraph("The profile has no line numbers; build the program with -g and run it again.");
    }
}

fn line_row(page: &Page, line: &Line) -> Row {
    let room = if page.options.full_names { usize::MAX } else { page.options.width / 4 };
    let place = line.line.map_or_else(
        || "(no line)".to_owned(),
        |at| names::shorten_path(&format!("{}:{}", page.profile[at.file].name(), at.line), room),
    );
    let rest = vec![count_if_any(line.calls), Cell::new(place, PLAIN)];
    let cells = [page.share(&line.own, heat(&line.own)), page.share_if_any(line.total, PLAIN), rest];
    Row::new(cells.concat(), Name::Function(line.function))
}

fn write_or_excuse(page: &mut Page, columns: &[Column], name_heading: &str, rows: &[Row]) {
    if rows.is_empty() {
        page.paragraph("Nothing was sampled or counted.");
    } else {
        table::write(page, columns, name_heading, rows);
    }
}
