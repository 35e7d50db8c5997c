//! The call graph in Graphviz's language.

use super::ESTIMATE_NOTE;
use super::drawing::{Drawing, is_in_cycle};
use crate::analysis::summary::{Arc, Summary};
use crate::profile::{FunctionId, Profile};
use crate::report::{names, titles, units};

const NAME_COLUMNS: usize = 60;
const TITLE_COLUMNS: usize = 120;
const CYCLE_COLOUR: &str = "#8344c9";

/// Draws at most `limit` functions.
pub fn render(profile: &Profile, summary: &Summary, limit: usize) -> String {
    let ranked = summary.ranked(profile);
    let drawing = Drawing::of(profile, summary, &ranked, limit);
    let mut title = vec![
        names::clip(&titles::command(profile), TITLE_COLUMNS),
        format!(
            "{}: {}; {} of {} drawn",
            titles::measure(profile),
            titles::amount(profile, summary.total_seconds),
            units::count(drawing.functions.len() as u64),
            units::counted(ranked.len() as u64, "function"),
        ),
    ];
    title.extend(summary.estimated.then(|| format!("≈ {ESTIMATE_NOTE}")));

    let mut text =
        format!("digraph calls {{\n  graph [fontname=Helvetica, labelloc=t, label={}];\n", label(&title));
    text += "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\"];\n";
    text += "  edge [fontname=Helvetica, fontsize=10, color=\"#626c7b\"];\n";
    text.extend(drawing.functions.iter().map(|&id| node(profile, summary, id)));
    text.extend(drawing.arcs.iter().map(|&arc| edge(profile, summary, &summary.arcs[arc])));
    text.extend(
        drawing.detours.iter().map(|(from, to)| format!("  f{} -> f{} [style=dotted];\n", from.0, to.0)),
    );
    text + "}\n"
}

/// A quoted label from lines that are safe to print. Graphviz reads entities in plain labels too.
fn label(lines: &[String]) -> String {
    let escape = |line: &String| line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join(r"\n"))
}

fn estimate_mark(summary: &Summary) -> &'static str {
    if summary.estimated { "≈" } else { "" }
}

fn node(profile: &Profile, summary: &Summary, id: FunctionId) -> String {
    let row = &summary[id];
    let (total, own) = (units::percent(row.total.percent), units::percent(row.own.percent));
    let mut lines = vec![
        names::shorten(&profile[id].name, NAME_COLUMNS),
        format!("total {}{total}%, self {own}%", estimate_mark(summary)),
    ];
    let at_least = if profile[id].calls_are_lower_bound { "≥" } else { "" };
    lines.extend(row.calls.map(|calls| format!("{at_least}{}", units::counted(calls, "call"))));
    lines.extend(row.cycle.map(|cycle| format!("cycle {}", cycle + 1)));
    let saturation = 0.7 * (row.own.percent / 100.0).sqrt();
    let border =
        if row.cycle.is_some() { format!(", color=\"{CYCLE_COLOUR}\", penwidth=2") } else { String::new() };
    format!("  f{} [label={}, fillcolor=\"0.06 {saturation:.3} 1\"{border}];\n", id.0, label(&lines))
}

fn edge(profile: &Profile, summary: &Summary, arc: &Arc) -> String {
    let time = format!("{}{}", estimate_mark(summary), titles::amount(profile, arc.total.seconds));
    let lines =
        [(arc.total.seconds > 0.0).then_some(time), arc.calls.map(|calls| units::counted(calls, "call"))];
    let lines: Vec<String> = lines.into_iter().flatten().collect();
    let width = 1.0 + 3.0 * (arc.total.percent / 100.0).sqrt();
    let in_cycle = is_in_cycle(summary, arc);
    let colour = if in_cycle { format!(", color=\"{CYCLE_COLOUR}\"") } else { String::new() };
    format!(
        "  f{} -> f{} [label={}, penwidth={width:.2}{colour}];\n",
        arc.caller.0,
        arc.callee.0,
        label(&lines)
    )
}
