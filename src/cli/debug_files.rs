//! The flags that say where symbols can be found, and the download that one of them allows.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::{Args, ValueHint};

use super::output;
use crate::error::{Error, Result};
use crate::load::{Download, SymbolSources};
use crate::report::names;
use crate::symbols::store::{self, Store};
use crate::sys::host;

/// elfutils' client, which keeps the cache that gdb and perf use.
const CLIENT: &str = "debuginfod-find";

#[derive(Args, Default)]
pub struct DebugFlags {
    /// Look here, at any depth, for unstripped or debug files of the same builds. Can be repeated
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Symbols")]
    debug_dir: Vec<PathBuf>,

    /// Download missing debug files from the servers in $DEBUGINFOD_URLS
    #[arg(long, help_heading = "Symbols")]
    debuginfod: bool,
}

impl DebugFlags {
    /// Fails if a flag cannot have any effect.
    pub fn sources(&self) -> Result<SymbolSources<'static>> {
        for folder in &self.debug_dir {
            if folder.is_file() {
                return Err(Error::in_file(
                    folder,
                    "it is a file; give --debug-dir the folder that holds it",
                ));
            }
            folder.read_dir().map_err(|cause| Error::io(folder, "read", &cause))?;
        }
        let download = self.debuginfod.then(downloader).transpose()?;
        Ok(SymbolSources { store: Store::new(self.debug_dir.clone(), cache()), download })
    }
}

/// Where the client keeps its files, as its manual has it.
fn cache() -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let older = || Some(folder("HOME")?.join(".debuginfod_client_cache")).filter(|older| older.is_dir());
    let caches = || folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    folder("DEBUGINFOD_CACHE_PATH").or_else(older).or_else(|| Some(caches()?.join("debuginfod_client")))
}

fn downloader() -> Result<Download<'static>> {
    if std::env::var_os("DEBUGINFOD_URLS")
        .is_none_or(|servers| servers.as_encoded_bytes().trim_ascii().is_empty())
    {
        return Err(Error::new(
            "--debuginfod needs a server; set DEBUGINFOD_URLS to your distribution's, which /etc/debuginfod usually lists",
        ));
    }
    Command::new(CLIENT).arg("--version").output().map_err(|cause| {
        Error::new(format_args!(
            "--debuginfod needs {CLIENT}, which cannot be run ({cause}); install it (on Debian, the package \
             debuginfod; on Fedora, elfutils-debuginfod-client)"
        ))
    })?;
    Ok(Box::new(download))
}

fn download(name: &str, id: &[u8]) -> Option<PathBuf> {
    let name = names::safe(name);
    output::note(&format!("arcprof: downloading debug information for {name}\n"));
    let mut client = Command::new(CLIENT);
    client.args(["debuginfo", &store::hexadecimal(id)]).stdin(Stdio::null());
    if std::io::stderr().is_terminal() {
        // It then counts the bytes as they come, and shows its own errors.
        client.env("DEBUGINFOD_PROGRESS", "1").stderr(Stdio::inherit());
    }
    let cause = match client.output() {
        Ok(answer) if answer.status.success() => {
            return Some(host::path(answer.stdout.trim_ascii_end()).into_owned());
        }
        Ok(answer) => String::from_utf8_lossy(&answer.stderr).trim().to_owned(),
        Err(cause) => cause.to_string(),
    };
    let cause = if cause.is_empty() { cause } else { format!(" ({})", names::safe(&cause)) };
    output::warning(&format_args!(
        "no server gave debug information for {name}{cause}; check DEBUGINFOD_URLS, or use --debug-dir"
    ));
    None
}
