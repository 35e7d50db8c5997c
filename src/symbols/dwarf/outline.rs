//! A first pass over a unit's entries: what is nested in what, and what it costs to read.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::UnitOffset;

use super::DebugInfo;
use super::declarations::Declaration;
use super::index::{EntryId, UnitId};
use super::sections::{self, Entry};
use super::units::OpenUnit;

/// `addr2line` recurses once for each inlined call within another. Iterators in Rust reach about 50.
const MAX_DEPTH: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// An inlined copy, with the entry of its function.
    Inlined(Option<EntryId>),
    /// A namespace, or a module of Fortran.
    Namespace,
    NamedType,
    /// The type of a lambda is one of these.
    NamelessType {
        line: u32,
    },
}

/// An entry that has code, or is the scope of a name.
pub struct Node {
    pub offset: UnitOffset,
    pub kind: Kind,
    /// Its index, which is always lower.
    pub parent: Option<usize>,
    /// The start of the first range of code that it lists.
    pub entry: Option<u64>,
    pub declaration: OnceLock<Box<Declaration>>,
}

pub struct Outline {
    /// By offset.
    pub nodes: Vec<Node>,
    /// Whether the unit's language gives the linker its names unchanged.
    pub names_are_plain: bool,
}

impl Outline {
    pub fn node(&self, offset: UnitOffset) -> Option<&Node> {
        self.nodes.binary_search_by_key(&offset, |node| node.offset).ok().map(|index| &self.nodes[index])
    }

    pub fn parent(&self, node: &Node) -> Option<&Node> {
        node.parent.map(|index| &self.nodes[index])
    }
}

impl<'a> DebugInfo<'a> {
    /// `None` if the unit is damaged, or costs too much.
    pub(super) fn outline(&self, id: UnitId) -> Option<&'a Outline> {
        self.index.unit(id).outline.get_or_init(|| self.read_outline(&*self.open(id)?, |_| {})).as_ref()
    }

    /// `on_code` is told of each range of each function and inlined copy.
    pub(super) fn read_outline(
        &self,
        open: &OpenUnit<'a>,
        mut on_code: impl FnMut(Range<u64>),
    ) -> Option<Outline> {
        let (unit, budget) = (open.entries(self), self.budget());
        let (mut entries, mut entry) = (unit.entries_raw(None).ok()?, Entry::null());
        let (mut nodes, mut enclosing) = (Vec::new(), Vec::<(isize, usize)>::new());
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
            let attributes = abbreviation.attributes();
            // An attribute can take no bytes at all.
            budget.spend(attributes.len())?;
            // Every entry closes the scopes that are as deep, be it only a block that is passed over.
            while enclosing.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let has = |name| attributes.iter().any(|attribute| attribute.name() == name);
            let kind = match abbreviation.tag() {
                gimli::DW_TAG_subprogram => Some(Kind::Function),
                gimli::DW_TAG_inlined_subroutine => Some(Kind::Inlined(None)),
                _ if !abbreviation.has_children() => None,
                gimli::DW_TAG_namespace | gimli::DW_TAG_module => Some(Kind::Namespace),
                gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type => {
                    let is_named = [gimli::DW_AT_name, gimli::DW_AT_specification].into_iter().any(has);
                    Some(if is_named { Kind::NamedType } else { Kind::NamelessType { line: 0 } })
                }
                _ => None,
            };
            let Some(mut kind) = kind else {
                entries.skip_attributes(attributes).ok()?;
                continue;
            };
            let has_code = has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges);
            let mut first = None;
            if has_code || matches!(kind, Kind::NamelessType { .. }) {
                entries.read_attributes(attributes, &mut entry.attrs).ok()?;
                let is_code = |range: &Range<u64>| {
                    !range.is_empty() && self.file.code_section_at(range.start).is_some()
                };
                for range in sections::ranges(unit, &entry, budget)?.filter(is_code) {
                    first.get_or_insert(range.start);
                    on_code(range);
                }
                match &mut kind {
                    Kind::Inlined(origin) => {
                        let reference = entry.attr_value(gimli::DW_AT_abstract_origin);
                        *origin = reference.and_then(|value| open.referent(value, self));
                    }
                    Kind::NamelessType { line } => {
                        *line = sections::number(&entry, gimli::DW_AT_decl_line).unwrap_or(0)
                    }
                    _ => {}
                }
            } else {
                entries.skip_attributes(attributes).ok()?;
            }
            // What is nested in several functions is passed over again for each.
            budget.spend(if enclosing.len() < MAX_DEPTH {
                size_of::<Node>() + enclosing.len()
            } else {
                usize::MAX
            })?;
            let parent = enclosing.last().map(|&(_, index)| index);
            enclosing.push((depth, nodes.len()));
            nodes.push(Node { offset, kind, parent, entry: first, declaration: OnceLock::new() });
        }
        Some(Outline { nodes, names_are_plain: has_plain_names(unit.unit) })
    }
}

fn has_plain_names(unit: &sections::Unit<'_>) -> bool {
    use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99, DW_LANG_Mips_Assembler};
    let language =
        unit.entry(unit.header.root_offset()).ok().and_then(|root| root.attr_value(gimli::DW_AT_language));
    [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17, DW_LANG_Mips_Assembler]
        .into_iter()
        .any(|plain| language == Some(gimli::AttributeValue::Language(plain)))
}
