//! Turning the addresses of one module into rows of a profile.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::calls::{CallSite, Callee};
use super::dwarf::{Declaration, Position};
use super::image::Image;
use super::{clones, demangle, source};
use crate::profile::{
    Builder, FileId, Function, FunctionId, Inlined, LinkAddr, Location, LocationId, Module, ModuleId,
    SourceLine,
};

/// The most code of one name, in one scope, among which the original of a clone is sought.
const MAX_NAMESAKES: usize = 256;

/// Resolves addresses in one image, always into the same `Builder`.
pub struct Resolver<'a> {
    image: &'a Image,
    module: ModuleId,
    locations: FxHashMap<LinkAddr, LocationId>,
    files: FxHashMap<&'a Path, FileId>,
    /// By index in `Image::functions`.
    functions: FxHashMap<usize, FunctionId>,
    /// By symbol, place of declaration, and scope of the function that they were inlined into.
    inlined: FxHashMap<(&'a str, Option<Position<'a>>, u32), FunctionId>,
    /// The indices of all the code that bears one name, clone suffixes aside, in one scope.
    namesakes: OnceCell<FxHashMap<(&'a str, u32), Vec<usize>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(image: &'a Image, builder: &mut Builder) -> Self {
        let has_file = image.modified().is_some();
        let absolute = has_file.then(|| std::path::absolute(image.path()).ok()).flatten();
        let module = builder.module(Module {
            path: absolute.as_deref().unwrap_or(image.path()).to_string_lossy().into_owned(),
            build_id: image.build_id().to_vec(),
            is_executable: image.facts().is_executable,
            stripped: image.is_stripped(),
            instrumented: image.facts().calls_hook,
            optimised: image.is_optimised(),
            needs_relinking: image.needs_relinking(),
        });
        Self {
            image,
            module,
            locations: FxHashMap::default(),
            files: FxHashMap::default(),
            functions: FxHashMap::default(),
            inlined: FxHashMap::default(),
            namesakes: OnceCell::new(),
        }
    }

    pub fn module(&self) -> ModuleId {
        self.module
    }

    /// The instruction at `address`. For a caller's frame, pass the return address minus 1.
    pub fn location(&mut self, builder: &mut Builder, address: LinkAddr) -> LocationId {
        if let Some(&known) = self.locations.get(&address) {
            return known;
        }
        let function = self.function(builder, address);
        let scope = self.image.function_at(address).map_or(0, |index| self.image.functions()[index].scope);
        let frames =
            self.image.debug_info().map(|debug_info| debug_info.frames(address.0)).unwrap_or_default();
        let line = self.line(builder, frames.first().and_then(|frame| frame.position));
        let mut inlined = Vec::new();
        for frame in frames.iter().skip(1) {
            let Some(declaration) = frame.function else { continue };
            let function = self.inlined_function(builder, declaration, scope);
            inlined.push(Inlined { function, line: self.line(builder, frame.position) });
        }
        let location = builder.location(Location { address, function, line, inlined });
        self.locations.insert(address, location);
        location
    }

    /// The function whose machine code holds `address`.
    pub fn function(&mut self, builder: &mut Builder, address: LinkAddr) -> FunctionId {
        match self.image.function_at(address) {
            Some(index) => self.named_function(builder, index),
            None => self.nameless_function(builder, address),
        }
    }

    /// One end of a counted call: `address` lies within the call instruction.
    pub fn call_site(&mut self, builder: &mut Builder, address: LinkAddr) -> CallSite {
        CallSite { location: self.location(builder, address), in_part: self.is_in_part(address) }
    }

    /// The other end: `address` lies anywhere in the code that was entered.
    pub fn callee(&mut self, builder: &mut Builder, address: LinkAddr) -> Callee {
        Callee { function: self.function(builder, address), is_part: self.is_in_part(address) }
    }

    fn is_in_part(&self, address: LinkAddr) -> bool {
        self.image.function_at(address).is_some_and(|index| self.name(index).is_part)
    }

    fn name(&self, index: usize) -> clones::Name<'a> {
        clones::split(&self.image.functions()[index].symbol)
    }

    fn named_function(&mut self, builder: &mut Builder, index: usize) -> FunctionId {
        if let Some(&known) = self.functions.get(&index) {
            return known;
        }
        let (name, scope) = (self.name(index), self.image.functions()[index].scope);
        let original = name.is_derived.then(|| self.original(name, scope, self.declared_at(index)));
        let original = original.flatten().unwrap_or(index);
        let entry = self.image.functions()[original].addresses.start;
        let start = self.declared_at(original).or_else(|| self.image.debug_info()?.position(entry));
        let function = self.add_function(builder, name.base, Some(LinkAddr(entry)), start);
        self.functions.insert(index, function);
        function
    }

    /// The code that stands for the function of which a clone or an inlined copy was made: the
    /// function itself or, where only clones are left, always the same one of them.
    fn original(&self, name: clones::Name<'_>, scope: u32, declared: Option<Position<'_>>) -> Option<usize> {
        let functions = self.image.functions();
        let namesakes = self.namesakes.get_or_init(|| {
            let mut namesakes = FxHashMap::<_, Vec<_>>::default();
            for (index, code) in functions.iter().enumerate() {
                namesakes.entry((self.name(index).base, code.scope)).or_default().push(index);
            }
            namesakes
        });
        let visible = std::iter::once(0)
            .chain((scope != 0).then_some(scope))
            .filter_map(|scope| namesakes.get(&(name.base, scope)))
            .flat_map(|indices| indices.iter().copied().take(MAX_NAMESAKES));
        let agrees = |&index: &usize| {
            declared.zip(self.declared_at(index)).is_none_or(|(ours, theirs)| ours.is_same_place(theirs))
        };
        visible.filter(agrees).min_by_key(|&index| {
            let (other, code) = (self.name(index), &functions[index]);
            (other.is_derived, code.scope != scope, other.tag != name.tag, code.symbol.contains(".cold"))
        })
    }

    fn declared_at(&self, index: usize) -> Option<Position<'a>> {
        self.image.debug_info()?.function_at(self.image.functions()[index].addresses.start)?.position()
    }

    fn inlined_function(
        &mut self,
        builder: &mut Builder,
        declaration: &'a Declaration,
        scope: u32,
    ) -> FunctionId {
        let (name, declared) = (clones::split(&declaration.name), declaration.position());
        if let Some(&known) = self.inlined.get(&(name.base, declared, scope)) {
            return known;
        }
        let function = match self.original(name, scope, declared) {
            Some(index) => self.named_function(builder, index),
            None => self.add_function(builder, name.base, None, declared),
        };
        self.inlined.insert((name.base, declared, scope), function);
        function
    }

    fn nameless_function(&mut self, builder: &mut Builder, address: LinkAddr) -> FunctionId {
        let entry = self.image.function_range(address).map_or(address, |range| range.start);
        let name = format!("{}+{:#x}", builder.profile()[self.module].name(), entry.0);
        self.add_function(builder, &name, Some(entry), None)
    }

    fn add_function(
        &mut self,
        builder: &mut Builder,
        symbol: &str,
        address: Option<LinkAddr>,
        start: Option<Position<'a>>,
    ) -> FunctionId {
        let start = self.line(builder, start);
        builder.function(Function {
            name: demangle::readable(symbol),
            symbol: symbol.to_owned(),
            module: self.module,
            address,
            start,
            calls_are_lower_bound: false,
        })
    }

    fn line(&mut self, builder: &mut Builder, position: Option<Position<'a>>) -> Option<SourceLine> {
        let Position { file, line } = position?;
        let built = self.image.modified();
        let file =
            *self.files.entry(file).or_insert_with(|| builder.file(source::describe(&tidy(file), built)));
        Some(SourceLine { file, line })
    }
}

/// One spelling for a header that units reach by different ways, such as `lib/../util.h`.
fn tidy(path: &Path) -> PathBuf {
    let has_detour =
        path.is_absolute() && path.components().any(|part| part == std::path::Component::ParentDir);
    has_detour.then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| path.components().collect())
}
