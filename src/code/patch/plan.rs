//! The parts of a plan that give its counters their meaning: how they are stored, and read back.

use std::ops::Range;

use super::assembler::Assembler;
use super::bounds::{Function, Nature};
use super::file::{Module, Slot};
use super::sites::{self, Gate, Role, Transfer};
use crate::protocol::office::Binding;
use crate::protocol::plan::{FIELDS, Field, Origin, PARTS, Part, PlanBytes, checksum};

/// Bits of the last column of `Part::Functions`, whose rows begin with a start and an end.
mod function {
    pub const ALL_CALLS_COUNTED: u32 = 1;
    pub const ENTRY_PATCHED: u32 = 2;
    pub const MAKES_UNSEEN_CALLS: u32 = 4;
    pub const IS_PART: u32 = 8;
    /// A pointer can lead to it, and its entry has no room for a patch.
    pub const IS_ENTERED_UNSEEN: u32 = 16;
}

/// Bits of the last column of `Part::Sites`, whose rows begin with the end of the branch and its callee.
mod site {
    pub const IS_JUMP: u32 = 1;
    pub const THROUGH_GATE: u32 = 2;
}

/// A module's share of a thread's counters: a `Binding` for each gate, then a word for each site. The
/// numbers beyond those name the entries, whose counts are in the thread's table of arcs.
#[derive(Clone, Copy)]
pub struct Counters {
    pub gates: usize,
    pub sites: usize,
}

impl Counters {
    /// Names this far apart fall on every other counter of that table. The callees of one site then lie
    /// close together, and where those of two sites meet, a search ends at the next counter.
    const ENTRY_STRIDE: usize = 2 * size_of::<crate::protocol::Counter>();

    pub fn of_gate(self, gate: usize) -> u32 {
        (gate * size_of::<Binding>()) as u32
    }

    pub fn of_site(self, site: usize) -> u32 {
        self.of_gate(self.gates) + 8 * site as u32
    }

    pub fn of_entry(self, function: usize) -> u32 {
        self.of_site(self.sites) + (Self::ENTRY_STRIDE * function) as u32
    }
}

/// The changes to the module's own code.
#[derive(Default)]
pub struct Changes {
    redirects: Vec<[u32; 2]>,
    writes: Vec<[u32; 2]>,
    /// The address of each island, and of the branch that leads there.
    pub islands: Vec<[u32; 2]>,
}

impl Changes {
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        for (address, chunk) in (address as u32..).step_by(3).zip(bytes.chunks(3)) {
            let mut word = [0, 0, 0, chunk.len() as u8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.writes.push([address, u32::from_le_bytes(word)]);
        }
    }

    /// Writes `opcode`, and after it the distance to the offset `stub`.
    pub fn jump(&mut self, address: u64, opcode: &[u8], stub: u32) {
        self.write(address, opcode);
        self.redirects.push([address as u32 + opcode.len() as u32, stub]);
    }
}

/// How well the calls to and from one function are counted.
pub struct Coverage {
    /// Whether every call to it is.
    pub is_whole: bool,
    /// Whether its entry is patched.
    pub is_patched: bool,
    /// Whether a pointer can lead to it without a trace.
    pub is_entered_unseen: bool,
    /// Whether it may make calls that are no sites.
    pub makes_unseen_calls: bool,
}

/// The rows of `Part::Functions`, `Part::Sites` and `Part::Jumps`. The last hold the end of each tail jump
/// that is not counted, and its target, or 0 if that is not known.
#[derive(Default)]
pub struct Tables {
    functions: Vec<[u32; 3]>,
    sites: Vec<[u32; 3]>,
    jumps: Vec<[u32; 2]>,
}

impl Tables {
    /// Adds the module's next function. `indirect_jumps` are the ends of those that may be tail calls.
    pub fn add(
        &mut self,
        bounds: &Function,
        coverage: Coverage,
        sites: impl Iterator<Item = sites::Site>,
        indirect_jumps: impl Iterator<Item = u64>,
    ) {
        let (first_jump, mut makes_unseen_calls) = (self.jumps.len(), coverage.makes_unseen_calls);
        self.jumps.extend(indirect_jumps.map(|end| [end as u32, 0]));
        for it in sites {
            let (end, is_call) = (it.branch.end() as u32, it.branch.transfer == Transfer::Call);
            let kind = if is_call { 0 } else { site::IS_JUMP };
            match it.role {
                Role::Loop | Role::Hook | Role::Other => {}
                Role::Local(callee) if it.is_patched => self.sites.push([end, callee as u32, kind]),
                Role::Gate(gate) if it.is_patched => {
                    self.sites.push([end, gate as u32, kind | site::THROUGH_GATE])
                }
                _ if is_call => makes_unseen_calls = true,
                Role::Local(callee) => self.jumps.push([end, callee as u32]),
                _ => self.jumps.push([end, 0]),
            }
        }
        self.jumps[first_jump..].sort_unstable();
        let bits = [
            (coverage.is_whole, function::ALL_CALLS_COUNTED),
            (coverage.is_patched, function::ENTRY_PATCHED),
            (coverage.is_entered_unseen, function::IS_ENTERED_UNSEEN),
            (makes_unseen_calls || self.jumps.len() > first_jump, function::MAKES_UNSEEN_CALLS),
            (bounds.nature == Nature::Part, function::IS_PART),
        ];
        let bits = bits.into_iter().filter(|&(is_set, _)| is_set).map(|(_, bit)| bit).sum();
        self.functions.push([bounds.addresses.start as u32, bounds.addresses.end as u32, bits]);
    }
}

pub fn assemble(
    module: &Module,
    Tables { mut functions, sites, jumps }: Tables,
    all_gates: &[Gate],
    code: Assembler,
    mut changes: Changes,
    data_bytes: usize,
) -> Vec<u8> {
    let segments: Vec<_> =
        module.code.iter().map(|it| [it.start as u32, (it.end - it.start) as u32]).collect();
    for resolver in module.resolvers.iter().filter_map(|&address| module.bounds.starting_at(address)) {
        functions[resolver][2] &= !function::ALL_CALLS_COUNTED;
    }
    let (mut gates, mut names) = (Vec::new(), Vec::new());
    for gate in all_gates {
        /// Only a forged file has longer names, or so many that share their bytes.
        const LONGEST_NAME: usize = 4096;
        let start = names.len() as u32;
        if let Some(Slot::Named(name)) = module.slot(gate.slot) {
            names.extend_from_slice(if name.len() <= LONGEST_NAME { name } else { &[] });
        }
        gates.push([start, names.len() as u32, gate.stub.unwrap_or(0) as u32]);
    }
    changes.islands.sort_unstable();

    let counters = Counters { gates: gates.len(), sites: sites.len() };
    let fields: [u64; FIELDS] = [
        data_bytes as u64,
        counters.of_entry(functions.len()).into(),
        code.reach.start,
        code.reach.end,
        module.asks_for_bti.into(),
        module.code.iter().fold(0, |sum, range| checksum(sum, module.bytes(range))),
    ];
    let tables: [&[u32]; PARTS - 2] = [
        segments.as_flattened(),
        code.relocations.as_flattened(),
        changes.redirects.as_flattened(),
        changes.writes.as_flattened(),
        code.origins.as_flattened(),
        functions.as_flattened(),
        sites.as_flattened(),
        gates.as_flattened(),
        jumps.as_flattened(),
        changes.islands.as_flattened(),
    ];
    let mut bytes = code.bytes;
    bytes.resize(bytes.len().next_multiple_of(8), 0xcc);
    let mut head: Vec<u64> =
        [&fields[..], &[crate::protocol::plan::HEAD_BYTES as u64, bytes.len() as u64]].concat();
    for table in tables {
        bytes.extend(table.iter().flat_map(|word| word.to_le_bytes()));
        head.push(bytes.len() as u64);
    }
    bytes.extend(names);
    head.push(bytes.len() as u64);
    bytes.iter_mut().zip(head.into_iter().flat_map(u64::to_le_bytes)).for_each(|(to, byte)| *to = byte);
    bytes
}

/// A branch that has a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The address after it.
    pub end: u64,
    pub callee: Callee,
    pub is_jump: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Local(u64),
    /// Whatever the gate of this number leads to.
    Gate(usize),
}

/// A tail jump that has no counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub end: u64,
    /// `None` if it is indirect.
    pub target: Option<u64>,
}

/// What a place among a module's counters is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Gate(usize),
    Site(Site),
    /// The entry of the function at this address.
    Entry(u64),
}

/// A finished plan. It may be read in place from a file.
pub struct Plan(Box<dyn AsRef<[u8]> + Send + Sync>);

impl Plan {
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Box::new(bytes))
    }

    fn bytes(&self) -> PlanBytes<'_> {
        PlanBytes((*self.0).as_ref())
    }

    /// The part that the runtime needs.
    pub fn for_runtime(&self) -> &[u8] {
        self.bytes().0.get(..self.bytes().start_of(Part::Functions)).unwrap_or_default()
    }

    pub fn counter_bytes(&self) -> u64 {
        self.bytes().field(Field::CounterBytes)
    }

    fn counters(&self) -> Counters {
        let rows = |part| self.bytes().rows::<3>(part).count();
        Counters { gates: rows(Part::Gates), sites: rows(Part::Sites) }
    }

    /// The offsets among its counters of the gates' bindings, and of the sites' counts.
    pub fn counter_ranges(&self) -> [Range<u64>; 2] {
        let counters = self.counters();
        let [sites, entries] = [counters.of_site(0), counters.of_entry(0)].map(u64::from);
        [0..sites, sites..entries]
    }

    pub fn counted_at(&self, offset: u64) -> Option<Counted> {
        let [gates, sites] = self.counter_ranges();
        if gates.contains(&offset) {
            Some(Counted::Gate(offset as usize / size_of::<Binding>()))
        } else if sites.contains(&offset) {
            self.site((offset - sites.start) as usize / 8).map(Counted::Site)
        } else {
            let function = usize::try_from(offset - sites.end).ok()? / Counters::ENTRY_STRIDE;
            Some(Counted::Entry(self.bytes().rows::<3>(Part::Functions).get(function)?[0].into()))
        }
    }

    fn site(&self, index: usize) -> Option<Site> {
        let [end, callee, bits] = self.bytes().rows(Part::Sites).get(index)?;
        let callee = if bits & site::THROUGH_GATE == 0 {
            Callee::Local(callee.into())
        } else {
            Callee::Gate(callee as usize)
        };
        Some(Site { end: end.into(), callee, is_jump: bits & site::IS_JUMP != 0 })
    }

    /// The sites whose last byte is in `range`.
    pub fn sites_in(&self, range: Range<u64>) -> impl Iterator<Item = Site> {
        let rows = self.bytes().rows::<3>(Part::Sites);
        (rows.count_below(range.start + 1)..rows.count_below(range.end + 1))
            .filter_map(|index| self.site(index))
    }

    pub fn jumps_in(&self, range: Range<u64>) -> impl Iterator<Item = Jump> {
        let rows = self.bytes().rows::<2>(Part::Jumps);
        let found = (rows.count_below(range.start + 1)..rows.count_below(range.end + 1))
            .filter_map(move |at| rows.get(at));
        found.map(|[end, target]| Jump { end: end.into(), target: (target != 0).then_some(target.into()) })
    }

    /// The symbol that a gate's slot is bound by, which is empty if it has none, and the linker's stub.
    pub fn gate(&self, gate: usize) -> Option<(&[u8], Option<u64>)> {
        let [start, end, stub] = self.bytes().rows(Part::Gates).get(gate)?;
        Some((
            self.bytes().part(Part::Names).get(start as usize..end as usize)?,
            (stub != 0).then_some(stub.into()),
        ))
    }

    fn function_row(&self, address: u64) -> Option<[u32; 3]> {
        let rows = self.bytes().rows(Part::Functions);
        rows.get(rows.count_below(address.saturating_add(1)).checked_sub(1)?)
            .filter(|row| address < row[1].into())
    }

    fn entry_has(&self, entry: u64, bit: u32) -> bool {
        self.function_row(entry).is_some_and(|[start, _, bits]| u64::from(start) == entry && bits & bit != 0)
    }

    /// The extent of the function that holds `address`.
    pub fn function(&self, address: u64) -> Option<Range<u64>> {
        self.function_row(address).map(|[start, end, _]| start.into()..end.into())
    }

    pub fn counts_all_calls_to(&self, entry: u64) -> bool {
        self.entry_has(entry, function::ALL_CALLS_COUNTED)
    }

    pub fn patches_entry(&self, entry: u64) -> bool {
        self.entry_has(entry, function::ENTRY_PATCHED)
    }

    /// Whether every call that the function around `address` makes is by a site that has a counter.
    pub fn counts_all_calls_from(&self, address: u64) -> bool {
        self.function_row(address).is_some_and(|[_, _, bits]| bits & function::MAKES_UNSEEN_CALLS == 0)
    }

    /// The entries of the functions to which some calls may go uncounted.
    pub fn uncovered(&self) -> impl Iterator<Item = u64> {
        let rows = self.bytes().rows::<3>(Part::Functions).iter();
        rows.filter(|row| row[2] & (function::ALL_CALLS_COUNTED | function::IS_PART) == 0)
            .map(|row| row[0].into())
    }

    /// The entries that a call through a pointer can pass without a trace.
    pub fn entered_unseen(&self) -> impl Iterator<Item = u64> {
        let rows = self.bytes().rows::<3>(Part::Functions).iter();
        rows.filter(|row| row[2] & function::IS_ENTERED_UNSEEN != 0).map(|row| row[0].into())
    }

    /// What the instruction at an offset in the stubs stands for.
    pub fn origin(&self, offset: u64) -> Option<Origin> {
        self.bytes().origin(offset)
    }

    /// If `address` is an island, the branch that leads there.
    pub fn branch_to_island(&self, address: u64) -> Option<u64> {
        let rows = self.bytes().rows(Part::Islands);
        let [island, branch] = rows.get(rows.count_below(address))?;
        (u64::from(island) == address).then_some(branch.into())
    }
}
