//! The files whose code the program has mapped, each opened once and kept open, since the program
//! may delete it.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::ops::{Deref, Range};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, OnceLock, mpsc};

use framehop::ExplicitModuleSectionInfo;
use object::{Object as _, ObjectSection, ObjectSegment};
use rustc_hash::FxHashMap;

use super::arch::FileUnwinder;
use super::embedded;
use super::procfs::Task;
use crate::record::protocol::{Mapping, MapsLine};
use crate::symbols::Image;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(u32);

/// Code that is in no known mapping.
pub const UNKNOWN: ObjectId = ObjectId(0);

pub struct Object {
    /// A path, or a name in square brackets.
    pub name: String,
    /// `None` for code that has no file that we can read.
    pub code: Option<Code>,
    pub is_runtime: bool,
}

pub struct Code {
    pub image: Arc<Image>,
    /// Each loaded range of the file, with its link address.
    segments: Vec<(Range<u64>, u64)>,
    /// Inode and time of last change.
    version: (u64, u64),
    build_id: Vec<u8>,
    unwinder: OnceLock<FileUnwinder>,
    preloader: mpsc::Sender<Arc<Image>>,
}

pub type UnwindSections = ExplicitModuleSectionInfo<SectionBytes>;

#[derive(Clone, Default)]
pub struct SectionBytes(Option<Arc<Image>>, Range<usize>);

impl Deref for SectionBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.as_ref().and_then(|image| image.bytes().get(self.1.clone())).unwrap_or_default()
    }
}

pub struct Objects {
    all: Vec<Object>,
    by_file: FxHashMap<(Vec<u8>, u64, u64), ObjectId>,
    preloader: mpsc::Sender<Arc<Image>>,
}

impl std::ops::Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.all[id.0 as usize]
    }
}

/// The inode and the time of last change, as `Mapping` has them.
pub fn version(file: &Metadata) -> (u64, u64) {
    (file.ino(), (file.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec() as u64))
}

impl Objects {
    pub fn new() -> Self {
        // `Code::was_overwritten` keeps what is then read out of the profile.
        crate::sys::recording::read_shrunk_files_as_zeros();
        // Symbols and DWARF are read while the program runs, so that little is left for its end.
        let (preloader, queue) = mpsc::channel::<Arc<Image>>();
        let _ =
            std::thread::Builder::new().spawn(move || queue.into_iter().for_each(|image| image.preload()));
        let unknown = Object { name: "[unknown]".to_owned(), code: None, is_runtime: false };
        Self { all: vec![unknown], by_file: FxHashMap::default(), preloader }
    }

    /// The file of a mapping in process `pid`, whose `maps` calls it `path`.
    pub fn open(&mut self, path: &[u8], mapping: &Mapping, pid: u32) -> ObjectId {
        let is_runtime = path == embedded::LIBRARY_IN_MAPS;
        let deleted = path.strip_suffix(b" (deleted)").filter(|_| mapping.inode == 0 && !is_runtime);
        let open_deleted = deleted.and_then(|_| find_deleted(path, pid));
        let expected =
            open_deleted.as_ref().map_or((mapping.inode, mapping.modified_ns), |(_, found)| *found);
        let key = (path.to_owned(), expected.0, expected.1);
        if let Some(&known) = self.by_file.get(&key) {
            return known;
        }
        let name = Path::new(OsStr::from_bytes(deleted.unwrap_or(path)));
        let image = match path {
            _ if is_runtime => Image::from_bytes("[arcprof]", embedded::LIBRARY.to_vec()).ok(),
            b"[vdso]" => own_vdso().and_then(|bytes| Image::from_bytes("[vdso]", bytes).ok()),
            _ => {
                let file =
                    open_deleted.or_else(|| open_regular(name)).filter(|(_, found)| *found == expected);
                file.and_then(|(file, _)| Image::from_file(file, name).ok())
            }
        };
        let name =
            if path.is_empty() { "[generated code]".to_owned() } else { name.to_string_lossy().into_owned() };
        let code = image.and_then(|image| Code::new(image, expected, self.preloader.clone()));
        let id = ObjectId(self.all.len() as u32);
        self.all.push(Object { name, code, is_runtime });
        self.by_file.insert(key, id);
        id
    }

    /// The program that the user named, if it is an executable and not a script.
    pub fn open_program(&mut self, path: &Path) -> Option<ObjectId> {
        let (inode, modified_ns) = version(&path.metadata().ok()?);
        let path = path.canonicalize().ok()?;
        let id =
            self.open(path.as_os_str().as_bytes(), &Mapping { inode, modified_ns, ..Mapping::default() }, 0);
        self[id].code.is_some().then_some(id)
    }
}

fn open_regular(path: &Path) -> Option<(File, (u64, u64))> {
    path.metadata().ok().filter(Metadata::is_file)?;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let version = version(&file.metadata().ok()?);
    Some((file, version))
}

/// A deleted file can still be opened if it is the process's executable, or open in it.
fn find_deleted(path: &[u8], pid: u32) -> Option<(File, (u64, u64))> {
    let process = Task::process(pid);
    let descriptors = process.file("fd").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut links = std::iter::once(process.file("exe")).chain(descriptors);
    open_regular(
        &links.find(|link| link.read_link().is_ok_and(|target| target.as_os_str().as_bytes() == path))?,
    )
}

/// The kernel gives every 64-bit process the same one.
fn own_vdso() -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let line =
        maps.split(|&byte| byte == b'\n').filter_map(MapsLine::parse).find(|line| line.path == b"[vdso]")?;
    let mut bytes = vec![0; (line.end - line.start) as usize];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, line.start).ok()?;
    Some(bytes)
}

impl Code {
    fn new(image: Image, version: (u64, u64), preloader: mpsc::Sender<Arc<Image>>) -> Option<Self> {
        let file = object::File::parse(image.bytes()).ok()?;
        let is_code = |flags| matches!(flags, object::SegmentFlags::Elf { p_flags } if p_flags & object::elf::PF_X != 0);
        let segments = file.segments().filter(|segment| is_code(segment.flags())).map(|segment| {
            let (offset, bytes) = segment.file_range();
            (offset..offset.saturating_add(bytes), segment.address())
        });
        let (segments, build_id) = (segments.collect(), image.build_id().to_vec());
        Some(Self {
            image: Arc::new(image),
            segments,
            version,
            build_id,
            unwinder: OnceLock::new(),
            preloader,
        })
    }

    /// What to subtract from an address in `mapping` to get the link address.
    pub fn bias(&self, mapping: &Mapping) -> Option<u64> {
        let end = mapping.offset.checked_add(mapping.end.checked_sub(mapping.start)?)?;
        let (range, address) =
            self.segments.iter().find(|(range, _)| range.start < end && mapping.offset < range.end)?;
        Some(mapping.start.wrapping_sub(mapping.offset).wrapping_add(range.start).wrapping_sub(*address))
    }

    pub fn unwinder(&self) -> &FileUnwinder {
        self.unwinder.get_or_init(|| {
            // Being on a stack, the file will need names.
            let _ = self.preloader.send(self.image.clone());
            FileUnwinder::new(self.unwind_sections().unwrap_or_default())
        })
    }

    fn unwind_sections(&self) -> Option<UnwindSections> {
        let file = object::File::parse(self.image.bytes()).ok()?;
        let addresses = |name| {
            file.section_by_name(name)
                .map(|section| section.address()..section.address().saturating_add(section.size()))
        };
        let bytes = |name| {
            let (offset, size) = file.section_by_name(name)?.file_range()?;
            Some(SectionBytes(
                Some(self.image.clone()),
                offset as usize..offset.saturating_add(size) as usize,
            ))
        };
        Some(ExplicitModuleSectionInfo {
            text_svma: addresses(".text"),
            got_svma: addresses(".got"),
            eh_frame_svma: addresses(".eh_frame"),
            eh_frame: bytes(".eh_frame"),
            eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
            eh_frame_hdr: bytes(".eh_frame_hdr"),
            debug_frame: bytes(".debug_frame"),
            ..ExplicitModuleSectionInfo::default()
        })
    }

    /// Whether the file was overwritten in place, as `cp` does, so that our mapping of it no longer
    /// shows the code that ran. A mere `touch` leaves the size and the build id as they were.
    pub fn was_overwritten(&self) -> bool {
        let Ok(now) = self.image.path().metadata() else { return false };
        let (inode, modified) = version(&now);
        let has_same_build = || {
            now.len() == self.image.bytes().len() as u64
                && !self.build_id.is_empty()
                && self.image.build_id() == self.build_id
        };
        inode == self.version.0 && modified != self.version.1 && !has_same_build()
    }
}
