//! speedscope's own format, with one sampled profile for each thread.

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::CREATOR;
use super::stacks::{Stacks, Weight, check_size, frame_name};
use crate::analysis::summary::Summary;
use crate::error::{Error, Result};
use crate::profile::{FunctionId, Profile};
use crate::report::{names, titles};

/// What a frame's index and its comma take, at most, in all but huge profiles.
const BYTES_PER_FRAME: usize = 7;

#[derive(Serialize)]
struct File<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    exporter: &'static str,
    name: String,
    shared: Shared,
    profiles: Vec<Sampled<'a>>,
}

#[derive(Serialize)]
struct Shared {
    frames: Vec<Frame>,
}

#[derive(Serialize)]
struct Frame {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sampled<'a> {
    r#type: &'static str,
    name: String,
    unit: &'static str,
    start_value: f64,
    end_value: f64,
    samples: Samples<'a>,
    weights: Vec<f64>,
}

/// Stacks that are spelt out only as they are written.
struct Samples<'a> {
    stacks: &'a Stacks,
    frames: &'a FxHashMap<Option<FunctionId>, usize>,
    weights: &'a [Weight],
}

impl Serialize for Samples<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.weights.iter().map(|weight| {
            self.stacks.path(weight.step).iter().map(|function| self.frames[function]).collect::<Vec<_>>()
        }))
    }
}

pub fn render(profile: &Profile, summary: &Summary) -> Result<String> {
    let stacks = Stacks::of(profile, summary);
    let sizes = stacks.sizes(|_| BYTES_PER_FRAME);
    check_size("speedscope", stacks.weights.iter().map(|weight| sizes[weight.step]))?;

    let (mut frames, mut indices) = (Vec::new(), FxHashMap::default());
    for step in &stacks.steps {
        indices.entry(step.function).or_insert_with(|| {
            frames.push(frame(profile, step.function));
            frames.len() - 1
        });
    }
    let mut threads: Vec<&[Weight]> = stacks.weights.chunk_by(|a, b| a.thread == b.thread).collect();
    if threads.is_empty() {
        // speedscope cannot open a file without a profile.
        threads.push(&[]);
    }
    let sampled = |weights| sampled(profile, Samples { stacks: &stacks, frames: &indices, weights });
    let mut profiles: Vec<Sampled> = threads.into_iter().map(sampled).collect();
    profiles.sort_by(|a, b| b.end_value.total_cmp(&a.end_value));
    let file = File {
        schema: "https://www.speedscope.app/file-format-schema.json",
        exporter: CREATOR,
        name: titles::command(profile),
        shared: Shared { frames },
        profiles,
    };
    Ok(serde_json::to_string(&file).map_err(Error::new)? + "\n")
}

fn frame(profile: &Profile, function: Option<FunctionId>) -> Frame {
    let start = function.and_then(|id| profile[id].start);
    Frame {
        name: frame_name(profile, function),
        file: start.map(|start| names::safe(&profile[start.file].path).into_owned()),
        line: start.map(|start| start.line),
    }
}

fn sampled<'a>(profile: &Profile, samples: Samples<'a>) -> Sampled<'a> {
    let thread = samples.weights.first().and_then(|weight| weight.thread);
    let weights: Vec<f64> = samples.weights.iter().map(|weight| weight.seconds).collect();
    Sampled {
        r#type: "sampled",
        name: thread.map_or_else(|| titles::command(profile), |id| titles::thread(profile, id)),
        unit: if profile.unit == "seconds" { "seconds" } else { "none" },
        start_value: 0.0,
        end_value: weights.iter().fold(0.0, |sum, seconds| sum + seconds),
        samples,
        weights,
    }
}
