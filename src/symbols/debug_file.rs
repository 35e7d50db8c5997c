//! Finding the files in which a stripped program's symbols and DWARF are kept.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::Object;

use super::image::Image;
use crate::sys::host;

pub(super) const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// The separate debug file of `image`, by build id or else by debug link. A file from another build
/// is never taken.
pub(super) fn find(image: &Image) -> Option<Image> {
    let folder = folder_of(image);
    by_build_id(image.build_id(), &folder).or_else(|| by_link(image, &folder))
}

/// The file into which `dwz` has moved the DWARF that several debug files share.
pub(super) fn find_supplement(image: &Image) -> Option<Image> {
    let (name, id) = image.object()?.gnu_debugaltlink().ok()??;
    let folder = folder_of(image);
    let named = open(&folder.join(host::path(name))).filter(|file| file.build_id() == id);
    named.or_else(|| by_build_id(id, &folder)).or_else(|| open(image.supplement.as_ref()?))
}

impl Image {
    /// Whether neither it nor a debug file that can be found for it has any DWARF.
    pub fn lacks_dwarf(&self) -> bool {
        !self.has_own_dwarf() && !self.debug_file().is_some_and(Image::has_own_dwarf)
    }

    /// The build id of its supplement, if it has one that cannot be found.
    pub fn missing_supplement(&self) -> Option<Vec<u8>> {
        let (_, id) = self.object()?.gnu_debugaltlink().ok()??;
        find_supplement(self).is_none().then(|| id.to_vec())
    }

    pub fn use_supplement(&mut self, path: PathBuf) {
        self.supplement = Some(path);
    }
}

fn folder_of(image: &Image) -> PathBuf {
    let mut path = image.path().canonicalize().unwrap_or_else(|_| image.path().to_owned());
    path.pop();
    path
}

/// Opening a FIFO would wait for ever, so only regular files count. A supplement is not linked.
pub(super) fn open(path: &Path) -> Option<Image> {
    path.is_file().then(|| Image::from_file(File::open(path).ok()?, path).ok())?
}

fn by_build_id(id: &[u8], folder: &Path) -> Option<Image> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let name = format!(".build-id/{first:02x}/{rest}.debug");
    let roots =
        [Path::new(SYSTEM_FOLDER), folder, &folder.join(".debug"), Path::new("."), Path::new(".debug")];
    roots.iter().filter_map(|root| open(&root.join(&name))).find(|file| file.build_id() == id)
}

fn by_link(image: &Image, folder: &Path) -> Option<Image> {
    let (name, checksum) = image.object()?.gnu_debuglink().ok()??;
    let system = Path::new(SYSTEM_FOLDER);
    let mirrored = system.join(folder.strip_prefix("/").unwrap_or(folder));
    [folder, &folder.join(".debug"), &mirrored, system]
        .iter()
        .filter_map(|root| open(&root.join(host::path(name))))
        .find(|file| crc32fast::hash(file.bytes()) == checksum)
}
