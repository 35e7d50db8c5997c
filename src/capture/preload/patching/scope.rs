//! Which modules `--count` patches.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use crate::capture::Counting;
use crate::profile::Module;

pub struct Scope {
    /// The program that the user named, with its links followed.
    program: PathBuf,
    added: Vec<WildMatch>,
    left_out: Vec<WildMatch>,
}

/// A pattern may give the path, the file's name, or that name up to a dot, so that `libz` and `libz.so.1`
/// both stand for libz.so.1.2.13.
pub fn matches(pattern: &WildMatch, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stems = name.match_indices('.').map(|(dot, _)| &name[..dot]);
    let leads_here = || {
        let given = pattern.to_string();
        given.contains('/') && Path::new(&given).canonicalize().is_ok_and(|real| real == path)
    };
    stems.chain([&*name, &path.to_string_lossy()]).any(|text| pattern.matches(text)) || leads_here()
}

impl Scope {
    pub fn new(counting: &Counting, program: &Path) -> Self {
        let patterns = |texts: &[String]| texts.iter().map(|text| WildMatch::new(text)).collect();
        Self {
            program: program.canonicalize().unwrap_or_else(|_| program.to_owned()),
            added: patterns(&counting.added),
            left_out: patterns(&counting.left_out),
        }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn holds(&self, path: &Path) -> bool {
        let is_system = Module { path: path.to_string_lossy().into_owned(), ..Module::default() }.is_system();
        let is_named = |patterns: &[WildMatch]| patterns.iter().any(|pattern| matches(pattern, path));
        (path == self.program || !is_system || is_named(&self.added)) && !is_named(&self.left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_and_what_is_not_the_systems_are_counted_unless_patterns_say_otherwise() {
        let holds = |added: &[&str], left_out: &[&str]| {
            let texts = |patterns: &[&str]| patterns.iter().map(|&pattern| pattern.to_owned()).collect();
            let counting = Counting {
                added: texts(added),
                left_out: texts(left_out),
                progress: || Box::new(|_, _, _| {}),
            };
            let scope = Scope::new(&counting, "/usr/bin/no-such-program".as_ref());
            [
                "/usr/bin/no-such-program",
                "/usr/bin/make",
                "/usr/lib/libz.so.1.2",
                "/usr/lib/libzstd.so.1",
                "/opt/libmine.so",
            ]
            .map(|path| u8::from(scope.holds(path.as_ref())))
        };
        assert_eq!(holds(&[], &[]), [1, 0, 0, 0, 1]);
        for pattern in ["libz", "libz.so", "libz.so.1", "/usr/lib/libz.*"] {
            assert_eq!(holds(&[pattern], &[]), [1, 0, 1, 0, 1], "{pattern}");
        }
        assert_eq!(holds(&["*"], &["libz*", "no-such-program"]), [0, 1, 0, 0, 1]);
    }
}
