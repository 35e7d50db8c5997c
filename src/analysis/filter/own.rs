//! Telling the user's own code from the system's and the standard library's.

use crate::profile::name::Parts;
use crate::profile::{Function, FunctionId, Inlined, Module, Profile, SourceLine};

/// Parts of the paths of headers and sources that come with a compiler, the system or a package manager.
const LIBRARY_FOLDERS: [&str; 12] = [
    "/usr/include/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/sysroot/usr/",
    "/rustc/",
    "/rustlib/src/",
    "/rust/deps/",
    "/.cargo/registry/",
    "/usr/lib/go",
    "/usr/share/go",
    "/usr/local/go/",
];
/// How the names of a language's own functions start, for code that has no lines.
const LIBRARY_SCOPES: [&str; 8] =
    ["std::", "__gnu_cxx::", "__cxxabiv1::", "core::", "alloc::", "hashbrown::", "__rust", "runtime."];
/// How the file names of a language's run-time libraries start, wherever they are installed.
const RUN_TIME_LIBRARIES: [&str; 12] = [
    "libc.so",
    "libm.so",
    "ld-linux",
    "libpthread",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libgfortran",
    "libquadmath",
    "libgomp",
    "libomp",
    "libstd-",
];

/// Leaves only the user's functions among those that are inlined at each location, and returns all
/// the others, which are then to be hidden. A closure that was inlined into a library's function takes
/// that function's place in the stack.
pub fn keep_own_scopes(profile: &mut Profile) -> Vec<FunctionId> {
    let is_own = own_functions(profile);
    let has_stacks = profile.has_stacks();
    for location in &mut profile.locations {
        location.inlined.retain(|scope| is_own[scope.function.index()]);
        // Without stacks, time reaches callers only by calls, and an inlined function has none.
        if has_stacks && !is_own[location.function.index()] && !location.inlined.is_empty() {
            Inlined { function: location.function, line: location.line } = location.inlined.remove(0);
            profile.functions[location.function.index()].calls_are_lower_bound = true;
        }
    }
    (0..is_own.len()).filter(|&at| !is_own[at]).map(FunctionId::new).collect()
}

/// By function, whether it is the user's.
pub fn own_functions(profile: &Profile) -> Vec<bool> {
    let mut lines: Vec<Option<SourceLine>> =
        profile.functions.iter().map(|function| function.start).collect();
    for location in &profile.locations {
        let inlined = location.inlined.iter().map(|scope| (scope.function, scope.line));
        for (function, line) in inlined.chain([(location.function, location.line)]) {
            lines[function.index()] = lines[function.index()].or(line);
        }
    }
    let (mut has_lines, mut has_c_library) =
        (vec![false; profile.modules.len()], vec![false; profile.modules.len()]);
    for (function, line) in profile.functions.iter().zip(&lines) {
        has_lines[function.module.index()] |= line.is_some();
        has_c_library[function.module.index()] |= function.symbol.starts_with("__libc_start_");
    }
    let is_library_file: Vec<bool> = profile
        .files
        .iter()
        .map(|file| LIBRARY_FOLDERS.iter().any(|folder| file.path.contains(folder)))
        .collect();
    // Someone who profiles a program of the distribution's means that program.
    let program = profile.main_program();
    let is_own = |(function, line): (&Function, &Option<SourceLine>)| {
        let module = function.module;
        if Some(module) != program && is_library(&profile[module]) {
            return false;
        }
        match line {
            Some(line) => !is_library_file[line.file.index()],
            // A static program holds the C library, which brings no lines with it.
            None if has_lines[module.index()] && has_c_library[module.index()] => false,
            None => !has_library_name(&function.name),
        }
    };
    profile.functions.iter().zip(&lines).map(is_own).collect()
}

fn is_library(module: &Module) -> bool {
    module.is_system() && module.path != "[generated code]"
        || RUN_TIME_LIBRARIES.iter().any(|name| module.name().starts_with(name))
}

fn has_library_name(name: &str) -> bool {
    let path = Parts::of(name).path.trim_start_matches(['<', '&']);
    name == "_start" || name.ends_with("@plt") || LIBRARY_SCOPES.iter().any(|scope| path.starts_with(scope))
}
