//! Shapes that a test cannot record in reasonable time. tests/export/ has the real consumers.

use super::*;
use crate::analysis::summary::Summary;
use crate::profile::*;
use crate::report::html;
use crate::report::view::Subject;

/// Two functions that call each other `depth` frames deep, with 1 ms at every `step`th depth.
fn chain(depth: usize, step: usize) -> Profile {
    let mut builder = Builder::new(Origin::Recording, Clock::Cpu);
    let run = builder.run(Run::default());
    let process = builder.process(Process {
        run,
        pid: 1,
        name: "deep".into(),
        executable: None,
        arguments: Arguments::default(),
    });
    let thread = builder.thread(Thread { process, tid: 1, name: "deep".into() });
    let module = builder.module(Module { path: "deep".into(), is_executable: true, ..Module::default() });
    let locations = ["ping", "pong"].map(|name| {
        let (name, symbol) = (name.to_owned(), name.to_owned());
        let function = Function {
            name,
            symbol,
            module,
            address: None,
            start: None,
            aliases: Vec::new(),
            calls_are_lower_bound: false,
        };
        let function = builder.function(function);
        builder.location(Location { address: LinkAddr(0), function, line: None, inlined: Vec::new() })
    });
    let mut parent = None;
    for level in 1..=depth {
        let stack = builder.stack(parent, locations[(level - 1) % 2]);
        if level % step == 0 {
            builder.sample(Sample {
                thread,
                stack,
                state: State::Running,
                cut: false,
                count: 1.0,
                seconds: 1e-3,
            });
        }
        parent = Some(stack);
    }
    builder.finish()
}

#[test]
fn no_format_recurses_on_the_depth_of_a_stack() {
    // A frame of our own for each of the profile's would not fit in this stack.
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let export = small_stack.spawn(|| {
        let profile = chain(20_000, 20_000);
        let summary = Summary::of(&profile);
        assert_eq!(
            folded::render(&profile, &summary, folded::Names::Full).unwrap().matches("ping;pong").count(),
            10_000
        );
        assert_eq!(speedscope::render(&profile, &summary).unwrap().matches("0,1").count(), 10_000);
        assert!(firefox::render(&profile, &summary).unwrap().contains("\"length\":20000"));
        assert!(callgrind::render(&profile, &summary).ends_with("totals: 1000\n"));
        assert!(svg::render(&profile, &summary).contains("cut at 500 of 20,000 levels"));
        assert!(pprof::render(&profile, &[]).is_ok());
        assert!(html::report(&Subject::unfiltered(&profile, &summary, &[]), &[], None).is_ok());
    });
    export.unwrap().join().unwrap();
}

#[test]
fn formats_that_repeat_stacks_refuse_to_grow_past_their_limit() {
    let profile = chain(30_000, 1);
    let summary = Summary::of(&profile);
    let refusals = [
        folded::render(&profile, &summary, folded::Names::Full).unwrap_err(),
        speedscope::render(&profile, &summary).unwrap_err(),
        pprof::render(&profile, &[]).unwrap_err(),
    ];
    for refusal in refusals {
        assert!(refusal.to_string().contains("where the limit is 512"), "{refusal}");
    }
    assert!(firefox::render(&profile, &summary).unwrap().len() < 2 << 20);
    assert!(callgrind::render(&profile, &summary).len() < 1000);
}

#[test]
fn threads_that_share_a_deep_stack_are_too_much_for_firefox() {
    let mut profile = chain(20_000, 20_000);
    profile.threads = vec![profile.threads[0].clone(); 300];
    profile.samples = (0..300).map(|at| Sample { thread: ThreadId::new(at), ..profile.samples[0] }).collect();
    let refusal = firefox::render(&profile, &Summary::of(&profile)).unwrap_err();
    assert!(refusal.to_string().contains("for each thread"), "{refusal}");
}

#[test]
fn callgrind_numbers_namesakes_apart() {
    let profile = sketch::Sketch::recording().time("a.so!init", 1.0).time("b.so!init", 1.0).finish();
    let text = callgrind::render(&profile, &Summary::of(&profile));
    assert!(text.contains("fn=(1) init\n") && text.contains("fn=(2) init\n"), "{text}");
}

#[test]
fn whole_milliseconds_keep_the_total_of_many_short_samples() {
    let mut profile = chain(1000, 1);
    profile.samples.iter_mut().for_each(|sample| sample.seconds = 0.0004);
    let file = firefox::render(&profile, &Summary::of(&profile)).unwrap();
    let file: serde_json::Value = serde_json::from_str(&file).unwrap();
    let weights = file["threads"][0]["samples"]["weight"].as_array().unwrap();
    assert_eq!(weights.iter().map(|weight| weight.as_u64().unwrap()).sum::<u64>(), 400);
}
