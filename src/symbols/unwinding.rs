//! What unwinding needs of a file beyond its loaded tables.

use object::{Object, ObjectSection};

use super::image::Image;

impl Image {
    /// Its `.debug_frame`, decompressed, from the file itself or from its separate debug file.
    pub fn debug_frame(&self) -> Option<Vec<u8>> {
        /// Above that of any program, and a bound on what a damaged header can make us allocate.
        const MOST_BYTES: u64 = 1 << 28;
        let of = |image: &Image| {
            let data = image.object()?.section_by_name(".debug_frame")?.compressed_data().ok();
            Some(data.filter(|data| data.uncompressed_size <= MOST_BYTES)?.decompress().ok()?.into_owned())
        };
        of(self).or_else(|| of(self.debug_file()?))
    }

    /// Whether Go's linker or compiler made it.
    pub fn is_go(&self) -> bool {
        let marks = [".go.buildinfo", ".note.go.buildid", ".gopclntab"];
        self.object().is_some_and(|object| marks.iter().any(|name| object.section_by_name(name).is_some()))
    }
}
