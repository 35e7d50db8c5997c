//! Reading and writing profile files.

pub mod atomic;
pub mod gmon;
pub mod native;
