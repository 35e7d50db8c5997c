//! The explanations that `-b` leaves out.
//!
//! Programs that read the call graph take it to end at the next form feed, and its entries to end at
//! lines of dashes. So nothing here starts with a dash or a bracket, or looks like a heading.

use super::page::Page;
use crate::gprof::report::Report;

const FLAT: &str = "
 The flat profile has a row for each function, the costliest first.

 % time       The function's share of all the samples.
 cumulative   Its own time plus that of every row above it.
 self         Time in its own code, without the functions that it calls.
 calls        How often other functions called it. Blank if no call was
              counted, as for code compiled without -pg.
 self/call    Its own time divided by its calls, in the unit of the heading.
 total/call   The same, with the time of all that it calls.
 name         The function. A suffix such as .isra.0, .part.0 or .cold marks
              a copy or a piece that the compiler made.

 Calls are counted, but times are sampled: a time of n samples is uncertain
 by about the square root of n samples. `arcprof report` gives error bars.
";

const GRAPH: &str = "
 The call graph has an entry for each function, ranked by total time. The line
 that starts with a number in brackets is the function's own. Its callers are
 above that line and its callees below.

 On the function's own line:
   index      Its number, which follows its name wherever that appears. A
              number in parentheses belongs to an entry that was left out.
   % time     The share of all time spent in it and in all that it calls.
   self       Time in its own code.
   children   Time in all that it calls, directly or not.
   called     Calls from other functions and, after a plus, from itself.

 On the line of a caller or a callee:
   self       The part of the callee's own time that is due to this caller.
   children   The same part of the time in all that the callee calls.
   called     Calls from this caller, then all the calls to the callee.

 A function that no known function called has <spontaneous> for a caller.

 Functions that call each other form a cycle, which has an entry of its own
 that lists its members. Its count is of calls from outside and, after a plus,
 between members. Calls within a cycle are shown with a count but no time.
";

const ESTIMATED: &str = "
 A gmon file holds no stacks, so a function's time is divided among its callers
 as if every call cost the same. `arcprof record` measures the true split.
";

const MEASURED: &str = "
 These times were measured from whole stacks, not estimated from the counts.
 A count of 0 marks a call that was sampled in code that counts no calls.
";

pub fn flat(report: &Report<'_>, page: &mut Page<'_>) {
    page.text(FLAT);
    end(report, page);
}

pub fn graph(report: &Report<'_>, page: &mut Page<'_>) {
    page.text(GRAPH).text(if report.is_measured { MEASURED } else { ESTIMATED });
    end(report, page);
}

/// In the traditional layout the table follows, on a page of its own.
fn end(report: &Report<'_>, page: &mut Page<'_>) {
    if report.options.traditional {
        page.text("\x0c\n");
    }
}
