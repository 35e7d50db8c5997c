//! The classic reports, in GNU gprof's layout.
//!
//! A `Table` of symbols and a sum of gmon files give a `Tally`; the call-graph engine turns that into
//! `Figures`; and `print` lays those out. A recording enters through `measured`. Whatever GNU gprof
//! gets wrong, and `--gnu-exact` repeats, is decided in `quirks`.

mod figures;
mod measured;
mod options;
mod print;
mod quirks;
mod report;
mod selection;
mod symspec;
mod table;
mod tally;

pub use options::{Demangling, Options, Ordering, Reports, Subject};
pub use print::{Page, SourceReader};
pub use quirks::Policy;
pub use report::{Inputs, Report};
pub use table::{ObjectMap, Table, external_symbols};
