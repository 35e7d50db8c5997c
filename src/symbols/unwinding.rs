//! What unwinding needs of a file beyond its loaded tables.

use object::Object;

use super::dwarf;
use super::image::Image;

impl Image {
    /// Its `.debug_frame`, decompressed, from the file itself or from its separate debug file.
    pub fn debug_frame(&self) -> Option<Vec<u8>> {
        let of = |image| dwarf::unpacked_section(image, ".debug_frame");
        of(self).or_else(|| of(self.debug_file()?))
    }

    /// Whether Go's linker or compiler made it.
    pub fn is_go(&self) -> bool {
        let marks = [".go.buildinfo", ".note.go.buildid", ".gopclntab"];
        self.object().is_some_and(|object| marks.iter().any(|name| object.section_by_name(name).is_some()))
    }
}
