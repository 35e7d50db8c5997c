//! Stands in for `patch/` where no code is patched: in static programs.

use crate::system::arch::Context;

pub fn start() {}

pub fn settle() {}

pub fn is_added_code(_address: usize) -> bool {
    false
}

pub fn must_see(_signal: i32) -> bool {
    false
}

pub fn handler_of_fault(_signal: i32, _context: &Context) -> Option<usize> {
    None
}
