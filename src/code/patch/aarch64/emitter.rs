//! Laying down AArch64 instructions, with the branches and addresses that are completed later.

use super::word::{BYTES, Word};
use crate::code::patch::assembler::{Assembler, Label};
use crate::protocol::aarch64::{ADRP, CALL, JUMP, Routine, displaced};
use crate::protocol::plan::{Origin, relocation};

pub struct Emitter {
    pub code: Assembler,
    /// The offsets of the branches to labels.
    branches: Vec<(u32, Label)>,
}

impl Emitter {
    /// Begins with the ways into the runtime.
    pub fn new(code: Assembler) -> Self {
        let mut emitter = Self { code, branches: Vec::new() };
        emitter.code.stand_for(Origin::Saved(0));
        for routine in Routine::ALL {
            assert_eq!(emitter.code.offset() as usize, routine.offset());
            emitter.put(Word(0x5800_005d)); // ldr x29, . + 8
            emitter.put(Word(0xd61f_03a0)); // br x29
            emitter.code.put(&[0; 8]);
        }
        emitter
    }

    pub fn put(&mut self, word: Word) {
        self.code.put(&word.0.to_le_bytes());
    }

    /// `stp x29, x30, [sp, -16]!`, at a place whose stack is that of `address`; 0 for a call of unknown callee.
    ///
    /// Any other pair would overwrite the remains of earlier calls with nothing of use. The unwinder needs those
    /// to find the caller of a leaf that is blocked.
    pub fn save(&mut self, address: u32) {
        self.stand_for_own_work(address);
        self.put(Word(0xa9bf_7bfd));
        self.code.stand_for(Origin::Saved(address));
    }

    /// Undoes `save`.
    pub fn restore(&mut self, address: u32) {
        self.code.stand_for(Origin::Saved(address));
        self.put(Word(0xa8c1_7bfd));
        self.stand_for_own_work(address);
    }

    fn stand_for_own_work(&mut self, address: u32) {
        self.code.stand_for(if address == 0 { Origin::Calling } else { Origin::Counting(address) });
    }

    /// Runs a routine of the runtime. One instruction must follow, and then the routine's operand.
    pub fn run(&mut self, routine: Routine, address: u32) {
        self.save(address);
        self.put(Word(displaced(CALL, routine.offset() as i64 - i64::from(self.code.offset()))));
        self.restore(address);
    }

    pub fn jump_to_label(&mut self, label: Label) {
        self.branches.push((self.code.offset(), label));
        self.put(Word(JUMP));
    }

    pub fn jump_to_offset(&mut self, offset: u32) {
        self.put(Word(displaced(JUMP, i64::from(offset) - i64::from(self.code.offset()))));
    }

    pub fn jump_to_module(&mut self, address: u64) {
        self.code.must_reach(address);
        let jump = displaced(JUMP, address as i64 - i64::from(self.code.offset()));
        self.code.put_relocated(&[], jump, relocation::INSTRUCTION);
    }

    /// An `adrp` of the page that holds `address`, as if the stubs lay at address 0.
    fn page(&self, register: u32, address: i64) -> u32 {
        displaced(ADRP | register, (address & !0xfff) - i64::from(self.code.offset() & !0xfff))
    }

    /// Makes the `add` that follows an `adrp`. A load in its place could meet an erratum of the Cortex-A53.
    pub fn add_offset_in_page(&mut self, register: u32, address: u64) {
        self.put(Word(0x9100_0000 | (address as u32 & 0xfff) << 10 | register << 5 | register));
    }

    pub fn load_page_of_module(&mut self, register: u32, address: u64) {
        self.code.put_relocated(&[], self.page(register, address as i64), relocation::INSTRUCTION);
    }

    /// `offset` is from the start of the stubs, and negative for their data.
    pub fn load_own_address(&mut self, register: u32, offset: i64) {
        self.put(Word(self.page(register, offset)));
        self.add_offset_in_page(register, offset as u64);
    }

    /// A copy of the conditional branch at `address`. What is put next runs if it is taken.
    pub fn copy_condition(&mut self, word: Word, address: u64) {
        self.code.stand_for(Origin::Moved(address as u32));
        self.put(word.skipping(2 * BYTES as u32));
        self.code.stand_for(Origin::Counting(address as u32));
        self.jump_to_module(address + BYTES);
    }

    /// Fills in the distances to labels, once all have been placed.
    pub fn finish(mut self) -> Assembler {
        for (offset, label) in self.branches {
            let jump = displaced(JUMP, i64::from(self.code.offset_of(label)) - i64::from(offset));
            self.code.bytes[offset as usize..][..4].copy_from_slice(&jump.to_le_bytes());
        }
        self.code.resolve();
        self.code
    }
}
