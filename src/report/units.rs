//! Numbers as people read them.

/// Three significant digits, or more before the point.
fn significant(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 99.95 => 0,
        size if size >= 9.995 => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// A time in the unit that gives it three digits, so that nothing but zero reads as zero.
pub fn duration(seconds: f64) -> String {
    const UNITS: [(f64, &str); 5] = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"), (1e-12, "ps")];
    if seconds == 0.0 {
        return "0".to_owned();
    }
    if seconds.abs() >= 99_999.5 {
        return format!("{}h", significant(seconds / 3600.0));
    }
    match UNITS.iter().find(|(size, _)| seconds.abs() >= 0.9995 * size) {
        Some((size, unit)) => format!("{}{unit}", significant(seconds / size)),
        None => format!("{seconds:.1e}s"),
    }
}

/// An amount of a profile's unit, which a gmon file can make something other than seconds.
pub fn amount(value: f64, unit: &str) -> String {
    const PREFIXES: [(f64, &str); 5] = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, "")];
    if unit == "seconds" || value == 0.0 {
        return duration(value);
    }
    match PREFIXES.iter().find(|(size, _)| value.abs() >= 0.9995 * size) {
        Some((size, prefix)) => format!("{}{prefix}", significant(value / size)),
        None => format!("{value:.2e}"),
    }
}

/// A whole number with its thousands marked.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count and its noun: "1 thread", "2 threads", "2 processes".
pub fn counted(value: u64, noun: &str) -> String {
    let ending = match value {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(value))
}

/// A percentage in at most four columns, without its sign. Only zero reads as zero.
pub fn percent(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..0.05 => "<0.1".to_owned(),
        99.95.. => format!("{value:.0}"),
        _ => format!("{value:.1}"),
    }
}

/// The margin that covers an interval on both sides of `value`. It is rounded up, never down.
pub fn margin(value: f64, [low, high]: [f64; 2]) -> String {
    let tenths = ((value - low).max(high - value) * 10.0 - 1e-9).ceil().max(0.0);
    if tenths < 100.0 {
        format!("±{:.1}", tenths.abs() / 10.0)
    } else {
        format!("±{:.0}", (tenths / 10.0).ceil())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// tests/export/units.mjs holds the page's script to the same file.
    #[test]
    fn numbers_read_as_the_shared_vectors_say() {
        let vectors: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/fixtures/units.json")).unwrap();
        let check = |kind: &str, text: fn(&serde_json::Value) -> String| {
            for row in vectors[kind].as_array().unwrap() {
                assert_eq!(text(&row[0]), row[1], "{kind}");
            }
        };
        check("seconds", |value| duration(value.as_f64().unwrap()));
        check("percent", |value| percent(value.as_f64().unwrap()));
        check("count", |digits| count(digits.as_str().unwrap().parse().unwrap()));
    }

    #[test]
    fn other_units_are_not_called_seconds() {
        assert_eq!(amount(12_345.0, "cycles"), "12.3k");
        assert_eq!(amount(0.004, "cycles"), "4.00e-3");
    }

    #[test]
    fn nouns_agree_with_their_counts() {
        assert_eq!(counted(1000, "process"), "1,000 processes");
    }

    #[test]
    fn margins_do_not_flatter() {
        assert_eq!(margin(10.0, [8.0, 12.51]), "±2.6");
        assert_eq!(margin(50.0, [39.9, 55.0]), "±11");
        assert_eq!(margin(50.0, [50.0, 50.0]), "±0.0");
    }
}
