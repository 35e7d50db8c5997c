//! `arcprof link-flags`: the runtime for static programs, which cannot have it preloaded.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueHint};

use super::output;
use crate::capture;
use crate::error::{Error, Result};
use crate::format::atomic::Pending;

#[derive(Args)]
pub struct Arguments {
    /// Where to put the archive [default: arcprof in your cache folder]
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    dir: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let runtime = capture::static_runtime()?;
    let folder = arguments
        .dir
        .or_else(cache_folder)
        .ok_or_else(|| Error::new("you have no home folder for the archive; name a folder with --dir"))?;
    // The checksum keeps several installed versions apart.
    let name = format!("libarcprof-{:08x}.a", crc32fast::hash(runtime.archive));
    let path = std::path::absolute(folder.join(name)).map_err(|cause| Error::io(&folder, "find", &cause))?;
    // The flags are used unquoted, as in `cc $(arcprof link-flags)`.
    let is_one_word = |text: &&str| {
        text.chars().all(|character| character.is_alphanumeric() || "/._-+@%=,:~".contains(character))
    };
    let Some(word) = path.to_str().filter(is_one_word) else {
        return Err(Error::in_file(
            &path,
            "a shell would split or change this path; name a plainer folder with --dir",
        ));
    };
    if !std::fs::read(&path).is_ok_and(|present| present == runtime.archive) {
        std::fs::create_dir_all(&folder).map_err(|cause| Error::io(&folder, "create", &cause))?;
        Pending::create(&path)?.commit(runtime.archive)?;
    }
    let wraps: String = runtime.wrapped.iter().map(|function| format!(",--wrap={function}")).collect();
    // Before glibc 2.34 the thread functions have a library of their own.
    output::bytes(
        format!("-Wl,--whole-archive {word} -Wl,--no-whole-archive{wraps} -lpthread\n").as_bytes(),
    )?;
    Ok(ExitCode::SUCCESS)
}

fn cache_folder() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(stated.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("arcprof"))
}
