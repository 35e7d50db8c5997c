//! Turning analyses into text, pages and other tools' formats.

mod columns;
pub mod compare;
pub mod coverage;
pub mod export;
pub mod findings;
pub mod html;
pub mod json;
pub mod names;
mod portions;
pub mod source;
pub mod text;
mod titles;
pub mod units;
pub mod view;
