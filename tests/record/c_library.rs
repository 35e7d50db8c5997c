//! What the runtime asks of the C library, and what it keeps of that library's behaviour.
//! `tests/old-glibc` runs it against the old releases themselves.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::Scratch;

fn of_runtime(tool: &str) -> String {
    Scratch::new().arcprof(&["record", "sh", "-c", &format!(r#"{tool} "$LD_PRELOAD""#)]).ok().stdout
}

#[test]
fn the_runtime_needs_no_library_and_no_symbol_version() {
    let dynamic = of_runtime("readelf --dynamic");
    assert!(dynamic.contains("INITFIRST"), "{dynamic}");
    assert!(!dynamic.contains("NEED"), "{dynamic}");
    let imports = of_runtime("nm --dynamic --undefined-only");
    assert!(imports.lines().all(|line| line.trim_start().starts_with("w ")), "{imports}");
}

/// For each name in `nm`'s list, the address of each version.
fn definitions(list: &str) -> BTreeMap<&str, BTreeMap<&str, &str>> {
    let mut names = BTreeMap::<_, BTreeMap<_, _>>::new();
    for line in list.lines() {
        let [address, _, symbol] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (name, version) = symbol.split_once('@').unwrap_or((symbol, ""));
        names.entry(name).or_default().insert(version, address);
    }
    names
}

#[test]
fn a_function_whose_versions_differ_is_wrapped_in_each() {
    let ours = of_runtime("nm --dynamic --defined-only");
    let glibc =
        Scratch::new().sh("nm --dynamic --defined-only $(gcc -print-file-name=libc.so.6)").ok().stdout;
    let (ours, glibc) = (definitions(&ours), definitions(&glibc));
    assert!(ours.contains_key("posix_spawn") && glibc.contains_key("posix_spawn"));
    for (name, versions) in ours {
        let Some(theirs) = glibc.get(name) else { continue };
        if theirs.values().collect::<BTreeSet<_>>().len() > 1 {
            assert!(versions.keys().eq(theirs.keys()), "{name}: {versions:?} against {theirs:?}");
        }
    }
}
