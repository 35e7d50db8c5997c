//! The rows of a comparison's tables, whatever their format.

use crate::analysis::compare::{ArcChange, Change, Comparison, FunctionChange, Presence, Verdict};
use crate::profile::Profile;
use crate::report::units;

const DEFAULT_ROWS: usize = 20;
pub const HEADINGS: [&str; 6] = ["base", "new", "change", "95% interval", "verdict", "calls"];

pub struct Row<'a> {
    /// Under `HEADINGS`.
    pub cells: [String; HEADINGS.len()],
    pub verdict: Verdict,
    pub name: &'a str,
    /// Unless it goes without saying.
    pub module: Option<&'a str>,
    /// Such as " (new)".
    pub remark: &'static str,
}

pub struct Tables<'a> {
    /// The whole program comes first.
    pub self_times: Vec<Row<'a>>,
    /// How many functions `self_times` leaves out.
    pub omitted: usize,
    /// Those of the causes; with `all`, of every function.
    pub totals: Vec<Row<'a>>,
    /// Those that changed most.
    pub arcs: Vec<&'a ArcChange>,
}

impl<'a> Tables<'a> {
    /// `all` asks for every function and arc, and not only those that changed most.
    pub fn of(comparison: &'a Comparison, new: &'a Profile, all: bool) -> Self {
        let (unit, program) = (&*new.unit, program_name(new));
        let functions: Vec<_> =
            comparison.functions.iter().filter(|it| it.has_self_time_or_calls()).collect();
        let shown = choose(&functions, all);
        let self_row = |function: &&'a FunctionChange| {
            let verdict = if function.only_moved() { "moved" } else { function.time.verdict.name() };
            Row::of(function, &function.time, verdict, unit, program)
        };
        let whole =
            Row::new(&comparison.total, comparison.total.verdict.name(), unit, String::new(), "(all)");

        let is_cause =
            |function: &FunctionChange| comparison.causes.iter().any(|it| it.function == function.identity);
        let mut totals: Vec<_> =
            comparison.functions.iter().filter(|it| it.total.has_time() && (all || is_cause(it))).collect();
        totals.sort_by(|a, b| b.total.seconds().abs().total_cmp(&a.total.seconds().abs()));
        let total_row =
            |it: &'a FunctionChange| Row::of(it, &it.total, it.total.verdict.name(), unit, program);

        let mut arcs: Vec<_> = comparison.arcs.iter().collect();
        arcs.sort_by(|a, b| b.added().abs().total_cmp(&a.added().abs()));
        arcs.truncate(if all { usize::MAX } else { DEFAULT_ROWS / 4 });
        Self {
            self_times: std::iter::once(whole).chain(shown.iter().map(self_row)).collect(),
            omitted: functions.len() - shown.len(),
            totals: totals.into_iter().map(total_row).collect(),
            arcs,
        }
    }
}

/// The one executable, whose name would only repeat on every row.
fn program_name(profile: &Profile) -> Option<&str> {
    let mut names = profile.modules.iter().filter(|module| module.is_executable).map(|module| module.name());
    names.next().filter(|&first| names.all(|name| name == first))
}

/// Every function with a verdict, the largest changes in time, and the largest of the other changes.
fn choose<'a>(functions: &[&'a FunctionChange], all: bool) -> Vec<&'a FunctionChange> {
    let calls = |function: &FunctionChange| function.added_calls().unwrap_or(0.0).abs();
    let mut chosen: Vec<bool> = (functions.iter().enumerate())
        .map(|(rank, it)| {
            all || it.time.verdict != Verdict::Unclear || it.time.has_time() && rank < DEFAULT_ROWS
        })
        .collect();
    let differs = |&at: &usize| calls(functions[at]) > 0.0 || functions[at].presence != Presence::Both;
    let mut others: Vec<usize> = (0..functions.len()).filter(|&at| !chosen[at]).filter(differs).collect();
    others.sort_by(|&a, &b| calls(functions[b]).total_cmp(&calls(functions[a])));
    others.into_iter().take(DEFAULT_ROWS / 2).for_each(|at| chosen[at] = true);
    functions.iter().zip(chosen).filter_map(|(&function, is_chosen)| is_chosen.then_some(function)).collect()
}

impl<'a> Row<'a> {
    fn new(change: &Change, verdict: &str, unit: &str, calls: String, name: &'a str) -> Self {
        let interval =
            change.percent_interval.map(|[low, high]| format!("{} to {}", signed(low), signed(high)));
        let cells = [
            units::amount(change.base_seconds, unit),
            units::amount(change.new_seconds, unit),
            change.percent.map(signed).unwrap_or_default(),
            interval.unwrap_or_default(),
            verdict.to_owned(),
            calls,
        ];
        Self { cells, verdict: change.verdict, name, module: None, remark: "" }
    }

    fn of(
        function: &'a FunctionChange,
        change: &Change,
        verdict: &str,
        unit: &str,
        program: Option<&str>,
    ) -> Self {
        let FunctionChange { name, module, base_calls, new_calls, .. } = function;
        let is_evident = Some(module.as_str()) == program || name.starts_with(&format!("{module}+0x"));
        let module = (!is_evident).then(|| module.trim_matches(['[', ']']));
        let remark = match function.presence {
            Presence::Both => "",
            Presence::New => " (new)",
            Presence::Vanished => " (vanished)",
        };
        Self { module, remark, ..Self::new(change, verdict, unit, calls(*base_calls, *new_calls), name) }
    }
}

pub fn signed(percent: f64) -> String {
    let decimals = usize::from(percent.abs() < 9.95);
    format!("{percent:+.decimals$}%")
}

/// `100 → 5,000`, or one number if they agree.
pub fn calls(base: Option<f64>, new: Option<f64>) -> String {
    let count = |mean: Option<f64>| match mean {
        None => "?".to_owned(),
        Some(mean) if mean.fract() == 0.0 || mean >= 1000.0 => units::count(mean.round() as u64),
        Some(mean) => format!("{mean:.2}"),
    };
    match (base, new) {
        (None, None) => String::new(),
        _ if base == new => count(base),
        _ => format!("{} → {}", count(base), count(new)),
    }
}
