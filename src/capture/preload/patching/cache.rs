//! Keeping plans from one recording to the next, in the user's cache folder.
//!
//! The cache is only a saving: whatever goes wrong with it, the module is planned afresh.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::code::patch::{self, Plan, Refusal};
use crate::convert::objects::FileVersion;
use crate::sys::map::{self, Mmap};

/// Past this, the plans that have gone unused for longest are removed.
const MOST_BYTES: u64 = 1 << 30;
/// A file is the plan, then a `Seal`.
type Seal = [u8; 32];

pub struct Cache {
    /// `None` if the user has none.
    folder: Option<PathBuf>,
    /// Tells this build of arcprof from others, whose plans may be laid out or made otherwise.
    planner: u64,
    has_grown: bool,
}

struct Stored(Mmap);

impl AsRef<[u8]> for Stored {
    fn as_ref(&self) -> &[u8] {
        &self.0[..self.0.len().saturating_sub(size_of::<Seal>())]
    }
}

impl Cache {
    pub fn new() -> Self {
        let absolute =
            |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let root = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let planner =
            std::fs::metadata("/proc/self/exe").map(|own| FileVersion::of(&own).modified_ns ^ own.len());
        Self {
            folder: root.filter(|_| planner.is_ok()).map(|root| root.join("arcprof/plans")),
            planner: planner.unwrap_or(0),
            has_grown: false,
        }
    }

    /// The plan for the module in `bytes`. `progress` is used only if it has to be made.
    pub fn plan(&mut self, bytes: &[u8], progress: &mut dyn FnMut(u64, u64)) -> Result<Plan, Refusal> {
        let Some((build_id, contents)) = patch::identity(bytes) else {
            return patch::plan(bytes, progress).map(Plan::new);
        };
        let name: String = build_id.iter().take(64).map(|byte| format!("{byte:02x}")).collect();
        let name = format!("{name}-{contents:08x}.plan");
        let planner = self.planner;
        let seal = |plan: &[u8]| {
            let words = [planner, bytes.len() as u64, contents.into(), crc32fast::hash(plan).into()];
            words.map(u64::to_le_bytes).concat()
        };
        if let Some(stored) = self.open(&name).filter(|stored| stored.0.ends_with(&seal(stored.as_ref()))) {
            return Ok(Plan::new(stored));
        }
        let plan = patch::plan(bytes, progress)?;
        self.has_grown |= self.store(&name, &[&plan, &seal(&plan)]).is_ok();
        Ok(Plan::new(plan))
    }

    /// A plan is code that the program will run, so it must be the user's own.
    fn open(&self, name: &str) -> Option<Stored> {
        const OTHERS_MAY_WRITE: u32 = 0o022;
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(self.folder.as_ref()?.join(name))
            .ok()?;
        let is_own = |it: &std::fs::Metadata| {
            it.uid() == rustix::process::geteuid().as_raw() && it.mode() & OTHERS_MAY_WRITE == 0
        };
        file.metadata().ok().filter(|metadata| metadata.is_file() && is_own(metadata))?;
        let _ = file.set_modified(SystemTime::now());
        map::read_only(&file).ok().map(Stored)
    }

    fn store(&self, name: &str, parts: &[&[u8]]) -> io::Result<()> {
        let folder = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::Builder::new().suffix(".plan").tempfile_in(folder)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.persist(folder.join(name))?;
        Ok(())
    }

    /// Removes old plans, if this recording has added any.
    pub fn trim(&self) {
        let Some(entries) =
            self.folder.as_ref().filter(|_| self.has_grown).and_then(|folder| folder.read_dir().ok())
        else {
            return;
        };
        let plans = entries.flatten().filter(|entry| entry.path().extension().is_some_and(|it| it == "plan"));
        let mut plans: Vec<_> =
            plans.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        plans.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.mtime()));
        let mut bytes = 0;
        for (metadata, path) in plans {
            bytes += metadata.blocks() * 512;
            if bytes > MOST_BYTES {
                let _ = std::fs::remove_file(path);
            }
        }
    }
}
