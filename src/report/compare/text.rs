//! A comparison for a terminal. It carries ANSI styles, which the caller may strip.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Color, Style};

use crate::analysis::compare::{Change, Comparison, FunctionChange, Presence, Side, Verdict};
use crate::profile::{Ending, Profile, Run};
use crate::report::columns::{Cell, Column, Figures, Need};
use crate::report::findings::{self, wrapped};
use crate::report::{names, units};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const DEFAULT_ROWS: usize = 20;
/// Names are cut no shorter than this: the calls, then the intervals, go first.
const MIN_NAME_WIDTH: usize = 20;

pub struct Options {
    pub width: usize,
    /// Whether to list every function, and not only those that changed most.
    pub all: bool,
}

/// `labels` and `profiles` are those of the base and then the new profile.
pub fn render(
    comparison: &Comparison,
    labels: [&str; 2],
    profiles: [&Profile; 2],
    options: &Options,
) -> String {
    let unit = &profiles[1].unit;
    let mut text = side("Base", labels[0], &comparison.base, options.width)
        + &side("New", labels[1], &comparison.new, options.width);
    text += &format!("\n{BOLD}Self time and calls per run{BOLD:#}, {} clock\n", profiles[1].clock.name());

    let shown = choose(&comparison.functions, options.all);
    let mut rows = vec![Row::new(&comparison.total, unit, String::new(), "(all)")];
    let program = program_name(profiles[1]);
    rows.extend(shown.iter().map(|function| Row::of(function, unit, program)));
    text += &table(&rows, options.width);
    if let hidden @ 1.. = comparison.functions.len() - shown.len() {
        let more = units::counted(hidden as u64, "more function");
        text += &wrapped(&format!("… {more}; see them with --all"), DIM, 0, options.width);
    }
    text += "\n";
    text += &wrapped(&conclusion(comparison), BOLD, 0, options.width);
    if !comparison.caveats.is_empty() {
        text += "\n";
    }
    text + &findings::render(&comparison.caveats, options.width)
}

fn side(role: &str, label: &str, side: &Side, width: usize) -> String {
    let (runs, samples) =
        (units::counted(side.trials as u64, "run"), units::counted(side.samples.round() as u64, "sample"));
    let facts = format!(": {runs}, {samples}");
    let label = names::shorten_path(label, width.saturating_sub(6 + facts.len()).max(MIN_NAME_WIDTH));
    format!("{DIM}{role:6}{DIM:#}{label}{facts}\n")
}

/// The one executable, whose name would only repeat on every row.
fn program_name(profile: &Profile) -> Option<&str> {
    let mut names = profile.modules.iter().filter(|module| module.is_executable).map(|module| module.name());
    names.next().filter(|&first| names.all(|name| name == first))
}

/// Every function with a verdict, the largest changes in time, and the largest of the other changes.
fn choose(functions: &[FunctionChange], all: bool) -> Vec<&FunctionChange> {
    let calls = |function: &FunctionChange| function.added_calls().unwrap_or(0.0).abs();
    let mut chosen: Vec<bool> = (functions.iter().enumerate())
        .map(|(rank, function)| {
            let has_time = function.time.base_seconds + function.time.new_seconds > 0.0;
            all || function.time.verdict != Verdict::Unclear || has_time && rank < DEFAULT_ROWS
        })
        .collect();
    let differs = |&at: &usize| calls(&functions[at]) > 0.0 || functions[at].presence != Presence::Both;
    let mut others: Vec<usize> = (0..functions.len()).filter(|&at| !chosen[at]).filter(differs).collect();
    others.sort_by(|&a, &b| calls(&functions[b]).total_cmp(&calls(&functions[a])));
    others.into_iter().take(DEFAULT_ROWS / 2).for_each(|at| chosen[at] = true);
    functions.iter().zip(chosen).filter_map(|(function, is_chosen)| is_chosen.then_some(function)).collect()
}

struct Row<'a> {
    cells: [Cell; 6],
    name: &'a str,
    /// Unless it goes without saying.
    module: Option<&'a str>,
    presence: Presence,
}

impl<'a> Row<'a> {
    fn new(change: &Change, unit: &str, calls: String, name: &'a str) -> Self {
        let interval =
            change.percent_interval.map(|[low, high]| format!("{} to {}", signed(low), signed(high)));
        let plain = |text: String| Cell::new(text, Style::new());
        let cells = [
            plain(units::amount(change.base_seconds, unit)),
            plain(units::amount(change.new_seconds, unit)),
            plain(change.percent.map(signed).unwrap_or_default()),
            plain(interval.unwrap_or_default()),
            Cell::new(format!("{:7}", change.verdict.name()), style(change.verdict)),
            plain(calls),
        ];
        Self { cells, name, module: None, presence: Presence::Both }
    }

    fn of(function: &'a FunctionChange, unit: &str, program: Option<&str>) -> Self {
        let FunctionChange { name, module, time, presence, .. } = function;
        let is_evident = Some(module.as_str()) == program || name.starts_with(&format!("{module}+0x"));
        let module = (!is_evident).then(|| module.trim_matches(['[', ']']));
        Self { module, presence: *presence, ..Self::new(time, unit, calls(function), name) }
    }

    /// The name and what follows it, in `room` columns. The module gets only what the name leaves.
    fn label(&self, room: usize) -> String {
        let presence = match self.presence {
            Presence::Both => "",
            Presence::New => " (new)",
            Presence::Vanished => " (vanished)",
        };
        let room = room.max(MIN_NAME_WIDTH) - presence.len();
        let name = names::shorten(self.name, room);
        let module = names::safe(self.module.unwrap_or_default());
        let stem = module.split_once(".so").map_or(&*module, |(stem, _)| stem);
        let fits = |form: &&str| !form.is_empty() && names::width(&name) + names::width(form) + 3 <= room;
        let module =
            [&module, stem].into_iter().find(fits).map(|form| format!(" [{form}]")).unwrap_or_default();
        format!("{name}{DIM}{module}{presence}{DIM:#}")
    }
}

fn signed(percent: f64) -> String {
    let decimals = usize::from(percent.abs() < 9.95);
    format!("{percent:+.decimals$}%")
}

fn calls(function: &FunctionChange) -> String {
    let count = |mean: Option<f64>| match mean {
        None => "?".to_owned(),
        Some(mean) if mean.fract() == 0.0 || mean >= 1000.0 => units::count(mean.round() as u64),
        Some(mean) => format!("{mean:.2}"),
    };
    match (function.base_calls, function.new_calls) {
        (None, None) => String::new(),
        (base, new) if base == new => count(base),
        (base, new) => format!("{} → {}", count(base), count(new)),
    }
}

fn table(rows: &[Row], width: usize) -> String {
    let columns = [
        Column::new("base"),
        Column::new("new"),
        Column::new("change"),
        Column::under("", "95% interval", Need::Medium),
        Column { flush_left: true, ..Column::new("verdict") },
        Column::under("", "calls", Need::Low),
    ];
    let mut figures = Figures::new(&columns, rows.iter().map(|row| &row.cells[..]));
    let room = figures.make_room(width, MIN_NAME_WIDTH, Need::High);
    let line = |row: &Row| format!("{}{}\n", figures.row(&row.cells), row.label(room));
    format!("{DIM}{}function{DIM:#}\n", figures.headings()) + &rows.iter().map(line).collect::<String>()
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Slower => BOLD.fg_color(Some(Color::Ansi(AnsiColor::Red))),
        Verdict::Faster => BOLD.fg_color(Some(Color::Ansi(AnsiColor::Green))),
        Verdict::Unclear => DIM,
    }
}

fn conclusion(comparison: &Comparison) -> String {
    let with = |verdict| comparison.functions.iter().filter(|it| it.time.verdict == verdict).count() as u64;
    let total = match (comparison.total.verdict, comparison.total.percent) {
        (Verdict::Unclear, _) => "No change in the total time can be told from noise.".to_owned(),
        (Verdict::Faster, Some(percent)) => format!("The program takes {:.0}% less time.", -percent),
        (_, Some(percent)) => format!("The program takes {percent:.0}% more time."),
        (_, None) => "The program takes more time.".to_owned(),
    };
    let functions = match (with(Verdict::Slower), with(Verdict::Faster)) {
        (0, 0) => "No function is clearly slower or faster".to_owned(),
        (slower, faster) => format!("Functions: {slower} slower and {faster} faster"),
    };
    format!("{total} {functions}, allowing for the number compared.")
}

/// What exceeds a gate of `percent`, as a sentence; `None` if nothing does.
pub fn gate_failure(comparison: &Comparison, percent: f64) -> Option<String> {
    const NAMED: usize = 5;
    let total = comparison.total.is_regression_above(percent).then_some(("the total", &comparison.total));
    let functions = comparison.regressions(percent).map(|function| (function.name.as_str(), &function.time));
    let describe = |(name, change): (&str, &Change)| {
        format!("{} ({})", names::shorten(name, 60), change.percent.map_or("from no time".to_owned(), signed))
    };
    let mut culprits: Vec<String> = total.into_iter().chain(functions).map(describe).collect();
    if culprits.len() > NAMED {
        let others = culprits.split_off(NAMED);
        culprits.push(format!("and {} more", others.len()));
    }
    (!culprits.is_empty())
        .then(|| format!("significantly slower by more than {percent}%: {}", culprits.join(", ")))
}

/// Why a new build that crashes early, and so looks faster, does not pass the gate.
pub fn new_failure(base: &Profile, new: &Profile) -> Option<String> {
    let known: BTreeSet<_> = base.runs.iter().map(Run::how_it_ended).collect();
    let failed = new.runs.iter().filter(|run| run.ending.is_some_and(|ending| ending != Ending::Exit(0)));
    let ending = failed.map(Run::how_it_ended).find(|ending| !known.contains(ending))?;
    Some(format!("a run failed as none of the base did ({ending}); mend the program and record it again"))
}
