//! Functions as the source declares them: their names, scopes and places.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::index::{EntryId, UnitId};
use super::outline::{Kind, Node, Outline};
use super::sections::{self, Entry};
use super::{DebugInfo, Instance, Position};
use crate::symbols::names;

/// Real chains are three long: a copy, its abstract origin, and the declaration in the class.
const MAX_REFERENCES: usize = 8;
/// The name of each unit that gcc makes at link time.
const COMPILED_LATE: &[u8] = b"<artificial>";

/// For the last entry in the chain of each function that has code of its own, where that code is.
pub type Definitions = FxHashMap<EntryId, u64>;

#[derive(Debug)]
pub struct Declaration {
    /// The linker's name where DWARF gives it, otherwise the source's.
    pub name: Box<str>,
    /// Whether `name` is known to be the linker's.
    pub is_linker_name: bool,
    /// Without scopes or parameters, but with the arguments of a template or a generic function.
    pub source_name: Box<str>,
    file: Option<Arc<Path>>,
    line: u32,
    /// The end of its chain of references, which is the same for all copies of one function.
    root: EntryId,
}

impl Declaration {
    pub fn position(&self) -> Option<Position<'_>> {
        Some(Position { file: self.file.as_deref()?, line: self.line }).filter(|_| self.line > 0)
    }
}

/// What a function is declared in.
pub enum Scope<'a> {
    /// A namespace, a class or a module.
    Named(Cow<'a, str>),
    /// A lambda, with its rank by line among those of its own scope, from 1.
    Lambda(usize),
    Function(&'a Declaration),
}

impl<'a> DebugInfo<'a> {
    /// `None` if the entry has no code or no name.
    pub(super) fn instance(&self, id: EntryId) -> Option<Instance<'a>> {
        let outline = self.outline(id.unit)?;
        let node = outline.node(id.offset)?;
        let (entry, is_inlined) = (node.entry?, matches!(node.kind, Kind::Inlined(_)));
        let function =
            self.declaration(id.unit, outline, node).filter(|function| !function.name.is_empty())?;
        Some(Instance { function, entry, is_inlined, unit: id.unit })
    }

    fn declaration(&self, unit: UnitId, outline: &'a Outline, node: &'a Node) -> Option<&'a Declaration> {
        let (id, node) = match node.kind {
            Kind::Inlined(Some(origin)) => (origin, self.outline(origin.unit)?.node(origin.offset)?),
            _ => (EntryId { unit, offset: node.offset }, node),
        };
        Some(node.declaration.get_or_init(|| {
            let mut declaration = self.read_declaration(id);
            declaration.is_linker_name |= outline.names_are_plain;
            Box::new(declaration)
        }))
    }

    fn read_declaration(&self, start: EntryId) -> Declaration {
        let (name, source_name) = Default::default();
        let mut found =
            Declaration { name, is_linker_name: false, source_name, file: None, line: 0, root: start };
        let mut next = Some(start);
        for _ in 0..MAX_REFERENCES {
            next = next.and_then(|id| self.complete(&mut found, id));
        }
        if !found.is_linker_name {
            found.name = found.source_name.clone();
        }
        // g++ gives a place to the type of a lambda, but none to its code.
        if found.line == 0
            && let Some(lambda) = self.lambda_of(&found)
            && let Some(entry) = self.open(found.root.unit).and_then(|unit| unit.entry(lambda.offset, self))
        {
            self.complete_place(found.root.unit, &entry, &mut found);
        }
        found
    }

    /// Fills the gaps in `declaration` from one entry, and returns the entry that this refers to.
    fn complete(&self, declaration: &mut Declaration, id: EntryId) -> Option<EntryId> {
        let unit = self.open(id.unit)?;
        let entry = unit.entry(id.offset, self)?;
        declaration.root = id;
        let text = |name| self.text(id.unit, &entry, name);
        if !declaration.is_linker_name
            && let Some(name) =
                text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name))
        {
            (declaration.name, declaration.is_linker_name) = (name.into(), true);
        }
        if declaration.source_name.is_empty() {
            declaration.source_name = text(gimli::DW_AT_name).unwrap_or_default().into();
        }
        self.complete_place(id.unit, &entry, declaration);
        let next = entry.attr_value(gimli::DW_AT_abstract_origin);
        unit.referent(next.or_else(|| entry.attr_value(gimli::DW_AT_specification))?, self)
    }

    fn complete_place(&self, unit: UnitId, entry: &Entry<'a>, declaration: &mut Declaration) {
        if declaration.line == 0 {
            declaration.line = sections::number(entry, gimli::DW_AT_decl_line).unwrap_or(0);
        }
        if let (None, Some(file)) = (&declaration.file, sections::number(entry, gimli::DW_AT_decl_file)) {
            declaration.file = self.files(unit).get(file as usize).cloned().flatten();
        }
    }

    fn text(&self, unit: UnitId, entry: &Entry<'a>, name: gimli::DwAt) -> Option<Cow<'a, str>> {
        let value = entry.attr_value(name)?;
        let bytes = self.open(unit)?.entries(self).attr_string(value).ok()?.slice();
        self.budget().spend(bytes.len()).map(|()| names::text(bytes))
    }

    /// The type of the lambda whose body this function is.
    fn lambda_of(&self, function: &Declaration) -> Option<&'a Node> {
        let outline =
            function.source_name.starts_with("operator()").then(|| self.outline(function.root.unit))??;
        let parent = outline.parent(outline.node(function.root.offset)?)?;
        matches!(parent.kind, Kind::NamelessType { .. }).then_some(parent)
    }

    /// The scopes around a function, from the inside out to the file or to another function.
    pub fn scopes(&self, function: &Declaration) -> Vec<Scope<'a>> {
        let (unit, mut scopes) = (function.root.unit, Vec::new());
        let Some(outline) = self.outline(unit) else { return scopes };
        let around = std::iter::successors(outline.node(function.root.offset), |node| outline.parent(node));
        for node in around.skip(1) {
            let name = || {
                let declared = self.read_declaration(EntryId { unit, offset: node.offset });
                Some(String::from(declared.source_name)).filter(|name| !name.is_empty()).map(Cow::from)
            };
            scopes.push(match node.kind {
                Kind::Namespace => Scope::Named(name().unwrap_or("(anonymous namespace)".into())),
                Kind::NamelessType { .. } if scopes.is_empty() && self.lambda_of(function).is_some() => {
                    Scope::Lambda(self.rank(outline, node))
                }
                Kind::NamedType | Kind::NamelessType { .. } => {
                    Scope::Named(name().unwrap_or("{unnamed type}".into()))
                }
                Kind::Function | Kind::Inlined(_) => {
                    scopes.extend(self.declaration(unit, outline, node).map(Scope::Function));
                    break;
                }
            });
        }
        scopes
    }

    fn rank(&self, outline: &Outline, lambda: &Node) -> usize {
        let place = |node: &Node| match node.kind {
            Kind::NamelessType { line } if node.parent == lambda.parent => Some((line, node.offset)),
            _ => None,
        };
        // What a node holds comes straight after it.
        let first = lambda.parent.map_or(0, |parent| parent + 1);
        let within = outline.nodes[first..].iter().take_while(|node| node.parent >= lambda.parent);
        let places = within.take_while(|_| self.budget().spend(1).is_some()).filter_map(place);
        places.filter(|&other| Some(other) <= place(lambda)).count()
    }

    /// `None` if the unit is damaged, or costs too much.
    pub(super) fn definitions(&self, unit: UnitId) -> Option<&'a Definitions> {
        let functions = self.outline(unit)?.nodes.iter().filter(|node| node.kind == Kind::Function);
        Some(self.index.unit(unit).definitions.get_or_init(|| {
            let instances =
                functions.rev().filter_map(|node| self.instance(EntryId { unit, offset: node.offset }));
            instances.map(|instance| (instance.function.root, instance.entry)).collect()
        }))
    }

    /// The code of the function that an inlined copy was made from, if DWARF ties the two together.
    /// For g++'s static functions and lambdas that is the only tie: they get no linker's name.
    pub fn original_of(&self, copy: Instance<'a>) -> Option<u64> {
        let root = copy.function.root;
        let is_compiled_late = |unit: &UnitId| {
            self.open(*unit)
                .is_some_and(|unit| unit.linked().name.is_some_and(|name| name.slice() == COMPILED_LATE))
        };
        let all_late = || {
            let units = self.index.own_units().filter(is_compiled_late);
            units
                .filter_map(|unit| self.definitions(unit))
                .flatten()
                .map(|(&root, &entry)| (root, entry))
                .collect()
        };
        self.definitions(copy.unit)?.get(&root).copied().or_else(|| {
            let may_be_elsewhere = !copy.function.is_linker_name && is_compiled_late(&copy.unit);
            may_be_elsewhere.then(|| self.index.compiled_late.get_or_init(all_late).get(&root).copied())?
        })
    }
}
