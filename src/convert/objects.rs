//! The files whose code the program has mapped, each opened once and kept open, since the program
//! may delete it.

use std::fs::Metadata;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock, mpsc};

use object::{Object as _, ObjectSegment};

use super::event::Mapping;
use super::unwind::Tables;
use crate::profile::GENERATED_CODE;
use crate::symbols::Image;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(u32);

/// Code that is in no known mapping.
pub const UNKNOWN: ObjectId = ObjectId(0);
/// Stands for all of the kernel's code.
pub const KERNEL: ObjectId = ObjectId(1);

pub struct Object {
    /// A path, or a name in square brackets.
    pub name: String,
    /// `None` for code that has no file that we can read.
    pub code: Option<Code>,
    pub owner: Owner,
}

impl Object {
    /// Whether it is memory that the process filled with code itself. Some runtimes map a memory
    /// file twice for that, once to write and once to run.
    pub fn is_generated(&self) -> bool {
        const STARTS: [&str; 5] = [GENERATED_CODE, "/memfd:", "[anon:", "[heap]", "/dev/zero"];
        self.code.is_none()
            && self.owner == Owner::Program
            && STARTS.iter().any(|start| self.name.starts_with(start))
    }
}

/// Whose code an object is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Program,
    /// The profiler's own, whose time is overhead.
    Runtime,
    /// The stubs of `--count`, which stand for instructions of the modules that they serve.
    Stubs,
}

pub struct Code {
    pub image: Arc<Image>,
    /// Where it starts when it is run.
    pub entry_point: u64,
    /// Each loaded range of the file, with its link address.
    segments: Vec<(Range<u64>, u64)>,
    version: FileVersion,
    build_id: Vec<u8>,
    tables: OnceLock<Tables>,
    preloader: mpsc::Sender<Arc<Image>>,
}

pub struct Objects {
    all: Vec<Object>,
    pub patches: super::patched::Patches,
    preloader: mpsc::Sender<Arc<Image>>,
}

impl std::ops::Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.all[id.0 as usize]
    }
}

/// Tells a file from the others that have been at its path.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct FileVersion {
    pub inode: u64,
    pub modified_ns: u64,
}

impl FileVersion {
    pub fn of(file: &Metadata) -> Self {
        let modified_ns =
            (file.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec() as u64);
        Self { inode: file.ino(), modified_ns }
    }
}

impl Objects {
    pub fn new() -> Self {
        // Symbols and DWARF are read while the program runs, so that little is left for its end.
        let (preloader, queue) = mpsc::channel::<Arc<Image>>();
        let _ =
            std::thread::Builder::new().spawn(move || queue.into_iter().for_each(|image| image.preload()));
        let codeless = |name: &str| Object { name: name.to_owned(), code: None, owner: Owner::Program };
        Self {
            all: vec![codeless("[unknown]"), codeless("[kernel]")],
            patches: Default::default(),
            preloader,
        }
    }

    /// `image` is `None` for code that has no file that can be read.
    pub fn add(
        &mut self,
        name: String,
        image: Option<Image>,
        version: FileVersion,
        owner: Owner,
    ) -> ObjectId {
        let code = image.and_then(|image| Code::new(image, version, self.preloader.clone()));
        self.all.push(Object { name, code, owner });
        ObjectId(self.all.len() as u32 - 1)
    }
}

impl Code {
    fn new(image: Image, version: FileVersion, preloader: mpsc::Sender<Arc<Image>>) -> Option<Self> {
        let file = object::File::parse(image.bytes()).ok()?;
        let is_code = |flags| matches!(flags, object::SegmentFlags::Elf { p_flags } if p_flags & object::elf::PF_X != 0);
        let segments = file.segments().filter(|segment| is_code(segment.flags())).map(|segment| {
            let (offset, bytes) = segment.file_range();
            (offset..offset.saturating_add(bytes), segment.address())
        });
        let (segments, build_id) = (segments.collect(), image.build_id().to_vec());
        Some(Self {
            entry_point: file.entry(),
            image: Arc::new(image),
            segments,
            version,
            build_id,
            tables: OnceLock::new(),
            preloader,
        })
    }

    /// What to subtract from an address in `mapping` to get the link address.
    pub fn bias(&self, mapping: &Mapping) -> Option<u64> {
        let start = mapping.addresses.start.0;
        let end = mapping.offset.checked_add(mapping.addresses.end.0.checked_sub(start)?)?;
        let (range, address) =
            self.segments.iter().find(|(range, _)| range.start < end && mapping.offset < range.end)?;
        Some(start.wrapping_sub(mapping.offset).wrapping_add(range.start).wrapping_sub(*address))
    }

    pub fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| {
            // Being on a stack, the file will need names.
            let _ = self.preloader.send(self.image.clone());
            Tables::new(self.image.clone())
        })
    }

    /// Whether the file was overwritten in place, as `cp` does, so that our mapping of it no longer
    /// shows the code that ran. A mere `touch` leaves the size and the build id as they were.
    pub fn was_overwritten(&self) -> bool {
        let Ok(now) = self.image.path().metadata() else { return false };
        let version = FileVersion::of(&now);
        let has_same_build = || {
            now.len() == self.image.bytes().len() as u64
                && !self.build_id.is_empty()
                && self.image.build_id() == self.build_id
        };
        version.inode == self.version.inode && version != self.version && !has_same_build()
    }
}
