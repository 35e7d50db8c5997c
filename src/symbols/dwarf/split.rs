//! DWARF that lies in further files: `.dwo` files, a `.dwp` package of them, and a `dwz` supplement.
//! A file from another build is never taken.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use gimli::{DwarfPackage, DwoId, Reader as _, RunTimeEndian, UnitType};
use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;

use super::DebugInfo;
use super::index::{DwarfFile, UnitId};
use super::sections::{self, Dwarf, Reader, Sections, Unit, UnitRef};
use super::units::Part;
use crate::symbols::debug_file;
use crate::symbols::image::Image;
use crate::sys::host;

/// Where the entries of a unit that was compiled with `-gsplit-dwarf` are.
pub enum Split {
    InPackage,
    Alone(Box<DwarfFile>),
    /// With the path that the compiler wrote them to.
    Missing(PathBuf),
}

pub struct SplitFiles {
    program: PathBuf,
    package: OnceLock<Option<Box<DwarfFile>>>,
    /// Each file adds to the budget, but only once.
    counted: Mutex<FxHashSet<PathBuf>>,
}

impl DwarfFile {
    fn split_dwarf(&self) -> Dwarf<'_> {
        Dwarf { file_type: gimli::DwarfFileType::Dwo, ..self.sections.borrow(&self.image) }
    }
}

impl SplitFiles {
    pub fn new(program: &Path) -> Self {
        let program = program.canonicalize().unwrap_or_else(|_| program.to_owned());
        Self { program, package: OnceLock::new(), counted: Mutex::default() }
    }
}

impl<'a> DebugInfo<'a> {
    /// A `.dwo` file that a look-up needed, and that is gone or from another build.
    pub fn missing_split_file(&self) -> Option<&'a Path> {
        let with_code =
            self.index.own_units().map(|id| self.index.unit(id)).filter(|unit| unit.outline.get().is_some());
        with_code.filter_map(|unit| unit.split.get()).find_map(|split| match &**split {
            Split::Missing(path) => Some(&**path),
            _ => None,
        })
    }

    pub(super) fn split_part(&self, id: UnitId, skeleton: UnitRef<'_, 'a>) -> Option<Part<'a>> {
        skeleton.dwo_id?;
        match &**self.index.unit(id).split.get_or_init(|| Box::new(self.find_split(skeleton))) {
            Split::InPackage => self.in_package(skeleton),
            Split::Alone(file) => self.in_file(file, skeleton),
            Split::Missing(_) => None,
        }
    }

    fn find_split(&self, skeleton: UnitRef<'_, 'a>) -> Split {
        if self.in_package(skeleton).is_some() {
            return Split::InPackage;
        }
        let path = |text: Option<Reader<'a>>| host::path(text.map_or(&[], |text| text.slice()));
        let name = path(skeleton.dwo_name().ok().flatten().and_then(|name| skeleton.attr_string(name).ok()));
        let written = path(skeleton.comp_dir).join(&name);
        // The build's folder may have moved, or the files may have been copied beside the program.
        let folder = self.index.split_files.program.parent().unwrap_or(Path::new(""));
        let places = [written.clone(), folder.join(&name), folder.join(name.file_name().unwrap_or_default())];
        let holds_unit = |file: &DwarfFile| {
            skeleton.dwo_id.and_then(|id| self.find_unit(&file.split_dwarf(), id)).is_some()
        };
        let found = places.iter().filter_map(|path| self.open_split(path)).find(|file| holds_unit(file));
        found.map_or(Split::Missing(written), Split::Alone)
    }

    fn open_split(&self, path: &Path) -> Option<Box<DwarfFile>> {
        self.budget().spend(path.as_os_str().len())?;
        let image = debug_file::open(path)?;
        if self.index.split_files.counted.lock().ok()?.insert(path.canonicalize().ok()?) {
            self.budget().allow_for(image.bytes().len());
        }
        self.budget().spend(image.bytes().len())?;
        Some(Box::new(DwarfFile { sections: Sections::of_split(&image, self.budget())?, image }))
    }

    fn in_package(&self, skeleton: UnitRef<'_, 'a>) -> Option<Part<'a>> {
        let files = &self.index.split_files;
        let find = || {
            [&files.program, self.file.path()]
                .iter()
                .find_map(|path| self.open_split(&path.with_added_extension("dwp")))
        };
        let DwarfFile { image, sections } = files.package.get_or_init(find).as_deref()?;
        let section = |id| Ok::<_, gimli::Error>(sections.get(id, image));
        let package = DwarfPackage::load(section, Reader::new(&[], RunTimeEndian::Little)).ok()?;
        self.part(package.find_cu(skeleton.dwo_id?, skeleton.dwarf).ok()??, skeleton)
    }

    fn in_file(&self, file: &'a DwarfFile, skeleton: UnitRef<'_, 'a>) -> Option<Part<'a>> {
        let mut dwarf = file.split_dwarf();
        dwarf.make_dwo(skeleton.dwarf);
        self.part(dwarf, skeleton)
    }

    fn part(&self, dwarf: Dwarf<'a>, skeleton: UnitRef<'_, 'a>) -> Option<Part<'a>> {
        let mut unit = self.find_unit(&dwarf, skeleton.dwo_id?)?;
        unit.copy_relocated_attributes(skeleton.unit);
        Some(Part { dwarf, unit })
    }

    fn find_unit<'f>(&self, dwarf: &Dwarf<'f>, wanted: DwoId) -> Option<Unit<'f>> {
        // Before DWARF 5 the id is in the unit's first entry, not in its header.
        let may_match = |kind: UnitType<usize>| match kind {
            UnitType::SplitCompilation(id) => id == wanted,
            other => other == UnitType::Compilation,
        };
        let mut headers = dwarf.units();
        std::iter::from_fn(|| headers.next().ok()?)
            .take_while(|header| self.budget().spend(header.header_size()).is_some())
            .filter(|header| may_match(header.type_()))
            .filter_map(|header| sections::unit(dwarf, header, self.budget()))
            .find(|unit| unit.dwo_id == Some(wanted))
    }
}

/// The file into which `dwz` has moved the DWARF that several debug files share.
pub fn find_supplement(file: &Image) -> Option<Image> {
    let Some((name, checksum)) = standard_link(file) else { return debug_file::find_supplement(file) };
    let folder = file.path().canonicalize().ok()?.parent()?.to_owned();
    let named = debug_file::open(&folder.join(host::path(name)));
    named.filter(|found| standard_link(found).is_some_and(|(_, theirs)| theirs == checksum))
}

/// The name and the checksum in `.debug_sup`, which is DWARF 5's form of `.gnu_debugaltlink`. The
/// supplement itself has the same checksum, and no name.
fn standard_link(file: &Image) -> Option<(&[u8], &[u8])> {
    let mut section =
        Reader::new(file.object()?.section_by_name(".debug_sup")?.data().ok()?, RunTimeEndian::Little);
    // The version, and whether this is the supplement.
    section.skip(3).ok()?;
    let name = section.read_null_terminated_slice().ok()?;
    let length = section.read_uleb128().ok()?.try_into().ok()?;
    Some((name.slice(), section.split(length).ok()?.slice()))
}
