//! Laying down the bytes of stubs, with their labels, relocations and origins.
//!
//! iced-x86's block encoder needs to know where the code will lie. Stubs are placed only when their
//! module is loaded, so their few instructions are written as bytes, with fields to relocate.

use std::ops::Range;

use super::file::Module;
use super::sites::Gate;
use crate::protocol::plan::{HEAD_BYTES, Origin, relocation};

/// A place in the stubs that can be named before it is written.
#[derive(Clone, Copy)]
pub struct Label(pub usize);

/// What a 32-bit distance leads to.
#[derive(Clone, Copy)]
pub enum To {
    Label(Label),
    /// A link address of the module.
    Module(u64),
    /// An offset in the data below the stubs.
    Data(usize),
}

pub struct Assembler {
    /// The plan so far, from its first byte.
    pub bytes: Vec<u8>,
    pub relocations: Vec<[u32; 1]>,
    pub origins: Vec<[u32; 2]>,
    /// The addresses of the module that the stubs must reach.
    pub reach: Range<u64>,
    data_bytes: usize,
    labels: Vec<u32>,
    /// The fields to which the offset of a label is yet to be added.
    references: Vec<(u32, Label)>,
}

impl Assembler {
    pub fn new(labels: usize, data_bytes: usize, code: Range<u64>) -> Self {
        Self {
            bytes: vec![0; HEAD_BYTES],
            relocations: Vec::new(),
            origins: Vec::new(),
            reach: code,
            data_bytes,
            labels: vec![0; labels],
            references: Vec::new(),
        }
    }

    pub fn offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.offset();
    }

    pub fn offset_of(&self, label: Label) -> u32 {
        self.labels[label.0]
    }

    /// Fills with `int3` until what follows the next `lead_bytes` starts a block that the processor
    /// fetches in one go.
    pub fn align(&mut self, lead_bytes: usize) {
        self.bytes.resize((self.bytes.len() + lead_bytes).next_multiple_of(16) - lead_bytes, 0xcc);
    }

    /// Says what the bytes from here on stand for.
    pub fn stand_for(&mut self, origin: Origin) {
        let continues = self.origins.last().is_some_and(|&last @ [start, _]| {
            let (start, here) = (start >> 2, self.offset());
            let earlier = match origin {
                Origin::Moved(address) => Origin::Moved(address.wrapping_sub(here - start)),
                same => same,
            };
            earlier.row(start) == last
        });
        if !continues {
            self.origins.pop_if(|&mut [start, _]| start >> 2 == self.bytes.len() as u32);
            self.origins.push(origin.row(self.offset()));
        }
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// `opcode`, then a 32-bit number to which the runtime adds what `kind` of relocation says.
    pub fn put_relocated(&mut self, opcode: &[u8], number: u32, kind: u32) {
        self.put(opcode);
        self.relocations.push([self.offset() << 2 | kind]);
        self.put(&number.to_le_bytes());
    }

    /// An instruction that is `opcode` and a distance from its own end.
    pub fn put_relative(&mut self, opcode: &[u8], to: To) {
        self.put(opcode);
        self.put_distance(self.offset() + 4, to);
    }

    /// The distance from the offset `from`.
    pub fn put_distance(&mut self, from: u32, to: To) {
        match to {
            To::Label(label) => {
                self.references.push((self.offset(), label));
                self.put(&from.wrapping_neg().to_le_bytes());
            }
            To::Module(address) => {
                self.must_reach(address);
                self.put_relocated(&[], (address as u32).wrapping_sub(from), relocation::MODULE);
            }
            To::Data(offset) => {
                self.put(&(offset.wrapping_sub(self.data_bytes) as u32).wrapping_sub(from).to_le_bytes());
            }
        }
    }

    pub fn must_reach(&mut self, address: u64) {
        self.reach = self.reach.start.min(address)..self.reach.end.max(address);
    }

    /// A `GateMiss`, at the label `facts`.
    pub fn put_gate_miss(
        &mut self,
        module: &Module,
        gate: &Gate,
        destination: To,
        [facts, bound, unbound]: [Label; 3],
        binding: u32,
    ) {
        self.place(facts);
        let first_value = module.word(gate.slot).filter(|&value| module.is_linker_stub(value));
        let lazy = first_value.filter(|_| gate.stub.is_some()).map_or(To::Label(facts), To::Module);
        for to in [To::Module(gate.slot), lazy, destination, To::Label(bound), To::Label(unbound)] {
            self.put_distance(self.offset_of(facts), to);
        }
        self.put_relocated(&[], binding, relocation::COUNTER);
    }

    /// Fills in the distances to labels, once all have been placed.
    pub fn resolve(&mut self) {
        for (field, label) in std::mem::take(&mut self.references) {
            let field = self.bytes[field as usize..].first_chunk_mut().expect("it was written");
            *field = u32::from_le_bytes(*field).wrapping_add(self.labels[label.0]).to_le_bytes();
        }
    }
}
