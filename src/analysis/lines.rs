//! Time and calls by source line.

use std::collections::BTreeMap;

use super::summary::{Share, Shares};
use crate::profile::{FunctionId, LocationId, Profile, SourceLine};

/// One line as one function has it: a template or a macro can put a line in several.
#[derive(Clone, Debug)]
pub struct Line {
    pub function: FunctionId,
    /// `None` stands for all the function's code that has no line information.
    pub line: Option<SourceLine>,
    pub own: Share,
    /// With the calls made from the line; `None` for a gmon file, which has no stacks to tell it.
    pub total: Option<Share>,
    /// Calls made from the line; `None` if none was counted.
    pub calls: Option<u64>,
}

/// The time and calls of some locations together, with the meanings that they have in a [`Line`].
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub own: Share,
    pub total: Option<Share>,
    pub calls: Option<u64>,
}

/// The figures of each of `rows`, among which `row_of` divides the locations.
pub fn figures(profile: &Profile, rows: usize, row_of: impl Fn(LocationId) -> Option<usize>) -> Vec<Figures> {
    let shares = Shares::new(profile);
    let own = shares.own(rows, |sample| row_of(profile[sample.stack].location));
    let total = shares.total(rows, |stack| row_of(profile[stack].location));
    let row = |(own, total)| Figures { own, total: profile.has_stacks().then_some(total), calls: None };
    let mut figures: Vec<Figures> = own.into_iter().zip(total).map(row).collect();
    for call in &profile.calls {
        if let Some(row) = call.site.and_then(&row_of) {
            let calls = &mut figures[row].calls;
            *calls = Some(calls.unwrap_or(0).saturating_add(call.count));
        }
    }
    figures
}

/// The lines that have time or calls, by self time and then total time.
pub fn of(profile: &Profile) -> Vec<Line> {
    gathered(profile, |function| function)
}

/// The same, with the lines of each function counted as those of its `owner`.
pub fn gathered(profile: &Profile, owner: impl Fn(FunctionId) -> FunctionId) -> Vec<Line> {
    let place = |at: usize| (owner(profile.locations[at].function), profile.locations[at].line);
    let mut places: BTreeMap<_, usize> = (0..profile.locations.len()).map(|at| (place(at), 0)).collect();
    places.values_mut().enumerate().for_each(|(row, slot)| *slot = row);
    let rows: Vec<usize> = (0..profile.locations.len()).map(|at| places[&place(at)]).collect();
    let figures = figures(profile, places.len(), |location| Some(rows[location.index()]));
    let mut lines: Vec<Line> = (places.into_keys().zip(figures))
        .map(|((function, line), Figures { own, total, calls })| Line { function, line, own, total, calls })
        .collect();
    lines.retain(|line| line.seconds() > 0.0 || line.calls.is_some());
    lines.sort_by(|a, b| {
        (b.own.seconds.total_cmp(&a.own.seconds))
            .then(b.seconds().total_cmp(&a.seconds()))
            .then(b.calls.cmp(&a.calls))
    });
    lines
}

impl Line {
    pub fn figures(&self) -> Figures {
        Figures { own: self.own, total: self.total, calls: self.calls }
    }

    /// The total time where it is known, else the self time.
    pub fn seconds(&self) -> f64 {
        self.total.unwrap_or(self.own).seconds
    }
}
