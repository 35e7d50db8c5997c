//! Telling the frames that only start a program or a thread, which would crowd the top of every table.

use crate::analysis::summary::Summary;
use crate::profile::name::Parts;
use crate::profile::{Function, FunctionId, Profile, StackId};

/// Libraries whose outermost frames are start-up code, named or not.
const MODULES: [&str; 6] = ["libc.so", "libc-", "libpthread", "libstdc++", "libc++", "ld-musl"];
/// Start-up code that is linked into the program.
const NAMES: [&str; 9] = [
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "start_thread",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
];
const SCOPES: [&str; 9] = [
    "std::__invoke",
    "std::rt::",
    "std::sys::",
    "std::thread::",
    "std::panic",
    "core::ops::function::",
    "alloc::boxed::Box<",
    "core::panic::",
    "core::mem::",
];

/// For each function, whether it is start-up code in every stack, and has no time of its own.
pub fn find(profile: &Profile, summary: &Summary) -> Vec<bool> {
    // Rust's `main` is a stub that calls the runtime, which calls the program's.
    let is_rust = profile.functions.iter().any(|function| function.name.starts_with("std::rt::lang_start"));
    let ids = || (0..profile.functions.len()).map(FunctionId::new);
    let is_library = profile.modules_named(&MODULES);
    let may_be =
        |function: &Function| is_runtime(function, &is_library) || is_rust && function.name == "main";
    let may_be: Vec<bool> = profile.functions.iter().map(may_be).collect();

    let mut verdicts: Vec<Option<bool>> = vec![None; profile.functions.len()];
    let mut in_prelude: Vec<bool> = Vec::with_capacity(profile.stacks.len());
    for (at, stack) in profile.stacks.iter().enumerate() {
        let function = profile.function_of(StackId::new(at)).index();
        in_prelude.push(may_be[function] && stack.parent.is_none_or(|parent| in_prelude[parent.index()]));
        *verdicts[function].get_or_insert(true) &= in_prelude[at];
    }
    ids().map(|id| verdicts[id.index()] == Some(true) && summary[id].own.seconds == 0.0).collect()
}

/// `is_library` is by module.
fn is_runtime(function: &Function, is_library: &[bool]) -> bool {
    // The C library calls `exit` when `main` returns, and that is where destructors run.
    function.name != "exit"
        && (is_library[function.module.index()]
            || NAMES.contains(&function.name.as_str())
            || function.name.contains("::") && {
                let path = Parts::of(&function.name).path.trim_start_matches('<');
                SCOPES.iter().any(|scope| path.starts_with(scope))
                    || path.contains(" as core::ops::function::")
            })
}
