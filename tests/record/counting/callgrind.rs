//! Counts beside those of callgrind, which runs the program one instruction at a time.
//!
//! Only callgrind's raw addresses are used: how often each call or jump went where. Its own idea of a
//! function depends on symbols, so functions are taken from the unwind tables here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde_json::Value;

use super::rows;
use crate::support::{Scratch, project};

/// Stands for every function of other modules. Valgrind's processor makes the C library choose others.
const OUTSIDE: u64 = 0;

/// The functions of a module. One is known by the lowest entry among its clones and namesakes.
struct Functions {
    bytes: Vec<u8>,
    text: Range<u64>,
    text_offset: u64,
    /// By entry: the end, and the symbol if there is one.
    extents: BTreeMap<u64, (u64, String)>,
    by_name: BTreeMap<String, u64>,
}

fn without_clone_suffix(symbol: &str) -> &str {
    let suffixes = [".part", ".isra", ".constprop", ".cold", ".llvm", ".localalias"];
    &symbol[..suffixes.iter().filter_map(|suffix| symbol.find(suffix)).min().unwrap_or(symbol.len())]
}

impl Functions {
    fn of(path: &str) -> Self {
        let bytes = std::fs::read(path).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let (section, text) =
            (file.section_by_name(".eh_frame").unwrap(), file.section_by_name(".text").unwrap());
        let (tables, bases) = (
            EhFrame::new(section.data().unwrap(), LittleEndian),
            BaseAddresses::default().set_eh_frame(section.address()),
        );
        let (mut entries, mut extents) = (tables.entries(&bases), BTreeMap::new());
        while let Some(entry) = entries.next().unwrap() {
            if let CieOrFde::Fde(entry) = entry {
                let entry = entry.parse(EhFrame::cie_from_offset).unwrap();
                extents.insert(entry.initial_address(), (entry.end_address(), String::new()));
            }
        }
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let mut symbols: Vec<_> =
            symbols.filter(|it| it.kind() == SymbolKind::Text && it.is_definition()).collect();
        symbols.sort_by_key(|symbol| symbol.address());
        let mut by_name = BTreeMap::new();
        for aliases in symbols.chunk_by(|a, b| a.address() == b.address()) {
            let (entry, names) = (aliases[0].address(), aliases.iter().map(|symbol| symbol.name().unwrap()));
            let id = names
                .clone()
                .filter_map(|name| by_name.get(without_clone_suffix(name)).copied())
                .min()
                .unwrap_or(entry);
            names.for_each(|name| _ = by_name.entry(without_clone_suffix(name).to_owned()).or_insert(id));
            extents.entry(entry).and_modify(|extent| extent.1 = aliases[0].name().unwrap().to_owned());
        }
        let (text_offset, text) =
            (text.file_range().unwrap().0, text.address()..text.address() + text.size());
        extents.retain(|entry, _| text.contains(entry));
        Self { bytes, text, text_offset, extents, by_name }
    }

    /// The entry and the symbol of the code around `address`, and the function that it belongs to.
    fn holding(&self, address: u64) -> Option<(u64, &str, u64)> {
        let (&entry, (_, symbol)) =
            self.extents.range(..=address).next_back().filter(|(_, it)| address < it.0)?;
        Some((entry, symbol, self.by_name.get(without_clone_suffix(symbol)).copied().unwrap_or(entry)))
    }

    fn is_call(&self, address: u64) -> bool {
        let code = &self.bytes[(address - self.text.start + self.text_offset) as usize..];
        iced_x86::Decoder::new(64, code, 0).decode().mnemonic() == iced_x86::Mnemonic::Call
    }

    /// If the function at `entry` has a symbol and is only a jump to code that has none, that code. A report
    /// can give both the one name, which then does not tell which is meant.
    fn nameless_body(&self, entry: u64) -> Option<u64> {
        self.extents.get(&entry).filter(|extent| !extent.1.is_empty())?;
        let code = &self.bytes[(entry - self.text.start + self.text_offset) as usize..];
        let mut instructions = iced_x86::Decoder::with_ip(64, code, entry, 0).into_iter();
        let jump = instructions.find(|first| first.mnemonic() != iced_x86::Mnemonic::Endbr64)?;
        let target = Some(jump.near_branch_target()).filter(|_| jump.is_jmp_short_or_near())?;
        self.extents.get(&target).filter(|extent| extent.1.is_empty()).map(|_| target)
    }

    /// For a row of a report. `None` for start-up code that has no unwind table, and for a name that two share.
    fn of_row(&self, row: &Value, path: &str) -> Option<u64> {
        let symbol = row["symbol"].as_str().unwrap();
        if row["module_path"] != path || symbol.ends_with("@plt") {
            return Some(OUTSIDE);
        }
        let entry = match symbol.split_once("+0x") {
            Some((_, offset)) => u64::from_str_radix(offset, 16).unwrap(),
            None => self.by_name.get(symbol).copied().filter(|&entry| self.nameless_body(entry).is_none())?,
        };
        Some(self.holding(entry)?.2)
    }
}

/// An object's path, and an address in it.
type Place<'a> = (&'a str, u64);

/// Where each call or jump was made, where it went, and how often.
fn transfers(output: &str) -> Vec<(Place<'_>, Place<'_>, u64)> {
    let address = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap();
    let (mut object, mut called_object, mut transfers, mut lines) = ("", None, Vec::new(), output.lines());
    while let Some(line) = lines.next() {
        match line.split_once('=').unwrap_or_default() {
            ("ob", path) => object = path,
            ("cob", path) => called_object = Some(path),
            ("calls" | "jump" | "jcnd", value) => {
                let words: Vec<_> = value.split(' ').collect();
                let count = words[0].split('/').next().unwrap().parse().unwrap();
                let site = address(lines.next().unwrap().split(' ').next().unwrap());
                transfers.push((
                    (object, site),
                    (called_object.take().unwrap_or(object), address(words[1])),
                    count,
                ));
            }
            _ => {}
        }
    }
    // Callgrind sees through the stubs in .plt, but not those in .plt.got, which it puts in no object.
    let onward: BTreeMap<_, _> =
        transfers.iter().filter(|it| it.0.0 == "???").map(|it| (it.0, it.1)).collect();
    let stubs: BTreeSet<_> = transfers.iter().map(|it| it.1).filter(|to| onward.contains_key(to)).collect();
    transfers.retain(|(from, _, _)| !stubs.contains(from));
    transfers.iter_mut().for_each(|(_, to, _)| *to = onward.get(to).copied().unwrap_or(*to));
    transfers
}

/// By caller and callee, the calls into and out of the module at `path`.
fn true_arcs(output: &str, path: &str, functions: &Functions) -> BTreeMap<(u64, u64), u64> {
    let mut arcs = BTreeMap::new();
    for (site, target, count) in transfers(output) {
        let [from, to] = [site, target]
            .map(|(object, address)| (object == path).then(|| functions.holding(address)).flatten());
        let is_call = match (from, to) {
            (_, Some((entry, symbol, _))) if entry != target.1 || symbol.contains(".cold") => false,
            // Going on into a function's own split-off part is no new call.
            (Some(from), Some(to))
                if from.2 == to.2 && to.1.contains(".part") && !from.1.contains(".part") =>
            {
                false
            }
            (Some(from), Some(to)) if from.0 == to.0 => functions.is_call(site.1),
            (None, None) => false,
            _ => true,
        };
        if is_call {
            *arcs.entry([from, to].map(|end| end.map_or(OUTSIDE, |end| end.2)).into()).or_default() += count;
        }
    }
    arcs
}

/// Sums rows by `key`. The sum is `None` unless all its rows are marked exact.
fn exact_sums<'a, K: Ord>(
    rows: impl Iterator<Item = &'a Value>,
    key: impl Fn(&Value) -> Option<K>,
) -> BTreeMap<K, Option<u64>> {
    let mut sums = BTreeMap::new();
    for (key, row) in rows.filter_map(|row| Some((key(row)?, row))).filter(|(_, row)| !row["calls"].is_null())
    {
        let is_exact = row["calls_are_lower_bound"] == false && row["caller_is_inferred"] != true;
        let sum = sums.entry(key).or_insert(Some(0));
        *sum = sum.zip(row["calls"].as_u64().filter(|_| is_exact)).map(|(sum, calls)| sum + calls);
    }
    sums
}

/// Runs `command` under both tools, and compares all that is marked exact in every counted module.
fn agree(scratch: &Scratch, flags: &str, command: &str) {
    // Callgrind takes the binding of a lazy slot for one more call.
    let callgrind = "LD_BIND_NOW=1 valgrind -q --tool=callgrind --callgrind-out-file=truth --dump-instr=yes --collect-jumps=yes \
                     --compress-strings=no --compress-pos=no --separate-recs=1";
    let printed = scratch.sh(&format!("{callgrind} {command}")).ok().stdout;
    assert!(scratch.sh(&format!(r#""$ARCPROF" record --count {flags} -- {command}"#)).ok().stdout == printed);
    let (report, output) = (scratch.report(&[]), String::from_utf8(scratch.read("truth")).unwrap());
    let (mut all, mut in_functions, mut in_arcs, mut wrong) = (0, 0, 0, Vec::new());
    for path in rows(&report, "counted_modules").map(|path| path.as_str().unwrap()) {
        let functions = Functions::of(path);
        let truth = true_arcs(&output, path, &functions);
        let mut totals = BTreeMap::new();
        truth
            .iter()
            .filter(|(arc, _)| arc.1 != OUTSIDE)
            .for_each(|(arc, count)| *totals.entry(arc.1).or_insert(0) += count);
        let pairs =
            functions.extents.keys().filter_map(|&entry| Some([entry, functions.nameless_body(entry)?]));
        let ambiguous: Vec<u64> = pairs.flatten().collect();
        all += totals.iter().filter(|(id, _)| !ambiguous.contains(id)).map(|(_, calls)| calls).sum::<u64>();

        let own = |row: &Value| functions.of_row(row, path).filter(|&id| id != OUTSIDE);
        for (id, calls) in exact_sums(rows(&report, "functions"), own) {
            let expected = totals.get(&id).copied().unwrap_or(0);
            in_functions += calls.filter(|_| !ambiguous.contains(&id)).unwrap_or(0);
            wrong.extend(
                calls
                    .filter(|&calls| calls != expected)
                    .map(|calls| format!("{path}: {id:#x} has {calls}, not {expected}")),
            );
        }
        let end = |arc: &Value, key: &str| &report["functions"][arc[key].as_u64().unwrap() as usize];
        let ends =
            |arc: &Value| own(end(arc, "caller_index")).zip(functions.of_row(end(arc, "callee_index"), path));
        for (arc, calls) in exact_sums(rows(&report, "arcs"), ends) {
            let expected = truth.get(&arc).copied().unwrap_or(0);
            in_arcs += calls.filter(|_| arc.1 != OUTSIDE && !ambiguous.contains(&arc.1)).unwrap_or(0);
            wrong.extend(
                calls
                    .filter(|&calls| calls != expected)
                    .map(|calls| format!("{path}: {arc:x?} has {calls}, not {expected}")),
            );
        }
    }
    let percent = |calls: u64| 100.0 * calls as f64 / all as f64;
    println!(
        "{command}: {all} calls, {:.2}% in exact totals, {:.2}% in exact arcs",
        percent(in_functions),
        percent(in_arcs)
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(all > 10_000 && percent(in_functions) >= 99.0);
}

fn with_text() -> Scratch {
    let scratch = Scratch::new();
    scratch.sh("seq 1 5000 | sed 's/$/ bottles of beer/' > text").ok();
    scratch
}

#[test]
fn sqlite() {
    let script = "create table t(a primary key, b); \
                  with recursive n(i) as (values(1) union all select i + 1 from n where i < 2000) \
                  insert into t select i, printf('%d', i * 7919 % 1000) from n; \
                  create index by_b on t(b); select b, count(*) from t where b like '1%' group by b order by 2, 1;";
    agree(&Scratch::new(), "--count-in libsqlite3", &format!(r#"sqlite3 :memory: "{script}""#));
}

/// Later versions seed their hashes with the time and with addresses.
#[test]
fn lua() {
    let script = "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end local t = {} \
                  for i = 1, 2000 do t[i] = tostring(i * 7919 % 1000):gsub('1', 'one') pcall(error, i) end \
                  table.sort(t) print(fib(18), #table.concat(t))";
    agree(&Scratch::new(), "", &format!(r#"lua5.1 -e "{script}""#));
}

#[test]
fn stripped_xz() {
    agree(&with_text(), "--count-in liblzma", "xz -T1 -c text");
}

#[test]
fn stripped_sed() {
    agree(&with_text(), "", r"sed -E 's/([0-9])([0-9]) b/\2\1 B/; y/abc/xyz/' text");
}

#[test]
fn cxx_with_exceptions_and_virtual_calls() {
    let scratch = Scratch::with(&["tests/programs/expressions.cpp"]);
    for compiler in ["g++", "clang++"] {
        scratch.sh(&format!("{compiler} -O2 expressions.cpp -o prog")).ok();
        agree(&scratch, "", "./prog");
    }
}

#[test]
fn rust() {
    let scratch = Scratch::with(&["tests/programs/words.rs"]);
    scratch.sh("rustc -O words.rs -o prog").ok();
    agree(&scratch, "", "./prog");
}

#[test]
#[ignore = "compiles SQLite; docs/testing.md says how to run it"]
fn the_benchmarks_build_of_sqlite() {
    let (scratch, folder) = (Scratch::new(), project("target/bench"));
    let (build, folder) = (project("bench/workloads/build"), folder.display());
    scratch.sh(&format!("test -e '{folder}/sqlite' || '{}' '{folder}' sqlite", build.display())).ok();
    agree(&scratch, "", &format!("'{folder}/sqlite' 5000"));
}
