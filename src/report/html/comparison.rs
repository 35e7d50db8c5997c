//! The page of a comparison.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::document::Document;
use super::figures::Tree;
use super::page::{FunctionInfo, Kind, ModuleInfo, Page};
use crate::analysis::compare::{self, Comparison, FunctionChange, Presence, Side};
use crate::analysis::summary::Summary;
use crate::error::Result;
use crate::profile::Profile;
use crate::report::compare::Subject;
use crate::report::compare::wording::Wording;
use crate::report::export::flame;
use crate::report::{names, titles, units};

/// More would push the flame graph off the first screen.
const MAX_CAUSES: usize = 2;

#[derive(Serialize)]
struct Data {
    whole: Change,
    rows: Vec<Row>,
    /// `seconds` is the new profile's, and `other` the base's.
    tree: Tree,
    noise: Noise,
}

/// What the flame graph needs to tell a path's change from chance.
#[derive(Serialize)]
struct Noise {
    /// What one sample adds to the time per run, in the base and in the new profile.
    sample: [f64; 2],
    /// Half the width of the interval of the whole's change, as a fraction of the whole.
    margin: f64,
}

impl Noise {
    fn of(Comparison { base, new, total, .. }: &Comparison) -> Self {
        let [low, high] = total.seconds_interval;
        let whole = total.base_seconds + total.new_seconds;
        Self {
            sample: [total.base_seconds / base.samples.max(1.0), total.new_seconds / new.samples.max(1.0)],
            margin: if whole > 0.0 { (high - low) / whole } else { 0.0 },
        }
    }
}

#[derive(Serialize)]
struct Change {
    base: f64,
    new: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interval: Option<[f64; 2]>,
    verdict: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    r#fn: usize,
    #[serde(flatten)]
    change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    base_calls: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_calls: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    presence: Option<&'static str>,
}

pub fn render(subject: &Subject) -> Result<String> {
    let Subject { comparison, profiles, labels: files, filters, breaches } = *subject;
    let sides = [&comparison.base, &comparison.new];
    let [base, new] = files.map(names::safe);
    let mut page = Page::new(Kind::Comparison, format!("{base} → {new}"), profiles[1], &comparison.caveats);
    page.facts = vec![
        ("Base", format!("{base}: {}", describe(profiles[0], sides[0]))),
        ("New", format!("{new}: {}", describe(profiles[1], sides[1]))),
        ("Sampled", titles::measure(profiles[1])),
    ];
    let wording = Wording::plain(comparison, &profiles[1].unit);
    page.facts.extend((!filters.is_empty()).then(|| ("Filters", filters.join(" "))));
    page.facts.extend(wording.causes().into_iter().take(MAX_CAUSES).map(|cause| ("Cause", cause)));
    page.facts
        .extend(breaches.unwrap_or_default().iter().map(|breach| ("Gate failed", wording.breach(breach))));
    name_functions(&mut page, comparison, profiles);
    let data = Data {
        whole: change(&comparison.total),
        rows: comparison.functions.iter().filter(|it| it.has_self_time_or_calls()).map(row).collect(),
        tree: joint_tree(profiles, sides),
        noise: Noise::of(comparison),
    };
    let mut document = Document::default();
    document.add("comparison", &data)?;
    document.add("page", &page)?;
    Ok(document.finish(&page.title))
}

fn describe(profile: &Profile, side: &Side) -> String {
    let samples = units::counted(side.samples.round() as u64, "sample");
    format!("{} of {}, {samples}", units::counted(side.trials as u64, "run"), titles::command(profile))
}

/// Lists the functions by their identity. Those that only call others have no row to name them.
fn name_functions(page: &mut Page, comparison: &Comparison, profiles: [&Profile; 2]) {
    let identities = [&comparison.base.identities, &comparison.new.identities];
    let mut named = vec![("", ""); identities.iter().copied().flatten().max().map_or(0, |last| last + 1)];
    for (profile, identities) in profiles.into_iter().zip(identities) {
        for (function, &identity) in profile.functions.iter().zip(identities) {
            named[identity] = (&function.name, profile[function.module].name());
        }
    }
    for row in &comparison.functions {
        named[row.identity] = (&row.name, &row.module);
    }
    let mut modules = FxHashMap::default();
    for (name, module) in named {
        let module = *modules.entry(module).or_insert_with(|| {
            page.modules.push(ModuleInfo::named(module));
            page.modules.len() - 1
        });
        page.functions.push(FunctionInfo::new(name, module));
    }
}

fn change(change: &compare::Change) -> Change {
    Change {
        base: change.base_seconds,
        new: change.new_seconds,
        percent: change.percent,
        interval: change.percent_interval,
        verdict: change.verdict.name(),
    }
}

fn row(row: &FunctionChange) -> Row {
    Row {
        r#fn: row.identity,
        change: change(&row.time),
        base_calls: row.base_calls,
        new_calls: row.new_calls,
        presence: match row.presence {
            Presence::Both => None,
            Presence::New => Some("new"),
            Presence::Vanished => Some("vanished"),
        },
    }
}

/// Every call path of either side, with its time per run on both.
fn joint_tree(profiles: [&Profile; 2], sides: [&Side; 2]) -> Tree {
    let mut tree = Tree::default();
    let mut known = FxHashMap::default();
    for (is_new, (profile, side)) in [false, true].into_iter().zip(profiles.into_iter().zip(sides)) {
        let mut nodes: Vec<usize> = Vec::new();
        for frame in flame::frames(profile, &Summary::of(profile)) {
            let (parent, function) =
                (frame.parent.map(|at| nodes[at]), side.identities[frame.function.index()]);
            let node = *known
                .entry((parent, function))
                .or_insert_with(|| tree.push(parent, function as u32, 0.0, 0.0));
            let column = if is_new { &mut tree.seconds } else { &mut tree.other };
            column[node] += frame.seconds / side.trials.max(1) as f64;
            nodes.push(node);
        }
    }
    tree
}
