//! The names of the functions that count calls.

/// Those that instrumented code calls on entering a function.
pub const ON_ENTRY: [&str; 6] =
    ["mcount", "_mcount", "__mcount", "__fentry__", "__gnu_mcount_nc", "__cyg_profile_func_enter"];

/// Those in which the C library, or a port for a board, counts calls and writes the file. GNU gprof knows the first six.
pub const IN_C_LIBRARY: [&str; 11] = [
    "mcount",
    "_mcount",
    "__mcount",
    "__mcount_internal",
    "_gprof_mcount",
    "__mcleanup",
    "__fentry__",
    "__gnu_mcount_nc",
    "_mcount_private",
    "_mcount_internal",
    "mcount_internal",
];

/// Whether instrumented code calls this, on entering a function or on leaving it.
pub fn is_called(symbol: &str) -> bool {
    ON_ENTRY.contains(&symbol) || symbol == "__cyg_profile_func_exit"
}
