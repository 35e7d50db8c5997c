//! The source keeps the layout that docs/architecture.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::project;

fn source_under(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| source_under(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|kind| kind == "rs") => std::fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

/// The top-level modules that `source` names in paths that start with `crate::`.
fn imports(source: &str) -> BTreeSet<String> {
    let first_name = |path: &str| {
        path.trim_start()
            .chars()
            .take_while(|&letter| letter.is_alphanumeric() || letter == '_')
            .collect::<String>()
    };
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut found = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        found.insert(first_name(path));
        let mut depth = 0;
        for (at, letter) in path.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (..=0, _) => break,
                (1, '{' | ',') => drop(found.insert(first_name(&path[at + 1..]))),
                _ => {}
            }
        }
    }
    found
}

/// The modules that are in a circle of imports, or import one that is.
fn in_circles(mut graph: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    loop {
        let is_lowest =
            |name: &&String| !graph[*name].iter().any(|used| used != *name && graph.contains_key(used));
        match graph.keys().find(is_lowest).cloned() {
            Some(lowest) => graph.remove(&lowest),
            None => return graph.into_keys().collect(),
        };
    }
}

#[test]
fn no_module_imports_one_that_imports_it() {
    let paths = project("src").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let graph: BTreeMap<_, _> = paths
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), imports(&source_under(&path))))
        .collect();
    assert!(graph["cli"].contains("report"), "{graph:?}");
    assert_eq!(in_circles(graph.clone()), [""; 0], "{graph:#?}");
}

#[test]
fn a_circle_is_found_through_any_form_of_import() {
    let sources = [
        ("a", "use crate::b::X;"),
        ("b", "use crate::{d::{e, f},\n c};"),
        ("c", "crate::a::f()"),
        ("d", "// crate::a"),
    ];
    assert_eq!(
        in_circles(sources.map(|(name, source)| (name.to_owned(), imports(source))).into()),
        ["a", "b", "c"]
    );
}
