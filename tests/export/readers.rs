//! Reading each export back, through its real consumer where one can be run.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::profiles::{number, rows, text};
use crate::support::{Outcome, Scratch, project};

/// By function name: self and total.
pub type Amounts = BTreeMap<String, [f64; 2]>;

/// Runs a script of tests/export/, which fails by its exit status.
#[track_caller]
pub fn node(scratch: &Scratch, script: &str, arguments: &[&str]) -> String {
    assert!(project("node_modules").exists(), "the test tools are missing; run `npm ci`");
    Outcome::of(scratch.command("node").arg(project("tests/export").join(script)).args(arguments)).ok().stdout
}

/// The first `count` words of a line, and the rest.
fn split_words(line: &str, count: usize) -> (Vec<&str>, &str) {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    for _ in 0..count {
        let (word, tail) = rest.split_once(' ').unwrap();
        words.push(word);
        rest = tail.trim_start();
    }
    (words, rest)
}

pub fn go_pprof(scratch: &Scratch, flags: &str) -> String {
    let outcome =
        scratch.sh(&format!("go tool pprof -nodefraction=0 -edgefraction=0 {flags} out.pb.gz")).ok();
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

/// The table of `pprof -top`, in seconds or in counts.
pub fn pprof_top(scratch: &Scratch, flags: &str) -> Amounts {
    let unit = if flags.contains("calls") { "" } else { "-unit=ns" };
    let amount = |word: &str| match word.strip_suffix("ns") {
        Some(nanoseconds) => nanoseconds.parse::<f64>().unwrap() / 1e9,
        None => word.parse().unwrap(),
    };
    let top = go_pprof(scratch, &format!("-top {unit} {flags}"));
    let table =
        top.lines().skip_while(|line| !line.contains("flat%")).skip(1).map(|line| split_words(line, 5));
    table.map(|(words, name)| (name.to_owned(), [amount(words[0]), amount(words[3])])).collect()
}

pub fn callgrind_annotate(scratch: &Scratch, flags: &str) -> String {
    // In the source's own folder, the tool lists a function that other files call under two names.
    let command = format!("callgrind_annotate --threshold=100 --show-percs=no {flags} ../callgrind.out");
    let outcome = scratch.sh(&format!("mkdir -p elsewhere && cd elsewhere && {command}")).ok();
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

/// The seconds of one event. Lines read `12,345  file:function [object]`.
pub fn callgrind_times(scratch: &Scratch, event: &str) -> Amounts {
    let mut amounts = Amounts::new();
    for (column, inclusive) in ["no", "yes"].into_iter().enumerate() {
        let listing =
            callgrind_annotate(scratch, &format!("--auto=no --show={event} --inclusive={inclusive}"));
        let table = listing.lines().skip_while(|line| !line.contains("file:function")).skip(2);
        for (words, place) in table.filter(|line| !line.is_empty()).map(|line| split_words(line, 1)) {
            let name = place.split_once(':').unwrap().1;
            let name = name.rsplit_once(" [").map_or(name, |(name, _)| name);
            let seconds = words[0].replace(',', "").replace('.', "0").parse::<f64>().unwrap() / 1e6;
            amounts.entry(name.to_owned()).or_default()[column] += seconds;
        }
    }
    amounts.remove("[unknown caller]");
    amounts
}

fn add_stack(amounts: &mut Amounts, stack: &[&str], seconds: f64) {
    // An empty stack is a gap in the timeline.
    let Some(&leaf) = stack.last() else { return };
    amounts.entry(leaf.to_owned()).or_default()[0] += seconds;
    for name in BTreeSet::from_iter(stack) {
        amounts.entry((*name).to_owned()).or_default()[1] += seconds;
    }
}

pub fn folded(scratch: &Scratch) -> Amounts {
    let mut amounts = Amounts::new();
    for line in String::from_utf8(scratch.read("out.folded")).unwrap().lines() {
        let (stack, microseconds) = line.rsplit_once(' ').unwrap();
        let seconds = microseconds.parse::<u64>().unwrap() as f64 / 1e6;
        add_stack(&mut amounts, &stack.split(';').collect::<Vec<_>>(), seconds);
    }
    amounts
}

pub fn json_file(scratch: &Scratch, name: &str) -> Value {
    serde_json::from_slice(&scratch.read(name)).unwrap()
}

fn at<'a>(table: &'a Value, index: &Value) -> &'a Value {
    &rows(table)[index.as_u64().unwrap() as usize]
}

pub fn speedscope(scratch: &Scratch) -> Amounts {
    node(scratch, "speedscope-schema.mjs", &["out.speedscope.json"]);
    let (file, mut amounts) = (json_file(scratch, "out.speedscope.json"), Amounts::new());
    for profile in rows(&file["profiles"]) {
        assert_eq!(profile["unit"], "seconds");
        assert_eq!(rows(&profile["samples"]).len(), rows(&profile["weights"]).len());
        for (stack, weight) in rows(&profile["samples"]).iter().zip(rows(&profile["weights"])) {
            let names = rows(stack).iter().map(|frame| text(&at(&file["shared"]["frames"], frame)["name"]));
            add_stack(&mut amounts, &names.collect::<Vec<_>>(), number(weight));
        }
    }
    amounts
}

/// The time of the samples that are in `category`, or in any.
pub fn firefox(scratch: &Scratch, category: Option<&str>) -> Amounts {
    let (file, mut amounts) = (json_file(scratch, "out.firefox.json"), Amounts::new());
    for thread in rows(&file["threads"]) {
        let (samples, stacks, frames) = (&thread["samples"], &thread["stackTable"], &thread["frameTable"]);
        assert_eq!(samples["weightType"], "tracing-ms");
        let name = |stack: &Value| {
            let function = at(&frames["func"], at(&stacks["frame"], stack));
            text(at(&thread["stringArray"], at(&thread["funcTable"]["name"], function)))
        };
        for (leaf, weight) in
            rows(&samples["stack"]).iter().zip(rows(&samples["weight"])).filter(|(leaf, _)| !leaf.is_null())
        {
            let kind = at(&file["meta"]["categories"], at(&frames["category"], at(&stacks["frame"], leaf)));
            let outward = std::iter::successors(Some(leaf), |stack| {
                Some(at(&stacks["prefix"], stack)).filter(|up| !up.is_null())
            });
            let mut names: Vec<&str> = outward.map(name).collect();
            names.reverse();
            if category.is_none_or(|wanted| kind["name"] == wanted) {
                add_stack(&mut amounts, &names, number(weight) / 1e3);
            }
        }
    }
    amounts
}

pub fn csv(scratch: &Scratch) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(&scratch.read("out.csv")[..]).deserialize().map(Result::unwrap).collect()
}

/// What Graphviz draws: the lines of text in each node, and on each edge by its nodes' first lines.
pub struct Drawn {
    pub title: Vec<String>,
    pub nodes: BTreeMap<String, Vec<String>>,
    pub edges: BTreeMap<[String; 2], Vec<String>>,
}

pub fn graphviz(scratch: &Scratch) -> Drawn {
    let outcome = scratch.sh("dot -Tjson out.dot");
    assert_eq!(outcome.stderr, "");
    let graph = outcome.json();
    let lines = |item: &Value| -> Vec<String> {
        let operations = item["_ldraw_"].as_array().into_iter().flatten();
        operations.filter_map(|operation| operation["text"].as_str()).map(str::to_owned).collect()
    };
    let name = |index: &Value| lines(at(&graph["objects"], index)).remove(0);
    let all = |key: &str| graph[key].as_array().into_iter().flatten();
    Drawn {
        title: lines(&graph),
        nodes: all("objects").map(|node| (lines(node).remove(0), lines(node))).collect(),
        edges: all("edges").map(|edge| ([name(&edge["tail"]), name(&edge["head"])], lines(edge))).collect(),
    }
}
