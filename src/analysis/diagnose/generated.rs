//! The finding about generated code that has no names.

use super::Times;
use crate::profile::{Finding, GENERATED_CODE, Profile};

const NAMELESS_PERCENT: f64 = 10.0;

/// How the names of a runtime's modules start, and how to make it write a perf map.
const RUNTIMES: [(&[&str], &str); 7] = [
    (&["node", "libnode."], "Start Node.js with --perf-basic-prof --interpreted-frames-native-stack"),
    (
        &["libjvm."],
        "Start Java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit; if it \
         outlives the recording, also run `jcmd PID Compiler.perfmap` while it is recorded",
    ),
    (&["libcoreclr."], "Start .NET with DOTNET_PerfMapEnabled=1 in its environment"),
    (&["beam."], "Start Erlang with +JPperf map"),
    (&["ruby", "libruby"], "Start Ruby with --yjit-perf"),
    (&["deno"], "Start Deno with --v8-flags=--perf-basic-prof"),
    (&["python", "libpython"], "If that is Python's own code, start Python 3.12 or later with -X perf"),
];

pub fn findings(profile: &Profile, times: &Times) -> Vec<Finding> {
    let nameless = times.by_function().filter(|&(function, _)| profile[function].name == GENERATED_CODE);
    let share = times.percent(nameless.map(|(_, seconds)| seconds).sum());
    let is_explained =
        profile.runs.iter().flat_map(|run| &run.notes).any(|note| note.code == "perf-map-ignored");
    if share <= NAMELESS_PERCENT || share / 100.0 * times.samples < 3.0 || is_explained {
        return Vec::new();
    }
    let is_loaded = |start: &&str| profile.modules.iter().any(|module| module.name().starts_with(start));
    let cure = RUNTIMES.iter().find(|(modules, _)| modules.iter().any(is_loaded)).map_or(
        "Have the runtime write that file, with a line `START SIZE NAME` for each function, the numbers in hexadecimal",
        |&(_, cure)| cure,
    );
    let evidence = format!(
        "{share:.0}% of the time is in code that was generated as the program ran, and that no \
         /tmp/perf-PID.map names."
    );
    vec![Finding::advice("generated-code-unnamed", evidence).cure(format!("{cure}."))]
}
