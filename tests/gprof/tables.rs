//! Reading figures back from the classic reports.

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub name: String,
    pub percent: f64,
    pub seconds: f64,
    pub calls: Option<u64>,
}

/// The rows of the flat profile.
pub fn flat(report: &str) -> Vec<Row> {
    let rows = report.lines().skip_while(|line| !line.ends_with("name    ")).skip(1);
    let row = |line: &str| {
        let mut words = line.split_whitespace().peekable();
        let numbers: Vec<&str> =
            std::iter::from_fn(|| words.next_if(|word| word.parse::<f64>().is_ok())).collect();
        Row {
            name: words.collect::<Vec<_>>().join(" "),
            percent: numbers[0].parse().unwrap(),
            seconds: numbers[2].parse().unwrap(),
            calls: numbers.get(3).map(|calls| calls.parse().unwrap()),
        }
    };
    rows.take_while(|line| !line.trim().is_empty()).map(row).collect()
}

#[track_caller]
pub fn row(report: &str, name: &str) -> Row {
    flat(report).into_iter().find(|row| row.name == name).unwrap_or_else(|| panic!("no {name} in\n{report}"))
}

pub fn names(report: &str) -> Vec<String> {
    flat(report).into_iter().map(|row| row.name).collect()
}

/// The lines of the call graph's entry for a function or cycle, with single blanks and without numbers.
#[track_caller]
pub fn entry(report: &str, name: &str) -> Vec<String> {
    let graph =
        report.split_once("called     name\n").unwrap_or_else(|| panic!("no call graph in\n{report}")).1;
    let is_own = |line: &str| {
        line.starts_with('[') && [" [", " <"].iter().any(|next| line.contains(&format!(" {name}{next}")))
    };
    let mut entries = graph.split("-----------------------------------------------\n");
    let entry =
        entries.find(|entry| entry.lines().any(is_own)).unwrap_or_else(|| panic!("no {name} in\n{report}"));
    let tidy = |line: &str| {
        line.split_whitespace().filter(|word| !word.starts_with('[')).collect::<Vec<_>>().join(" ")
    };
    entry.lines().map(tidy).collect()
}
