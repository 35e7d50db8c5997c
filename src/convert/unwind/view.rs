//! The code of a process at one moment, and what it says of an address that is found on a stack.

use std::rc::Rc;

use super::End;
use super::tables::Entry;
use crate::convert::address_space::{AddressSpace, Place};
use crate::convert::event::{Moment, RunAddr};
use crate::convert::objects::Objects;
use crate::profile::LinkAddr;
use crate::symbols::Image;

/// Functions with which a thread or a coroutine begins, though their unwind tables may not say so.
const THREAD_ENTRIES: [&str; 14] = [
    "_start",
    "_dl_start_user",
    "clone",
    "__clone",
    "clone3",
    "__clone3",
    "thread_start",
    "__start_context",
    "__startcontext",
    "make_fcontext",
    "runtime.goexit",
    "runtime.mcall",
    "runtime.mstart",
    "runtime.rt0_go",
];

#[derive(Clone, Copy)]
pub struct CodeView<'a> {
    pub objects: &'a Objects,
    pub space: &'a AddressSpace,
    pub moment: Moment,
}

/// The machine code of a function.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub entry: Place,
    pub code: &'a [u8],
}

impl<'a> CodeView<'a> {
    pub fn place(self, address: u64) -> Option<Place> {
        self.space.find(RunAddr(address), self.moment).map(|place| self.objects.unpatched(place))
    }

    /// The place of a return address, which can be just past the end of its mapping.
    pub fn place_after(self, address: u64) -> Result<Place, End> {
        let call = self.place(address.wrapping_sub(1)).ok_or(End::UnknownCode)?;
        Ok(Place { address: LinkAddr(call.address.0.wrapping_add(1)), ..call })
    }

    pub fn image(self, place: Place) -> Option<&'a Image> {
        Some(&self.objects[place.object].code.as_ref()?.image)
    }

    /// The instructions from `place` on.
    pub fn code_at(self, place: Place) -> &'a [u8] {
        self.image(place).map_or(&[], |image| image.code_from(place.address.0))
    }

    pub fn table_entry(self, place: Place) -> Option<Rc<Entry>> {
        self.objects[place.object].code.as_ref()?.tables().entry(place.address)
    }

    /// The function that holds `place`. The tables come first: to read a library's symbols would hold
    /// up the look at a thread.
    pub fn function(self, place: Place) -> Option<Body<'a>> {
        let range = match self.table_entry(place) {
            Some(entry) => entry.function.clone(),
            None => {
                self.image(place)?.function_range(place.address).map(|range| range.start.0..range.end.0)?
            }
        };
        let entry = Place { address: LinkAddr(range.start), ..place };
        let code = self.code_at(entry);
        Some(Body { entry, code: &code[..code.len().min(range.end.saturating_sub(range.start) as usize)] })
    }

    pub fn returns_from_signal(self, place: Place) -> bool {
        self.image(place).is_some_and(|image| image.processor().returns_from_signal(self.code_at(place)))
    }

    /// Whether `place` is where `makecontext` has a coroutine return to: the entry of a function that
    /// goes on to the next context. A call may well end just before it, in another function.
    pub fn ends_coroutine(self, place: Place) -> bool {
        self.image(place).is_some_and(|image| image.processor().can_end_coroutine(self.code_at(place)))
            && self.function(place).is_some_and(|function| function.entry == place)
    }

    /// Whether the code at `place` is known to be the outermost of its stack, tables aside.
    pub fn is_thread_entry(self, place: Place) -> bool {
        /// Enough for the loader's, which is the longest, and runs the constructors of libraries.
        const START_UP_BYTES: u64 = 96;
        let Some(code) = &self.objects[place.object].code else { return false };
        match code.image.function_at(place.address) {
            Some(index) => {
                THREAD_ENTRIES.contains(&code.image.functions()[index].symbol.trim_end_matches(".abi0"))
            }
            None => {
                place.address.0.wrapping_sub(code.entry_point) < START_UP_BYTES
                    && self.table_entry(place).is_none()
            }
        }
    }

    pub fn is_main(self, place: Place) -> bool {
        self.image(place).is_some_and(|image| {
            image.function_at(place.address).is_some_and(|index| &*image.functions()[index].symbol == "main")
        })
    }

    /// Checks that the code at `after` can be returned to from a call or a signal.
    pub fn check_return_to(self, after: Place) -> Result<Place, End> {
        let follows_call =
            self.image(after).is_none_or(|image| image.follows_call(after.address.0) != Some(false));
        if self.ends_coroutine(after) {
            Err(End::Root)
        } else if follows_call || self.returns_from_signal(after) {
            Ok(after)
        } else {
            Err(End::Lost)
        }
    }

    /// Checks that `address` can be a return address.
    pub fn check_return(self, address: u64) -> Result<Place, End> {
        self.check_return_to(self.place_after(address)?)
    }
}
