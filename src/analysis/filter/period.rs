//! Keeping a range of time.

use crate::error::{Error, Result};
use crate::profile::timeline::{Span, microseconds, weight_of};
use crate::profile::{Period, Profile};

/// Keeps what lies between two times of each run, in seconds. Calls have no times, so none is kept.
pub fn between(mut profile: Profile, from: Option<f64>, to: Option<f64>) -> Result<Profile> {
    if from.is_none() && to.is_none() {
        return Ok(profile);
    }
    let period = checked(&profile, from.unwrap_or(0.0), to)?;
    let (from, to) = (microseconds(period.from), to.map_or(u64::MAX, microseconds));
    let inside = |span: &Span| span.weight_between(from as f64, to as f64);

    let mut samples = std::mem::take(&mut profile.samples);
    samples.retain_mut(|sample| {
        let spans = profile.spans_of(sample);
        let kept: f64 = spans.iter().map(inside).sum();
        let share = (kept / weight_of(spans)).min(1.0);
        (sample.count, sample.seconds) = (sample.count * share, sample.seconds * share);
        kept > 0.0
    });
    profile.samples = samples;
    profile.timeline.retain_mut(|span| {
        let weight = inside(span);
        (span.start, span.end, span.weight) = (span.start.max(from), span.end.min(to), weight.ceil() as u64);
        weight > 0.0
    });
    profile.calls.clear();
    profile.period = Some(period);
    super::drop_unreached_stacks(&mut profile);
    Ok(profile)
}

fn checked(profile: &Profile, from: f64, to: Option<f64>) -> Result<Period> {
    if profile.grain().is_none() {
        let which = match profile.runs.iter().filter(|run| run.grain.is_none()).count() {
            lacking if lacking < profile.runs.len() => {
                format!("{lacking} of the {} runs have", profile.runs.len())
            }
            _ => "the profile has".to_owned(),
        };
        return Err(Error::new(format!(
            "{which} no timeline, which --from and --to need: gmon data and the recordings of older versions \
             of arcprof do not say when a sample was taken; record the program again with `arcprof record`"
        )));
    }
    let elapsed = profile.elapsed_seconds();
    if let Some(to) = to.filter(|&to| to <= from) {
        return Err(Error::new(format!(
            "the range from {from} s to {to} s is empty; make --to the later time"
        )));
    }
    if from > 0.0 && from >= elapsed {
        return Err(Error::new(format!(
            "the recording ends at {elapsed:.3} s, before --from {from}; seconds count from the start of the \
             program, or from attaching"
        )));
    }
    Ok(Period { from, to: to.map_or(elapsed, |to| to.min(elapsed)) })
}
