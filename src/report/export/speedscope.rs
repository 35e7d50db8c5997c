//! speedscope's own format, with one sampled profile for each thread. Its samples follow each other
//! without a break, so an empty stack stands for time in which the thread was not sampled.

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::CREATOR;
use super::order::{self, Piece};
use super::stacks::{MAX_BYTES, Stacks, check_size, frame_name};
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
    /// `None` is a gap.
    steps: Vec<Option<usize>>,
}

impl Serialize for Samples<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.steps.iter().map(|step| {
            step.iter()
                .flat_map(|&step| self.stacks.path(step))
                .map(|function| self.frames[&function])
                .collect::<Vec<_>>()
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
    // Where stacks are deep, the timeline is coarsened until it fits.
    let bytes = || stacks.weights.iter().map(|weight| sizes[weight.step]);
    let spare = (MAX_BYTES - bytes().sum::<u64>()) / bytes().max().unwrap_or(1);
    let mut threads = order::by_thread(profile, &stacks, spare as usize);
    if threads.is_empty() {
        // speedscope cannot open a file without a profile.
        threads.push(Vec::new());
    }
    let seconds = |pieces: &[Piece]| pieces.iter().map(|piece| piece.seconds).sum::<f64>();
    threads.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    let profiles = threads.iter().map(|pieces| sampled(profile, &stacks, &indices, pieces)).collect();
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

fn sampled<'a>(
    profile: &Profile,
    stacks: &'a Stacks,
    frames: &'a FxHashMap<Option<FunctionId>, usize>,
    pieces: &[Piece],
) -> Sampled<'a> {
    let thread = pieces.first().and_then(|piece| stacks.weights[piece.weight].thread);
    let start = pieces.first().map_or(0.0, |piece| piece.gap);
    let (steps, weights): (Vec<_>, Vec<f64>) = (pieces.iter())
        .flat_map(|piece| [(None, piece.gap), (Some(stacks.weights[piece.weight].step), piece.seconds)])
        .skip(1)
        .filter(|&(_, seconds)| seconds > 0.0)
        .unzip();
    Sampled {
        r#type: "sampled",
        name: thread.map_or_else(|| titles::command(profile), |id| titles::thread(profile, id)),
        unit: if profile.unit == "seconds" { "seconds" } else { "none" },
        start_value: start,
        end_value: weights.iter().fold(start, |sum, seconds| sum + seconds),
        samples: Samples { stacks, frames, steps },
        weights,
    }
}
