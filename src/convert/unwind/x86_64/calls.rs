//! Whether a call can have led to a function, as far as the code says.

use rustc_hash::FxHashMap;

use crate::code::x86::{self, direct_call_before};
use crate::convert::address_space::Place;
use crate::convert::unwind::CodeView;
use crate::profile::LinkAddr;
use crate::symbols::Image;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leads {
    Surely,
    /// It goes through a pointer, or into code whose extent is unknown.
    Possibly,
    No,
}

#[derive(Default)]
pub struct Calls(FxHashMap<(Place, Place), Leads>);

impl Calls {
    /// Whether the call before `after_call` leads to the function that holds `callee`, by itself or
    /// through tail calls.
    pub fn leads(&mut self, code: CodeView, after_call: Place, callee: Place) -> Leads {
        *self
            .0
            .entry((after_call, callee))
            .or_insert_with(|| judge(code, after_call, callee).unwrap_or(Leads::Possibly))
    }
}

/// The target of the call before a return address, if the instruction holds it.
pub fn direct_target(code: CodeView, after_call: Place) -> Option<Place> {
    let image = code.image(after_call)?;
    let target = direct_call_before(image.code_before(after_call.address.0), after_call.address.0)?.target;
    image.code_section_at(target).map(|_| Place { address: LinkAddr(target), ..after_call })
}

pub fn is_stub(code: CodeView, place: Place) -> bool {
    let section = code.image(place).and_then(|image| image.code_section_at(place.address.0));
    section.is_some_and(|section| section.name.starts_with(".plt") || section.name == ".iplt")
}

fn symbol(image: &Image, place: Place) -> Option<&str> {
    Some(image.functions()[image.function_at(place.address)?].symbol.trim_end_matches("@plt"))
}

/// `None` if there is no telling.
fn judge(code: CodeView, after_call: Place, callee: Place) -> Option<Leads> {
    const MOST_FUNCTIONS: usize = 16;
    let (image, mut is_complete) = (code.image(after_call)?, true);
    let mut reached = vec![direct_target(code, after_call)?];
    for index in 0..MOST_FUNCTIONS {
        let Some(&target) = reached.get(index) else {
            return is_complete.then_some(Leads::No);
        };
        if is_stub(code, target) {
            let name = code.image(callee).and_then(|image| symbol(image, callee));
            if name.is_some() && name == symbol(image, target) {
                return Some(Leads::Surely);
            }
            is_complete = false;
            continue;
        }
        let body = code.function(target)?;
        let addresses = body.entry.address.0..body.entry.address.0 + body.code.len() as u64;
        if callee.object == target.object && addresses.contains(&callee.address.0) {
            return Some(Leads::Surely);
        }
        let mode = super::mode(image);
        is_complete &= !x86::can_leave_unseen(mode, body.code);
        for address in
            x86::jump_targets(mode, body.code, addresses.start).filter(|to| !addresses.contains(to))
        {
            let to = Place { address: LinkAddr(address), ..target };
            let entry = if is_stub(code, to) { to } else { code.function(to)?.entry };
            if !reached.contains(&entry) {
                reached.push(entry);
            }
        }
    }
    None
}
