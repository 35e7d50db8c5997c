//! The instructions of a profile's function, each with its source line, from the module's file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{Image, Resolver};
use crate::error::{Error, Result};
use crate::profile::name::Parts;
use crate::profile::{Builder, FunctionId, LinkAddr, Module, Profile, SourceFile};

/// Past this, a function is generated code that nobody reads; SQLite's largest has 40 KB.
const MAX_BYTES: u64 = 4 << 20;

pub struct Instruction {
    pub addresses: Range<LinkAddr>,
    /// With the name of the function that it calls or jumps to, if that is another.
    pub text: String,
    /// In the innermost function that was inlined there.
    pub line: Option<(SourceFile, u32)>,
}

/// The file that `module` was: one of `named`, or else the one at its recorded path.
pub fn open_module(module: &Module, named: &[PathBuf]) -> Result<Image> {
    let is_it = |image: &Image| match module.build_id.is_empty() {
        true => image.build_id().is_empty() && image.path().file_name() == Some(module.name().as_ref()),
        false => image.build_id() == module.build_id,
    };
    let mut offered = named.iter().filter(|path| path.is_file()).filter_map(|path| Image::open(path).ok());
    if let Some(image) = offered.find(is_it) {
        return Ok(image);
    }
    let (path, remedy) =
        (Path::new(&module.path), "name the file that ran after the profile, or record again");
    if !path.is_file() {
        let cause =
            if module.path.starts_with('[') { "its code has no file" } else { "there is no such file" };
        return Err(Error::in_file(
            path,
            format_args!("{cause}, and a profile holds no instructions; {remedy}"),
        ));
    }
    Some(Image::open(path)?).filter(is_it).ok_or_else(|| {
        Error::in_file(
            path,
            format_args!("its build id is not that of the file which was recorded; {remedy}"),
        )
    })
}

/// Each stretch of a function's code: its own, and that of the clones and cold parts that were seen to run.
pub fn disassemble(profile: &Profile, function: FunctionId, image: &Image) -> Result<Vec<Vec<Instruction>>> {
    let seen = profile
        .locations
        .iter()
        .filter(|location| location.function == function)
        .map(|location| location.address);
    let ranges =
        profile[function].address.into_iter().chain(seen).filter_map(|address| image.function_range(address));
    let ranges: BTreeMap<_, _> = ranges.map(|range| (range.start.0, range.end.0 - range.start.0)).collect();
    let refusal = |cause: &str| {
        Error::in_file(
            image.path(),
            format_args!("{} {cause}; leave out --asm", Parts::of(&profile[function].name).bare()),
        )
    };
    match ranges.values().fold(0, |sum: u64, &bytes| sum.saturating_add(bytes)) {
        0 => return Err(refusal("has no symbol or unwind entry there to say where its code is")),
        1..=MAX_BYTES => {}
        _ => return Err(refusal("has over 4 MiB of code, which is the limit")),
    }
    let mut builder = Builder::new(profile.origin, profile.clock);
    let mut resolver = Resolver::new(image, &mut builder);
    let mut stretch = |(start, bytes): (u64, u64)| {
        let code = image.code_from(start);
        let listed = image.processor().list(&code[..code.len().min(bytes as usize)], start);
        let listed = listed.ok_or_else(|| refusal("is not x86 or AArch64 code, which alone can be shown"))?;
        let instructions = listed.into_iter().map(|mut listed| {
            if let Some(target) = listed.target.filter(|target| target.wrapping_sub(start) >= bytes) {
                let callee = resolver.function(&mut builder, LinkAddr(target));
                listed.text += &format!(" <{}>", Parts::of(&builder.profile()[callee].name).bare());
            }
            let location = resolver.location(&mut builder, LinkAddr(listed.addresses.start));
            let (named, location) = (builder.profile(), &builder.profile()[location]);
            let line = location.inlined.last().map_or(location.line, |scope| scope.line);
            Instruction {
                addresses: LinkAddr(listed.addresses.start)..LinkAddr(listed.addresses.end),
                text: listed.text,
                line: line.map(|line| (named[line.file].clone(), line.line)),
            }
        });
        Ok(instructions.collect())
    };
    ranges.into_iter().map(&mut stretch).collect()
}
