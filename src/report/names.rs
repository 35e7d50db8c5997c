//! Making names from a profile fit to print.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::profile::name::{Parts, nested, scope_starts};

/// The text with everything that a terminal would obey, not show, written as an escape.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unprintable(letter) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    Cow::Owned(shown)
}

/// Controls, line separators, and the marks that reorder the text around them.
fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The columns that safe text fills.
pub fn width(text: &str) -> usize {
    text.width()
}

/// A function's name, made safe, in at most `columns`. What tells least goes first: nested template
/// arguments, then parameters, then the other template arguments, then the outer scopes.
pub fn shorten(name: &str, columns: usize) -> String {
    let name = safe(name);
    if width(&name) <= columns {
        return name.into_owned();
    }
    let name = without_noise(&name);
    let parts = brief(&name);
    // A suffix is all that tells a region from its function, so it is kept if a few letters are too.
    match columns.checked_sub(width(parts.suffix)).filter(|&rest| rest >= 4) {
        Some(rest) => shorten_parts(&parts, rest) + parts.suffix,
        None => shorten_parts(&parts, columns),
    }
}

/// The `::operator()(int) const` of a lambda says nothing new.
fn brief(name: &str) -> Parts<'_> {
    let parts = Parts::of(name);
    match parts.closure() {
        Some(path) => Parts { path, parameters: "", qualifiers: "", ..parts },
        None => parts,
    }
}

fn shorten_parts(parts: &Parts, columns: usize) -> String {
    let bare = fold(parts.path, 0);
    let elided = if matches!(parts.parameters, "" | "()") { parts.parameters } else { "(…)" };
    let forms = [
        format!("{}{}{}", parts.path, parts.parameters, parts.qualifiers),
        format!("{}{}{}", fold(parts.path, 1), fold(parts.parameters, 1), parts.qualifiers),
        format!("{}{elided}", fold(parts.path, 1)),
        format!("{bare}{}", fold(parts.parameters, 1)),
        format!("{bare}{elided}"),
        bare.clone(),
        bare.replace("::<…>::", "::").trim_end_matches("::<…>").replace("<…>", ""),
    ];
    let shortest = forms[forms.len() - 1].clone();
    forms.into_iter().find(|form| width(form) <= columns).unwrap_or_else(|| drop_scopes(&shortest, columns))
}

/// What C++ compilers spell out and programmers never write.
fn without_noise(name: &str) -> String {
    const NOISE: [(&str, &str); 6] = [
        ("(anonymous namespace)::", ""),
        ("[abi:cxx11]", ""),
        ("std::__cxx11::", "std::"),
        ("std::__1::", "std::"),
        ("std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"),
        ("std::basic_ostream<char, std::char_traits<char> >", "std::ostream"),
    ];
    NOISE.iter().fold(name.to_owned(), |name, (long, short)| name.replace(long, short))
}

/// The columns in which `shorten` keeps a name's innermost two scopes, which mostly identify it.
pub fn fair_width(name: &str) -> usize {
    let name = without_noise(&safe(name));
    let parts = brief(&name);
    let stem = fold(&parts.stem(), 0);
    let scopes = match scope_starts(&stem)[..] {
        [.., second_last, _] => 1 + width(&stem[second_last..]),
        _ => width(&stem),
    };
    scopes + width(parts.suffix)
}

/// Replaces what lies within more than `depth` brackets by an ellipsis.
fn fold(text: &str, depth: usize) -> String {
    let mut folded = String::new();
    // Rust's `<Type as Trait>::method` opens with a bracket that holds the best part of the name.
    let mut kept = depth + usize::from(text.starts_with('<'));
    let (mut hidden, mut braces) = (false, 0_usize);
    for (_, letter, nesting) in nested(text) {
        // Braces hold a name, as in `{lambda(int)#2}`, so they hide nothing.
        braces = braces.saturating_sub(usize::from(letter == '}'));
        let nesting = nesting.saturating_sub(braces);
        braces += usize::from(letter == '{');
        if nesting <= kept {
            folded.push(letter);
        } else if !hidden {
            folded.push('…');
        }
        hidden = nesting > kept;
        if nesting == 0 && letter == '>' {
            kept = depth;
        }
    }
    folded
}

fn drop_scopes(name: &str, columns: usize) -> String {
    let starts = scope_starts(name);
    let fitting = starts.iter().rev().map(|&at| &name[at..]).take_while(|rest| width(rest) < columns).last();
    match (fitting, starts.last()) {
        // A method's name says little without some of its class's.
        (Some(rest), Some(&last)) if rest == &name[last..] && width(rest) + 6 < columns => {
            shorten_path(name, columns)
        }
        (Some(rest), _) => format!("…{rest}"),
        (None, Some(&last)) => clip(&format!("…{}", &name[last..]), columns),
        (None, None) => clip(name, columns),
    }
}

/// Safe text in at most `columns`, with an ellipsis for its middle: names differ at either end.
pub fn clip(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let room = columns.saturating_sub(1);
    let head: String = take(text.chars(), room / 2).collect();
    let mut tail: Vec<char> = take(text.chars().rev(), room - width(&head).min(room)).collect();
    tail.reverse();
    format!("{head}…{}", String::from_iter(tail))
}

/// Safe text in at most `columns`, with an ellipsis for its end.
pub fn truncate(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    take(text.chars(), columns.saturating_sub(1)).chain(['…']).collect()
}

/// A path, made safe, in at most `columns`. Its end tells most, so its start goes.
pub fn shorten_path(path: &str, columns: usize) -> String {
    let path = safe(path);
    if width(&path) <= columns {
        return path.into_owned();
    }
    let mut tail: Vec<char> = take(path.chars().rev(), columns.saturating_sub(1)).collect();
    tail.push('…');
    tail.into_iter().rev().collect()
}

fn take(letters: impl Iterator<Item = char>, mut columns: usize) -> impl Iterator<Item = char> {
    letters.map_while(move |letter| {
        columns = columns.checked_sub(letter.width().unwrap_or(0))?;
        Some(letter)
    })
}

/// A word, made safe, as it would be typed to a shell.
pub fn quoted(word: &str) -> String {
    let plain = |letter: char| letter.is_alphanumeric() || "_-+=.,:/@%".contains(letter);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", safe(word).replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SORT: &str =
        "void std::__sort<Iter<Row*, std::vector<Row> >, Less>(Iter<Row*, std::vector<Row> >, Less)";

    #[test]
    fn controls_become_text() {
        assert_eq!(safe("a\x1b[31m\n\u{9b}\u{202e}é"), r"a\u{1b}[31m\n\u{9b}\u{202e}é");
    }

    #[test]
    fn detail_goes_in_order_of_worth() {
        assert_eq!(shorten(SORT, 100), SORT);
        assert_eq!(shorten(SORT, 50), "std::__sort<Iter<…>, Less>(Iter<…>, Less)");
        assert_eq!(shorten(SORT, 30), "std::__sort<Iter<…>, Less>(…)");
        assert_eq!(shorten(SORT, 20), "std::__sort<…>(…)");
        assert_eq!(shorten(SORT, 11), "std::__sort");
        assert_eq!(shorten(SORT, 8), "…__sort");
    }

    #[test]
    fn a_method_keeps_what_it_can_of_its_class() {
        let name = "(anonymous namespace)::CustomerLedger::find(std::__cxx11::basic_string<char, \
                    std::char_traits<char>, std::allocator<char> > const&)";
        assert_eq!(shorten(name, 50), "CustomerLedger::find(std::string const&)");
        assert_eq!(shorten(name, 13), "…Ledger::find");
    }

    #[test]
    fn operators_are_not_brackets() {
        let name =
            "std::ostream& geo::operator<< <long, double>(std::ostream&, geo::Point<long, double> const&)";
        assert_eq!(shorten(name, 24), "geo::operator<< <…>(…)");
        assert_eq!(shorten("Matrix<float, 4>::operator()(int, int) const", 26), "Matrix<…>::operator()(…)");
    }

    #[test]
    fn a_rust_method_keeps_its_type() {
        let name = "<app::Table<alloc::string::String> as core::ops::Drop>::drop";
        assert_eq!(shorten(name, 45), "<app::Table<…> as core::ops::Drop>::drop");
        assert_eq!(shorten("app::sort::<u64, bool>", 9), "app::sort");
        assert_eq!(shorten("app::sort::<u64>::{closure#0}", 22), "app::sort::{closure#0}");
    }

    #[test]
    fn regions_and_closures_keep_what_tells_them_apart() {
        assert_eq!(shorten("relax(Grid&, Grid&, Options const&)._omp_fn.1", 20), "relax(…)._omp_fn.1");
        let lambda =
            "app::load(char const*, int)::{lambda(Row const&)#2}::operator()(Row const&) const [q.cc:4]";
        assert_eq!(shorten(lambda, 40), "app::load(…)::{lambda(…)#2} [q.cc:4]");
    }

    #[test]
    fn every_width_is_honoured() {
        for name in [
            SORT,
            "名前のとても長い関数::実行",
            "a_very_long_plain_c_function_name",
            ">>)(<<::",
            "\x1b\x1b",
            "f(int)._omp_fn.0",
            "p::{closure#0} [p.rs:1]",
        ] {
            for columns in 1..90 {
                assert!(width(&shorten(name, columns)) <= columns, "{name} in {columns}");
                assert!(width(&shorten_path(name, columns)) <= columns, "{name} in {columns}");
            }
        }
    }

    #[test]
    fn words_are_quoted_for_a_shell() {
        assert_eq!(["./a.out", "", "it's $x"].map(quoted), ["./a.out", "''", r"'it'\''s $x'"]);
    }
}
