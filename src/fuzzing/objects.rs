//! The targets for executables and their debug information.

use std::path::Path;
use std::sync::LazyLock;

use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection};

use super::{FOLDER, POLICIES};
use crate::profile::{Builder, Clock, LinkAddr, Origin};
use crate::symbols::{Image, Resolver};
use crate::{gprof, load};

/// Stands between the sections of an input for `dwarf`.
const SEPARATOR: &[u8] = b"<NEXT>";

/// The small programs, from several compilers, whose DWARF is replaced.
static HOSTS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let hosts: Vec<_> =
        (0..).map_while(|number| std::fs::read(FOLDER.join(format!("host{number}"))).ok()).collect();
    assert!(!hosts.is_empty(), "fuzz/run builds them");
    hosts
});

pub fn elf(data: &[u8]) {
    if data.starts_with(b"\x7fELF") {
        exercise(data.to_vec());
    }
}

pub fn pe(data: &[u8]) {
    if data.starts_with(b"MZ") {
        exercise(data.to_vec());
    }
}

/// The first byte chooses a sound program, and the rest takes the place of its DWARF sections, in order.
pub fn dwarf(data: &[u8]) {
    /// Where a 64-bit section header has the offset and the size.
    const EXTENT: std::ops::Range<usize> = 24..40;
    let Some((&choice, mut rest)) = data.split_first() else { return };
    let host = &HOSTS[usize::from(choice) % HOSTS.len()];
    let file = ElfFile64::<Endianness>::parse(&host[..]).expect("fuzz/run built it");
    let (table, size) =
        (file.elf_header().e_shoff(file.endian()), file.elf_header().e_shentsize(file.endian()));
    let mut bytes = host.clone();
    for section in
        file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".debug_")))
    {
        let length =
            rest.windows(SEPARATOR.len()).position(|window| window == SEPARATOR).unwrap_or(rest.len());
        let extent = [bytes.len() as u64, length as u64].map(u64::to_le_bytes).concat();
        bytes[table as usize + section.index().0 * usize::from(size)..][EXTENT].copy_from_slice(&extent);
        bytes.extend(&rest[..length]);
        rest = rest.get(length + SEPARATOR.len()..).unwrap_or_default();
    }
    exercise(bytes);
}

/// Does with a file what `doctor`, `record` and `gprof` do.
fn exercise(bytes: Vec<u8>) {
    const FUNCTIONS: usize = 24;
    const ADDRESSES_IN_EACH: u64 = 6;
    let policy = POLICIES[bytes.len() % 2];
    let Ok(image) = Image::from_bytes("prog", bytes) else { return };
    load::executable::before_run(&image);
    load::executable::no_gmon(Path::new("gmon.out"), &image);
    image.debug_frame();

    let mut builder = Builder::new(Origin::Recording, Clock::Cpu);
    let mut resolver = Resolver::new(&image, &mut builder);
    let sections = image.code_sections().iter().map(|section| &section.addresses);
    for code in image.functions().iter().map(|code| &code.addresses).chain(sections).take(FUNCTIONS) {
        let step = (code.end - code.start) / ADDRESSES_IN_EACH + 1;
        for address in code.clone().step_by(step as usize) {
            resolver.call_site(&mut builder, LinkAddr(address));
            image.follows_call(address);
        }
    }
    assert_eq!(builder.finish().validate(), Ok(()));

    let _ = gprof::Table::of_executable(
        &image,
        &gprof::Options { policy, by_line: true, ..Default::default() },
        None,
    );
}
