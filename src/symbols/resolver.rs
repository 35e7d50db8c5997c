//! Turning the addresses of one module into rows of a profile.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::calls::{CallSite, Callee};
use super::dwarf::{DebugInfo, Declaration, Instance, Position};
use super::image::Image;
use super::{clones, demangle, naming, regions, source};
use crate::profile::{
    Builder, FileId, Function, FunctionId, Inlined, LinkAddr, Location, LocationId, Module, ModuleId,
    SourceLine,
};

/// The most code of one name, in one scope, among which the original of a clone is sought.
const MAX_NAMESAKES: usize = 256;

/// Resolves addresses in one image, always into the same `Builder`.
pub struct Resolver<'a> {
    image: &'a Image,
    debug_info: Option<DebugInfo<'a>>,
    module: ModuleId,
    locations: FxHashMap<LinkAddr, LocationId>,
    files: FxHashMap<&'a Path, FileId>,
    /// By index in `Image::functions`.
    functions: FxHashMap<usize, FunctionId>,
    /// By declaration, and scope of the function that they were inlined into.
    inlined: FxHashMap<(*const Declaration, u32), FunctionId>,
    /// The indices of all the code that bears one name, clone suffixes aside, in one scope.
    namesakes: OnceCell<FxHashMap<(&'a str, u32), Vec<usize>>>,
    /// For the searches of machine code.
    budget: Budget,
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
            patched: false,
            optimised: image.is_optimised(),
            needs_relinking: image.needs_relinking(),
            platform: image.platform(),
            is_go: image.is_go(),
            code: image.code_segment(),
        });
        Self::of_module(image, module)
    }

    /// One for a module that the builder has already.
    pub(super) fn of_module(image: &'a Image, module: ModuleId) -> Self {
        Self {
            image,
            debug_info: image.debug_info(),
            module,
            locations: FxHashMap::default(),
            files: FxHashMap::default(),
            functions: FxHashMap::default(),
            inlined: FxHashMap::default(),
            namesakes: OnceCell::new(),
            budget: Budget::new(image.bytes().len()),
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
        let mut frames =
            self.debug_info.as_ref().map(|debug_info| debug_info.frames(address.0)).unwrap_or_default();
        if frames
            .get(1)
            .and_then(|frame| frame.instance)
            .is_some_and(|copy| regions::is_body(&copy.function.name))
        {
            frames.remove(0);
        }
        let line = self.line(builder, frames.first().and_then(|frame| frame.position));
        let mut inlined = Vec::new();
        for frame in frames.iter().skip(1) {
            let Some(copy) = frame.instance else { continue };
            let function = self.inlined_function(builder, copy, scope);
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
        let declaration = self.declaration(original);
        let start =
            declaration.and_then(Declaration::position).or_else(|| self.debug_info.as_ref()?.position(entry));

        let symbols = self.symbols_of(original);
        // Of functions that were folded into one, the lines are those of the one that DWARF describes.
        let described = symbols.iter().find(|symbol| declaration.is_some_and(|it| is_symbol_of(symbol, it)));
        let (first, plain) = (symbols[0], demangle::readable(symbols[0]));
        let mut aliases = naming::aliases(&plain, symbols[1..].iter().copied());
        let folded = described.and_then(|&symbol| {
            Some((symbol, aliases.iter().position(|alias| *alias == demangle::readable(symbol))?))
        });
        let symbol = folded.map_or(first, |(symbol, alias)| {
            aliases[alias] = plain;
            symbol
        });
        let name = match self.host_of_region(original) {
            Some(host) => host + symbol,
            None => naming::of_symbol(symbol, declaration),
        };
        let function = self.describe(builder, name, symbol, start);
        let function = builder.function(Function { address: Some(LinkAddr(entry)), aliases, ..function });
        self.functions.insert(index, function);
        function
    }

    /// Its own symbol, and then the others that it or its clones have, all without clone suffixes.
    fn symbols_of(&self, index: usize) -> Vec<&'a str> {
        let (functions, own) = (self.image.functions(), self.name(index).base);
        let is_clone =
            |&other: &usize| self.name(other).is_derived && !functions[other].symbol.contains(".cold");
        let clones = self.namesakes(own, functions[index].scope).filter(is_clone);
        let aliases = std::iter::once(index).chain(clones).flat_map(|other| &functions[other].aliases);
        std::iter::once(own).chain(aliases.map(|alias| clones::split(&alias.symbol).base)).collect()
    }

    /// The name of the function that an OpenMP region is from, if the region's symbol lacks it.
    fn host_of_region(&self, index: usize) -> Option<String> {
        regions::lacks_host(self.name(index).base).then_some(())?;
        let address = regions::starter(self.image, index, &self.budget)?;
        let described = self.debug_info.as_ref().and_then(|debug_info| debug_info.innermost_at(address));
        let symbol = match described {
            Some(host) => clones::split(&host.function.name).base,
            None => self.name(self.image.function_at(LinkAddr(address))?).base,
        };
        Some(demangle::readable(symbol))
    }

    /// The code that bears a name, clone suffixes aside, in exactly this scope.
    fn namesakes(&self, symbol: &'a str, scope: u32) -> impl Iterator<Item = usize> {
        let namesakes = self.namesakes.get_or_init(|| {
            let mut namesakes = FxHashMap::<_, Vec<_>>::default();
            for (index, code) in self.image.functions().iter().enumerate() {
                let aliases = code.aliases.iter().map(|alias| (&alias.symbol, alias.scope));
                for (symbol, scope) in aliases.chain([(&code.symbol, code.scope)]) {
                    namesakes.entry((clones::split(symbol).base, scope)).or_default().push(index);
                }
            }
            namesakes
        });
        namesakes.get(&(symbol, scope)).into_iter().flatten().copied().take(MAX_NAMESAKES)
    }

    /// The code that stands for the function of which a clone or an inlined copy was made: the
    /// function itself or, where only clones are left, always the same one of them.
    fn original(&self, name: clones::Name<'a>, scope: u32, declared: Option<Position<'_>>) -> Option<usize> {
        let functions = self.image.functions();
        let scopes = std::iter::once(0).chain((scope != 0).then_some(scope));
        let visible = scopes.flat_map(|scope| self.namesakes(name.base, scope));
        let agrees = |&index: &usize| {
            declared
                .is_none_or(|ours| self.declared_at(index).is_none_or(|theirs| ours.is_same_place(theirs)))
        };
        visible.filter(agrees).min_by_key(|&index| {
            let (other, code) = (self.name(index), &functions[index]);
            (other.is_derived, code.scope != scope, other.tag != name.tag, code.symbol.contains(".cold"))
        })
    }

    fn declaration(&self, index: usize) -> Option<&'a Declaration> {
        self.debug_info.as_ref()?.function_at(self.image.functions()[index].addresses.start)
    }

    fn declared_at(&self, index: usize) -> Option<Position<'a>> {
        self.declaration(index)?.position()
    }

    /// `scope` is that of the function that holds the copy.
    fn inlined_function(&mut self, builder: &mut Builder, copy: Instance<'a>, scope: u32) -> FunctionId {
        let key = (std::ptr::from_ref(copy.function), scope);
        if let Some(&known) = self.inlined.get(&key) {
            return known;
        }
        let (name, declared) = (clones::split(&copy.function.name), copy.function.position());
        let by_entry = self.debug_info.as_ref().and_then(|debug_info| debug_info.original_of(copy));
        // A method that DWARF calls only `step` is not a C function of that name.
        let is_surely_it = |&index: &usize| copy.function.is_linker_name || self.declared_at(index).is_some();
        let by_name = || self.original(name, scope, declared).filter(is_surely_it);
        let function =
            match by_entry.and_then(|entry| self.image.function_at(LinkAddr(entry))).or_else(by_name) {
                Some(index) => self.named_function(builder, index),
                None => {
                    let full = self
                        .debug_info
                        .as_ref()
                        .map(|debug_info| naming::of_declaration(copy.function, debug_info));
                    let function = self.describe(builder, full.unwrap_or_default(), name.base, declared);
                    builder.function(function)
                }
            };
        self.inlined.insert(key, function);
        function
    }

    fn nameless_function(&mut self, builder: &mut Builder, address: LinkAddr) -> FunctionId {
        let entry = self.image.function_range(address).map_or(address, |range| range.start);
        let name = format!("{}+{:#x}", builder.profile()[self.module].name(), entry.0);
        let function = self.describe(builder, name.clone(), &name, None);
        builder.function(Function { address: Some(entry), ..function })
    }

    /// A function that has no code of its own.
    fn describe(
        &mut self,
        builder: &mut Builder,
        name: String,
        symbol: &str,
        start: Option<Position<'a>>,
    ) -> Function {
        Function {
            name: naming::with_place(name, start),
            symbol: symbol.to_owned(),
            aliases: Vec::new(),
            module: self.module,
            address: None,
            start: self.line(builder, start),
            calls_are_lower_bound: false,
        }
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

/// g++ gives DWARF only the source's name of a static function, which its symbol holds after its length.
fn is_symbol_of(symbol: &str, declaration: &Declaration) -> bool {
    let name = clones::split(&declaration.name).base;
    symbol == name || !declaration.is_linker_name && symbol.contains(&format!("{}{name}", name.len()))
}
