//! Unwinding a stack in its process, and storing it.

use super::LiveProcess;
use crate::record::live::address_space::Moment;
use crate::record::live::ledger::{SeenStack, StackTree};
use crate::record::live::objects::Objects;
use crate::record::live::session::{Session, take};
use crate::record::live::stack_memory::StackMemory;
use crate::record::live::unwind::{CodeView, End, Registers, Unwinder};
use crate::record::protocol::{Mapping, kind};

pub struct StackTaker<'a> {
    objects: &'a mut Objects,
    unwinder: Unwinder,
    tree: StackTree,
}

/// A stack to unwind.
pub struct Capture<'a, M> {
    pub memory: &'a mut M,
    pub registers: Registers,
    pub moment: Moment,
    /// Whether it is not the thread's own stack, and so has no root that unwind tables know.
    pub is_foreign: bool,
    pub tid: u32,
}

impl<'a> StackTaker<'a> {
    pub fn new(objects: &'a mut Objects) -> Self {
        Self { objects, unwinder: Unwinder::new(), tree: StackTree::default() }
    }

    pub fn objects(&self) -> &Objects {
        self.objects
    }

    pub fn into_tree(mut self) -> StackTree {
        self.tree.seal();
        self.tree
    }

    pub(super) fn take_mappings(&mut self, session: &Session, records: &[u8], process: &mut LiveProcess) {
        for (_, mut body) in session.records(records).filter(|&(found, _)| found == kind::MAPPING) {
            if let Some(mapping) = take::<Mapping>(&mut body) {
                let path = body.split(|&byte| byte == 0).next().unwrap_or_default();
                process.space.add(&mapping, path, self.objects);
            }
        }
    }

    pub(super) fn take(
        &mut self,
        capture: Capture<impl StackMemory>,
        space: &mut super::AddressSpace,
        is_gone: bool,
    ) -> Option<SeenStack> {
        let Capture { memory, registers, moment, is_foreign, tid } = capture;
        let mut end =
            self.unwinder.walk(CodeView { objects: self.objects, space, moment }, memory, registers);
        if end == End::UnknownCode && !is_gone && space.look_again(tid, self.objects) {
            end = self.unwinder.walk(CodeView { objects: self.objects, space, moment }, memory, registers);
        }
        let is_whole = end == End::Root || is_foreign && end != End::Lost;
        Some(SeenStack { node: self.tree.insert(&self.unwinder.places)?, cut: !is_whole, is_overhead: false })
    }
}
