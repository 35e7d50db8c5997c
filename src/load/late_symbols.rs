//! Giving names and lines to the modules of a profile that were recorded without them.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::profile::{Function, Module, ModuleId, Profile};
use crate::symbols::store::{self, Store};
use crate::symbols::{self, Image};

/// Fetches the debug file with this build id for the module of this name, and says where it now is.
pub type Download<'a> = Box<dyn FnMut(&str, &[u8]) -> Option<PathBuf> + 'a>;

/// Where symbols may come from, beside a command's operands and the system's debug packages.
#[derive(Default)]
pub struct SymbolSources<'a> {
    pub store: Store,
    /// `None` keeps the network out of it.
    pub download: Option<Download<'a>>,
}

impl SymbolSources<'_> {
    /// A file that the user named, with its debug file if it needs one.
    pub(super) fn with_symbols(&mut self, mut image: Image) -> Image {
        let name = image.path().to_string_lossy().into_owned();
        self.complete(&name, &mut image);
        match image.lacks_dwarf().then(|| self.find(&name, image.build_id())).flatten() {
            Some(debug_file) => image.with_debug_file(debug_file),
            None => image,
        }
    }

    /// The debug file of a build, with the supplement that `dwz` has split from it.
    fn find(&mut self, name: &str, id: &[u8]) -> Option<Image> {
        let mut image = self.find_alone(name, id)?;
        self.complete(name, &mut image);
        Some(image)
    }

    /// Finds the supplement of a debug file, if it has one that is not where it says.
    fn complete(&mut self, name: &str, image: &mut Image) {
        if let Some(supplement) = image.missing_supplement().and_then(|id| self.find_alone(name, &id)) {
            image.use_supplement(supplement.path().to_owned());
        }
    }

    fn find_alone(&mut self, name: &str, id: &[u8]) -> Option<Image> {
        let found = (!id.is_empty()).then(|| self.store.find(id))?;
        found.or_else(|| store::open_build(&self.download.as_mut()?(name, id)?, id))
    }

    /// Names what it can. `named` are the programs and libraries that the user gave.
    pub fn apply(&mut self, mut profile: Profile, named: &[Image]) -> Profile {
        for id in lacking(&profile) {
            let module = &profile[id];
            let tells_more = |image: &Image| module.stripped && !image.is_stripped() || !image.lacks_dwarf();
            let mut found = None;
            let given = named.iter().find(|image| image.build_id() == module.build_id && tells_more(image));
            if given.is_none() {
                let installed = module.stripped.then(|| Store::find_installed(&module.build_id)).flatten();
                found = installed
                    .or_else(|| self.find(module.name(), &module.build_id))
                    .filter(tells_more)
                    .map(|debug_file| with_code(module, debug_file));
            }
            if let Some(image) = given.or(found.as_ref()) {
                profile = symbols::rename(profile, id, image);
            }
        }
        profile
    }
}

/// Some names are read from machine code, which a debug file lacks. So the module's own file is used
/// with it, if that is still there.
fn with_code(module: &Module, debug_file: Image) -> Image {
    let path = Path::new(&module.path);
    let own = path.is_file().then(|| Image::open(path).ok()).flatten();
    match own.filter(|own| own.build_id() == module.build_id) {
        Some(own) => own.with_debug_file(debug_file),
        None => debug_file,
    }
}

/// The modules that lack names or all source lines, and whose build can be recognised.
fn lacking(profile: &Profile) -> Vec<ModuleId> {
    let modules_with = |test: fn(&Function) -> bool| -> FxHashSet<ModuleId> {
        profile.functions.iter().filter(|function| test(function)).map(|function| function.module).collect()
    };
    let (used, with_lines) = (modules_with(|_| true), modules_with(|function| function.start.is_some()));
    let nameless = modules_with(|function| function.nameless_offset().is_some());
    let lacks = |id: &ModuleId| {
        let module = &profile[*id];
        let is_known = !module.build_id.is_empty() && !module.path.starts_with('[');
        is_known && (nameless.contains(id) || used.contains(id) && !with_lines.contains(id))
    };
    (0..profile.modules.len()).map(ModuleId::new).filter(lacks).collect()
}
