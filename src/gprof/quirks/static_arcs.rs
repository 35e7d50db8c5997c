//! The calls that `-c` adds: those that the machine code could make, whether or not the run made them.
//!
//! Like GNU gprof, this tries every byte as the start of a call, without decoding what lies between.

use super::Policy::{self, Correct, GnuExact};
use crate::analysis::callgraph::Arc;
use crate::code::DirectCall;
use crate::format::gmon::Sum;
use crate::gprof::table::{Symbol, Table};
use crate::symbols::Image;

/// An arc of count 0 for each direct call to the start of a symbol, within the histograms' ranges.
/// `indirect` is the callee for calls through a register. `None` if the machine is not known.
pub fn find(
    image: &Image,
    table: &Table<'_>,
    sum: &Sum,
    indirect: usize,
    policy: Policy,
) -> Option<Vec<Arc>> {
    let alignment = image.processor().call_alignment()?;
    let mut sampled: Vec<_> = sum.histograms.iter().map(|histogram| histogram.addresses.clone()).collect();
    sampled.sort_by_key(|range| range.start);
    let is_sampled = |address: u64| {
        let before = &sampled[..sampled.partition_point(|range| range.start <= address)];
        before.last().is_some_and(|range| range.contains(&address))
    };
    let callee = |call: DirectCall| {
        let index = table.at(call.target).filter(|_| is_sampled(call.target))?;
        let symbol = &table.symbols[index];
        (symbol.address() == call.target && policy.is_call(image, call, symbol)).then_some(index)
    };

    let mut arcs = Vec::new();
    for section in image.code_sections().iter().filter(|section| policy.scans_section(&section.name)) {
        let code = image.code_from(section.addresses.start);
        for (offset, address) in (0..code.len()).zip(section.addresses.clone()).step_by(alignment) {
            let callee = match image.processor().direct_call(&code[offset..], address) {
                Some(call) => callee(call),
                None => image.processor().is_register_call(&code[offset..]).then_some(indirect),
            };
            let Some(callee) = callee.filter(|_| is_sampled(address)) else { continue };
            arcs.extend(table.at(address).map(|caller| Arc { caller, callee, count: 0 }));
        }
    }
    Some(arcs)
}

impl Policy {
    /// GNU loads only `.text`, and reads whatever lies around it for the rest.
    fn scans_section(self, name: &str) -> bool {
        self == Correct || name == ".text"
    }

    /// Whether an instruction that leads to the start of `callee` is a call. GNU takes a jump to any
    /// label or line for one, misses every call above 4 GiB, and on x86 every call to a lower address.
    fn is_call(self, image: &Image, call: DirectCall, callee: &Symbol<'_>) -> bool {
        match self {
            Correct => callee.is_function(),
            GnuExact => {
                call.target >> 32 == 0 && (!image.processor().is_x86() || call.target >= call.returns_to)
            }
        }
    }
}
