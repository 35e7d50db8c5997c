//! Turning analyses into text, pages and other tools' formats.

pub mod names;
pub mod units;
