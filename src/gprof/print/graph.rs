//! The call graph.

use std::cmp::Ordering;

use super::names::Names;
use super::page::{Digits, Page};
use super::prose;
use crate::gprof::figures::Figures;
use crate::gprof::report::Report;

const RULE: &str = "-----------------------------------------------";
const HEADING: &str = "index % time    self  children    called     name\n";
const TRADITIONAL_HEADING: &str = concat!(
    "                                  called/total       parents \n",
    "index  %time    self descendants  called+self    name    \tindex\n",
    "                                  called/total       children\n\n",
);

pub fn print(report: &Report<'_>, names: &Names, page: &mut Page<'_>) {
    let (options, figures) = (report.options, &report.figures);
    page.start_report();
    print_title(report, page);
    let mut printer = Printer {
        figures,
        names,
        page,
        rate: report.tally.timing.rate,
        total: if figures.total > 0.0 { figures.total } else { 1.0 },
        children_width: if options.traditional { 11 } else { 7 },
        lines: Vec::new(),
    };
    for &entry in figures.ranking.iter().filter(|&&entry| has_entry(report, entry)) {
        if entry < figures.graph.node_count() {
            printer.function(entry);
        } else {
            printer.cycle(entry);
        }
        let gap = if options.traditional { "\n" } else { "" };
        printer.page.text(gap).text(RULE).text(gap).end_line();
    }
    if !options.brief && !options.traditional {
        prose::graph(report, page);
    }
}

fn has_entry(report: &Report<'_>, entry: usize) -> bool {
    let (options, figures) = (report.options, &report.figures);
    let is_listed = match report.table.symbols.get(entry) {
        Some(symbol) => {
            report.lists(entry, figures.is_active(entry)) && (symbol.is_function() || !options.by_line)
        }
        None => (figures.is_active(entry) || options.show_unused) && !options.by_line,
    };
    is_listed && figures.shown[entry]
}

fn print_title(report: &Report<'_>, page: &mut Page<'_>) {
    let options = report.options;
    match (options.traditional, options.brief) {
        (true, true) => {}
        (true, false) => prose::graph(report, page),
        (false, true) => _ = page.text("\t\t\tCall graph\n\n"),
        (false, false) => _ = page.text("\t\t     Call graph (explanation follows)\n\n"),
    }
    report.print_granularity(page);
    if report.figures.total > 0.0 {
        report.print_sample_share(
            page,
            report.figures.total,
            options.policy.graph_unit(&report.tally.timing.unit),
        );
    } else {
        page.text(" no time propagated\n\n");
    }
    page.text(if options.traditional { TRADITIONAL_HEADING } else { HEADING });
}

/// How an arc stands to the unit of its caller, in the order in which callers are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Itself,
    SameCycle,
    Beyond,
}

/// The line for a caller or a callee.
struct ArcLine<'a> {
    /// Of the function at the other end.
    name: &'a [u8],
    reach: Reach,
    times: (f64, f64),
    count: u64,
    /// All the calls to the callee's unit.
    out_of: u64,
}

impl ArcLine<'_> {
    fn weigh(&self, other: &Self) -> Ordering {
        let time = |line: &Self| if line.reach == Reach::Beyond { line.times.0 + line.times.1 } else { 0.0 };
        self.reach
            .cmp(&other.reach)
            .then(time(self).total_cmp(&time(other)))
            .then(self.count.cmp(&other.count))
    }
}

struct Printer<'p, 'w> {
    figures: &'p Figures,
    names: &'p Names,
    page: &'p mut Page<'w>,
    rate: f64,
    total: f64,
    children_width: usize,
    /// Kept from one entry to the next, to spare the allocation.
    lines: Vec<ArcLine<'p>>,
}

impl Printer<'_, '_> {
    fn function(&mut self, symbol: usize) {
        let graph = &self.figures.graph;
        self.gather(graph.arcs_into(symbol), symbol);
        self.lines.sort_by(ArcLine::weigh);
        if self.lines.is_empty() {
            self.page.blanks(42 + self.children_width).text("<spontaneous>").end_line();
        }
        self.arc_lines();

        self.start_own_line(symbol);
        if graph.calls(symbol) == 0 && graph.inner_calls(symbol) == 0 {
            self.page.blanks(16);
        } else {
            self.counts(symbol);
        }
        self.page.blanks(1).text(self.names.full_name(symbol)).end_line();

        self.gather(graph.arcs_from(symbol), symbol);
        self.lines.sort_by(|a, b| b.weigh(a));
        self.arc_lines();
    }

    fn cycle(&mut self, entry: usize) {
        let (figures, graph) = (self.figures, &self.figures.graph);
        self.start_own_line(entry);
        self.counts(entry);
        self.page.text(" <cycle ").integer((entry - graph.node_count() + 1) as u64, 0).text(" as a whole> [");
        self.page.integer(figures.numbers[entry].into(), 0).text("]").end_line();

        let calls = |member: usize| graph.calls(member).saturating_add(graph.inner_calls(member));
        let mut members = graph.members(entry).to_vec();
        members.sort_by(|&a, &b| {
            figures.inclusive(b).total_cmp(&figures.inclusive(a)).then(calls(b).cmp(&calls(a)))
        });
        for member in members {
            self.page.blanks(12);
            self.times((figures.times.own[member], figures.times.children[member]));
            self.counts(member);
            self.page.blanks(5).text(self.names.full_name(member)).end_line();
        }
    }

    fn start_own_line(&mut self, entry: usize) {
        let figures = self.figures;
        let number = Digits::of(figures.numbers[entry].into(), 0);
        let digits = &number.as_ref()[..number.as_ref().len().min(5)];
        // The field is six wide, so the bracket is lost from the 10,000th entry on.
        self.page.text("[").text(digits).left(if digits.len() < 5 { "]" } else { "" }, 5 - digits.len());
        self.page.blanks(1).fixed(100.0 * figures.inclusive(entry) / self.total, 5, 1);
        self.times((figures.times.own[entry], figures.times.children[entry]));
    }

    fn times(&mut self, (own, children): (f64, f64)) {
        self.page.blanks(1).fixed(own / self.rate, 7, 2).blanks(1).fixed(
            children / self.rate,
            self.children_width,
            2,
        );
    }

    fn counts(&mut self, entry: usize) {
        self.page.blanks(1).integer(self.figures.graph.calls(entry), 7);
        match self.figures.graph.inner_calls(entry) {
            0 => self.page.blanks(8),
            inner => self.page.text("+").integer_left(inner, 7),
        };
    }

    fn gather(&mut self, arcs: impl Iterator<Item = usize>, symbol: usize) {
        let (graph, times, names) = (&self.figures.graph, &self.figures.times, self.names);
        self.lines.clear();
        self.lines.extend(arcs.map(|index| {
            let arc = graph.arcs()[index];
            let unit = graph.unit_of(arc.callee);
            let reach = match arc.caller {
                caller if caller == arc.callee => Reach::Itself,
                caller if graph.unit_of(caller) == unit => Reach::SameCycle,
                _ => Reach::Beyond,
            };
            let name = names.full_name(if arc.caller == symbol { arc.callee } else { arc.caller });
            ArcLine { name, reach, times: times.arcs[index], count: arc.count, out_of: graph.calls(unit) }
        }));
    }

    fn arc_lines(&mut self) {
        for index in 0..self.lines.len() {
            let ArcLine { name, reach, times, count, out_of } = self.lines[index];
            if reach == Reach::Beyond {
                self.page.blanks(12);
                self.times(times);
                self.page.blanks(1).integer(count, 7).text("/").integer_left(out_of, 7).blanks(5);
            } else {
                self.page.blanks(22 + self.children_width).integer(count, 7).blanks(13);
            }
            self.page.text(name).end_line();
        }
    }
}
