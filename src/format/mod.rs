//! Reading and writing profile files.

pub mod atomic;
pub mod input;
pub mod native;
