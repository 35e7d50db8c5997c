//! The table of spans. Each sample row owns a list of them, in order of time.

use super::column::{Column, column};
use super::{DecodeError, damaged, schema};
use crate::profile::timeline::Span;
use crate::profile::{Profile, Sample, limits};

pub fn write(profile: &Profile) -> schema::Spans {
    let lists: Vec<&[Span]> = profile.samples.iter().map(|sample| profile.spans_of(sample)).collect();
    let spans = || lists.iter().copied().flatten();
    let delays = lists.iter().flat_map(|spans| {
        spans.iter().scan(0, |previous, span| Some(span.start - std::mem::replace(previous, span.start)))
    });
    schema::Spans {
        rows: spans().count() as u64,
        owned: column(lists.iter().filter(|_| !profile.timeline.is_empty()), |spans| spans.len() as u64),
        delay: column(delays, |delay| delay),
        weight: column(spans(), |span| span.weight),
        // Most spans are as long as their weight, so this compresses to almost nothing.
        slack: column(spans(), |span| (span.end - span.start).wrapping_sub(span.weight).cast_signed()),
    }
}

/// Times and weights are checked afterwards.
pub fn read(mut table: schema::Spans, samples: &[Sample]) -> Result<Vec<Span>, DecodeError> {
    limits::SPANS.check(table.rows)?;
    let mut spans = Vec::new();
    for sample in samples {
        let owned: u64 = table.owned.pop_or_default()?;
        table.rows =
            table.rows.checked_sub(owned).ok_or_else(|| damaged("a list is longer than its table"))?;
        let mut start = 0u64;
        for _ in 0..owned {
            start = start.saturating_add(table.delay.pop()?);
            let weight: u64 = table.weight.pop()?;
            let end = start.saturating_add(weight.saturating_add_signed(table.slack.pop()?));
            spans.push(Span { of: sample.key(), start, end, weight });
        }
    }
    spans.sort();
    Ok(spans)
}
