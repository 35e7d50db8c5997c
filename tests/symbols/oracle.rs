//! Every address in a recording, against llvm-symbolizer: the inlined calls there, and the function,
//! file and line of each. With `--nocapture` the counts are printed.

use serde_json::Value;

use crate::stored::{self, Frame, Location};
use crate::support::Scratch;

/// Fewer would say little about a compiler.
const LEAST_ADDRESSES: usize = 100;

/// Each of `builds` makes `prog`. One whose DWARF llvm-symbolizer 14 cannot follow also makes `whole`:
/// the same code with all its DWARF in it.
fn agrees_after(builds: &[&str]) {
    for build in builds {
        let scratch = crate::after(&format!("{build}; $ARCPROF record -q --rate 4000 ./prog"));
        let locations = stored::locations(&scratch.read("profile.arcprof"));
        let (mut compared, mut with_inlined, mut differences) = (0, 0, Vec::new());
        let mut modules: Vec<_> = locations.iter().map(|location| &location.module).collect();
        modules.sort_unstable();
        modules.dedup();
        for module in modules.into_iter().filter(|path| path.starts_with('/')) {
            let ours: Vec<_> = locations.iter().filter(|location| location.module == *module).collect();
            let is_program = module.ends_with("/prog");
            let file = if is_program && scratch.path("whole").exists() { "whole" } else { module };
            for (location, theirs) in ours.iter().zip(symbolize(&scratch, file, &ours)) {
                if is_unknown_to_llvm(&theirs) && location.frames.iter().all(|frame| frame.place.is_none()) {
                    continue;
                }
                compared += 1;
                with_inlined += usize::from(is_program && theirs.len() > 1);
                let is_same = location.frames.len() == theirs.len()
                    && location.frames.iter().zip(&theirs).all(|(ours, theirs)| agrees(ours, theirs));
                if !is_same {
                    let Location { address, frames, .. } = location;
                    differences
                        .push(format!("{module} {address:#x}\n  ours {frames:?}\n  theirs {theirs:?}"));
                }
            }
        }
        let verdict = format!(
            "{} of {compared} differ ({with_inlined} have inlined calls) after {build}",
            differences.len()
        );
        println!("{verdict}\n{}", differences[..differences.len().min(3)].join("\n"));
        assert!(compared >= LEAST_ADDRESSES && with_inlined >= LEAST_ADDRESSES / 5, "{verdict}");
        assert!(differences.len() * 100 <= compared, "{verdict}");
    }
}

/// For each location, its frames, outermost first.
fn symbolize(scratch: &Scratch, file: &str, locations: &[&Location]) -> Vec<Vec<Frame>> {
    scratch.write("addresses", locations.iter().map(|it| format!("{:#x}\n", it.address)).collect::<String>());
    let command =
        format!("DEBUGINFOD_URLS= llvm-symbolizer --output-style=JSON --no-demangle -e {file} < addresses");
    let frame = |frame: &Value| Frame {
        symbol: frame["FunctionName"].as_str().unwrap().to_owned(),
        place: Some((frame["FileName"].as_str().unwrap().to_owned(), frame["Line"].as_u64().unwrap()))
            .filter(|(_, line)| *line > 0),
        start: frame["StartLine"].as_u64().unwrap(),
        ..Frame::default()
    };
    let answer = |line: &str| {
        let answer: Value = serde_json::from_str(line).unwrap();
        answer["Symbol"].as_array().unwrap().iter().rev().map(frame).collect()
    };
    let answers: Vec<_> = scratch.sh(&command).ok().stdout.lines().map(answer).collect();
    assert_eq!(answers.len(), locations.len());
    answers
}

/// It knows neither stubs, which it takes for the end of `_init` or `_fini`, nor labels without a size.
fn is_unknown_to_llvm(frames: &[Frame]) -> bool {
    matches!(frames, [Frame { symbol, place: None, .. }] if matches!(&**symbol, "" | "_init" | "_fini"))
}

fn agrees(ours: &Frame, theirs: &Frame) -> bool {
    // Paths differ in their detours, such as `lib/../include`.
    let place = |frame: &Frame| {
        frame.place.as_ref().map(|(path, line)| (path.rsplit('/').next().map(str::to_owned), *line))
    };
    place(ours) == place(theirs) && is_same_function(ours, theirs)
}

/// llvm-symbolizer gives any one of a function's symbols, such as `cfree` for `free`, with its clone
/// suffix; or only the source's short name. So it is enough that both are declared on the same line.
fn is_same_function(ours: &Frame, theirs: &Frame) -> bool {
    let [symbol, their_symbol] = [ours, theirs].map(|frame| frame.symbol.split(['.', '@']).next().unwrap());
    // g++ declares a lambda on no line, and assembly has no declarations.
    let holds_name = || {
        theirs.start == 0 && (ours.has_aliases || ours.name.contains(their_symbol.trim_start_matches('_')))
    };
    symbol == their_symbol || theirs.start > 0 && ours.start == theirs.start || holds_name()
}

#[test]
fn gcc() {
    agrees_after(&[
        "gcc -O2 -gdwarf-4 images.c -o prog",
        "gcc -O2 -gdwarf-5 -flto -ffunction-sections -Wl,--gc-sections images.c -o prog",
        "gcc -O2 -gdwarf-5 -gsplit-dwarf images.c -o prog; gcc -O2 -g images.c -o whole",
    ]);
}

#[test]
fn gpp() {
    agrees_after(&[
        "g++ -O2 -gdwarf-5 containers.cc -o whole; cp whole prog; cp whole twin; dwz -5 -m shared prog twin",
        "g++ -O2 -gdwarf-4 -flto containers.cc -o prog",
        "g++ -O2 -gdwarf-4 -gsplit-dwarf containers.cc -o prog; dwp -e prog; rm *.dwo",
    ]);
}

#[test]
fn clangpp() {
    agrees_after(&[
        "clang++ -O2 -gdwarf-4 containers.cc -o prog",
        "clang++ -O2 -gdwarf-5 -flto=thin -fuse-ld=lld containers.cc -o prog",
        "clang++ -O2 -gdwarf-5 -gsplit-dwarf -c containers.cc; clang++ containers.o -o prog",
    ]);
}

#[test]
fn gfortran() {
    agrees_after(&[
        "gfortran -O3 -gdwarf-5 particles.f90 -o prog",
        "gfortran -O3 -gdwarf-5 -flto particles.f90 -o prog",
        "gfortran -O3 -gdwarf-4 -gsplit-dwarf particles.f90 -o prog",
    ]);
}

#[test]
fn rustc() {
    agrees_after(&[
        "rustc -O -g -C dwarf-version=5 collections.rs -o prog",
        "rustc -O -g -C dwarf-version=4 -C lto collections.rs -o prog",
        "rustc -O -g -C split-debuginfo=packed -C symbol-mangling-version=v0 collections.rs -o prog",
    ]);
}
