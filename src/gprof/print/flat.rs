//! The flat profile.

use super::names::Names;
use super::page::Page;
use super::prose;
use crate::gprof::report::Report;

/// The prefixes for times per call, and what each multiplies a time by.
const PREFIXES: [(u8, f64); 11] = [
    (b'T', 1e-12),
    (b'G', 1e-9),
    (b'M', 1e-6),
    (b'K', 1e-3),
    (b' ', 1.0),
    (b'm', 1e3),
    (b'u', 1e6),
    (b'n', 1e9),
    (b'p', 1e12),
    (b'f', 1e15),
    (b'a', 1e18),
];
const MILLI: (u8, f64) = PREFIXES[5];

pub fn print(report: &Report<'_>, names: &Names, page: &mut Page<'_>) {
    let (options, tally, graph) = (report.options, &report.tally, &report.figures.graph);
    let (prefix, factor) = if options.traditional { MILLI } else { prefix(report) };
    page.start_report();
    print_title(report, page);
    print_headings(report, prefix, page);

    let rate = tally.timing.rate;
    let mut running = 0.0;
    for symbol in rows(report) {
        let (own, calls) = (tally.samples[symbol], graph.calls(symbol));
        running += own;
        let percent = 100.0 * own / if tally.total > 0.0 { tally.total } else { 1.0 };
        match options.traditional {
            true => page.fixed(percent, 5, 1).blanks(1).fixed(running / rate, 10, 2),
            false => page.fixed(percent, 6, 2).blanks(1).fixed(running / rate, 9, 2),
        };
        page.blanks(1).fixed(own / rate, 8, 2);
        if calls == 0 {
            page.blanks(27);
        } else {
            page.blanks(1).integer(calls, 8);
            for samples in [own, own + report.figures.times.below[symbol]] {
                page.blanks(1).fixed(factor * samples / rate / calls as f64, 8, 2);
            }
        }
        page.blanks(2)
            .text(if options.traditional { names.full_name(symbol) } else { names.name(symbol) })
            .end_line();
    }
    if !options.brief && !options.traditional {
        prose::flat(report, page);
    }
}

fn rows(report: &Report<'_>) -> Vec<usize> {
    let (symbols, samples, graph) = (&report.table.symbols, &report.tally.samples, &report.figures.graph);
    let is_row = |&symbol: &usize| {
        report.selections.flat.selects(symbol) && report.lists(symbol, report.has_samples_or_calls(symbol))
    };
    let key = |symbol: usize| (samples[symbol], graph.calls(symbol), symbols[symbol].name_key(), symbol);
    let mut keys: Vec<_> = (0..symbols.len()).filter(is_row).map(key).collect();
    keys.sort_unstable_by(|a, b| {
        b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then_with(|| (a.2, a.3).cmp(&(b.2, b.3)))
    });
    keys.into_iter().map(|(.., symbol)| symbol).collect()
}

/// The prefix that gives the longest call one to three digits before the point.
fn prefix(report: &Report<'_>) -> (u8, f64) {
    let (tally, figures) = (&report.tally, &report.figures);
    let per_call = (0..tally.samples.len()).filter(|&symbol| figures.graph.calls(symbol) > 0).map(|symbol| {
        (tally.samples[symbol] + figures.times.below[symbol]) / figures.graph.calls(symbol) as f64
    });
    let longest = per_call.fold(0.0, f64::max) / tally.timing.rate;
    PREFIXES
        .into_iter()
        .find(|(_, factor)| (1.0..1000.0).contains(&(factor * longest)))
        .unwrap_or(PREFIXES[0])
}

fn print_title(report: &Report<'_>, page: &mut Page<'_>) {
    let (options, tally) = (report.options, &report.tally);
    if options.traditional {
        if !options.brief {
            prose::flat(report, page);
        }
        report.print_granularity(page);
        if tally.total > 0.0 {
            report.print_sample_share(page, tally.total, &tally.timing.unit);
        }
    } else {
        page.text("Flat profile:\n\nEach sample counts as ").general(1.0 / tally.timing.rate);
        page.text(" ").text(options.policy.text(&tally.timing.unit)).text(".\n");
    }
    if tally.total <= 0.0 {
        page.text(" no time accumulated\n\n");
    }
}

fn print_headings(report: &Report<'_>, prefix: u8, page: &mut Page<'_>) {
    let (policy, timing) = (report.options.policy, &report.tally.timing);
    let unit = policy.text(&timing.unit);
    let cut = |width: usize| &unit[..unit.len().min(width)];
    let per_call = [&[prefix], &*policy.text(&[timing.unit_letter]), b"/call"].concat();
    page.text("  %   cumulative   self              self     total           \n");
    page.text(" time ").right(cut(9), 9).blanks(2).right(cut(8), 8).text("    calls ");
    page.right(&per_call, 8).blanks(1).right(&per_call, 8).text("  name    \n");
}
