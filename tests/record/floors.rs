//! The runtime's source has floors, and none uses a higher one.

use std::fs;
use std::path::{Path, PathBuf};

/// From the lowest up.
const FLOORS: [&str; 5] = ["protocol", "system", "state", "measure", "wrap"];

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// The floors from `lowest` up that the code names at the start of a path, or in a list of imports.
fn floors_named(source: &str, lowest: usize) -> Vec<&'static str> {
    let code: String = source.lines().filter_map(|line| line.split("//").next()).collect();
    let words = |text: &str| -> Vec<String> {
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(str::to_owned).collect()
    };
    let after_roots = ["crate::", "super::"].into_iter().flat_map(|root| code.split(root).skip(1));
    let named: Vec<String> = after_roots
        .flat_map(|path| match path.strip_prefix('{') {
            Some(list) => words(list.split(';').next().unwrap()),
            None => words(path).into_iter().take(1).collect(),
        })
        .collect();
    FLOORS[lowest..].iter().copied().filter(|floor| named.iter().any(|name| name == floor)).collect()
}

#[test]
fn no_floor_of_the_runtime_uses_a_higher_one() {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime");
    for file in files_under(&runtime)
        .into_iter()
        .filter(|file| file.extension() == Some("rs".as_ref()) && *file != runtime.join("lib.rs"))
    {
        let floor = FLOORS.iter().position(|floor| file.starts_with(runtime.join(floor)));
        let floor = floor.unwrap_or_else(|| panic!("{} is on no floor", file.display()));
        let higher = floors_named(&fs::read_to_string(&file).unwrap(), floor + 1);
        assert!(higher.is_empty(), "{} uses {higher:?}", file.display());
    }
}

#[test]
fn every_way_of_naming_a_floor_is_seen() {
    for source in ["use crate::wrap::exec;", "use crate::{state, wrap};", "super::super::wrap::fail(error)"] {
        assert_eq!(floors_named(source, 3), ["wrap"], "{source}");
    }
    assert!(floors_named("use crate::state::thread; // See crate::wrap.", 3).is_empty());
}
