//! The protobuf messages of format 1. Tags are for ever: add new ones, and never reuse one.
//! Older files lack a new column, so it must be read with `pop_or_default`.

use prost::Message;
use prost::bytes::Bytes;

use crate::profile::State;

#[derive(Message)]
pub struct Profile {
    #[prost(uint32, tag = "1")]
    pub origin: u32,
    #[prost(uint32, tag = "2")]
    pub clock: u32,
    #[prost(string, tag = "3")]
    pub unit: String,
    #[prost(message, required, tag = "4")]
    pub runs: Runs,
    #[prost(message, required, tag = "5")]
    pub arguments: Arguments,
    #[prost(message, required, tag = "6")]
    pub notes: Notes,
    #[prost(message, required, tag = "7")]
    pub processes: Processes,
    #[prost(message, required, tag = "8")]
    pub threads: Threads,
    #[prost(message, required, tag = "9")]
    pub modules: Modules,
    #[prost(message, required, tag = "10")]
    pub files: Files,
    #[prost(message, required, tag = "11")]
    pub functions: Functions,
    #[prost(message, required, tag = "12")]
    pub locations: Locations,
    #[prost(message, required, tag = "13")]
    pub inlined: Inlined,
    #[prost(message, required, tag = "14")]
    pub stacks: Stacks,
    #[prost(message, required, tag = "15")]
    pub samples: Samples,
    #[prost(message, required, tag = "16")]
    pub calls: Calls,
    #[prost(message, required, tag = "17")]
    pub aliases: Aliases,
    #[prost(message, required, tag = "18")]
    pub spans: Spans,
}

/// Each table is a message of its row count and its columns.
macro_rules! tables {
    ($($table:ident { $($column:ident = $tag:tt),* $(,)? })*) => {$(
        #[derive(Message)]
        pub struct $table {
            #[prost(uint64, tag = "1")]
            pub rows: u64,
            $(#[prost(bytes = "bytes", tag = $tag)] pub $column: Bytes,)*
        }
    )*};
}

tables! {
    Runs {
        arguments = 2, host = 3, rank = 4, started = 5, wall_seconds = 6, cpu_seconds = 7,
        ending = 8, rate = 9, lost_samples = 10, unsampled_seconds = 11, notes = 12, idle_seconds = 13,
        too_deep_seconds = 14,
        attached_pid = 15, coverage = 16, distribution = 17, grain = 18,
        bin_parts = 19,
        processor = 20, pair = 21,
    }
    Arguments { text = 2 }
    Notes { code = 2, message = 3, is_fault = 4, cure_bytes = 5 }
    Processes { run = 2, pid = 3, name = 4, executable = 5, arguments = 6 }
    Threads { process = 2, tid = 3, name = 4 }
    Modules {
        path = 2, build_id = 3, is_executable = 4, stripped = 5, instrumented = 6, optimised = 7,
        needs_relinking = 8,
        platform = 9, is_go = 10, code = 11, patched = 12,
    }
    Files { path = 2, checksum = 3, newer_than_module = 4 }
    Functions { name = 2, symbol = 3, module = 4, address = 5, start = 6, calls_are_lower_bound = 7, aliases = 8 }
    Aliases { name = 2 }
    Locations { address = 2, function = 3, line = 4, inlined = 5 }
    Inlined { function = 2, line = 3 }
    Stacks { parent_distance = 2, location = 3 }
    Samples { thread = 2, stack = 3, state = 4, cut = 5, count = 6, seconds = 7, kind = 8 }
    Calls { thread = 2, site = 3, callee = 4, count = 5, certainty = 6 }
    Spans { owned = 2, delay = 3, weight = 4, slack = 5 }
}

/// The values of `Samples::state` and `Samples::kind`. Older files have, and older readers know, the first alone.
pub const STATES: [(State, [u32; 2]); 8] = [
    (State::Running, [0, 0]),
    (State::User, [0, 1]),
    (State::Kernel, [0, 2]),
    (State::Fault, [0, 3]),
    (State::Waiting, [1, 0]),
    (State::Blocked, [1, 1]),
    (State::Ready, [1, 2]),
    (State::Overhead, [2, 0]),
];
