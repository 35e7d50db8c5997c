//! The structure of a demangled name. Any text is accepted: one with no structure is all path.

/// The most functions that are listed as sharing the code of one.
pub const MAX_ALIASES: usize = 256;

/// `void ns::f<int>(long) const` without its return type.
#[derive(Debug, PartialEq, Eq)]
pub struct Parts<'a> {
    /// `ns::f<int>`
    pub path: &'a str,
    /// `(long)`
    pub parameters: &'a str,
    /// ` const`
    pub qualifiers: &'a str,
    /// What tells a piece of a function from the rest: an OpenMP region's `._omp_fn.0`, or a closure's
    /// place, ` [q.cpp:4]`.
    pub suffix: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(name: &'a str) -> Self {
        let (name, suffix) =
            name.split_at(place_start(name).or_else(|| region_start(name)).unwrap_or(name.len()));
        let outer: Vec<(usize, char)> =
            nested(name).filter(|&(_, _, depth)| depth == 0).map(|(at, letter, _)| (at, letter)).collect();
        // Brackets that a scope follows belong to the path: `(anonymous namespace)::f`, `f()::local`.
        let parameters = outer.windows(2).rev().take_while(|pair| pair[1].1 != ':').find_map(|pair| {
            let ((open, first), (close, second)) = (pair[0], pair[1]);
            let is_operator =
                name[..open].strip_suffix("operator").is_some_and(|scope| starts_operator(name, scope.len()));
            (first == '(' && second == ')' && open > 0 && !is_operator).then_some(open..close + 1)
        });
        let Some(parameters) = parameters else {
            return Self { path: name, parameters: "", qualifiers: "", suffix };
        };
        let head = &name[..parameters.start];
        // Only a template's name carries a return type. It ends at the last space before the path.
        let limit = if head.ends_with('>') { operator_start(name, &outer).unwrap_or(head.len()) } else { 0 };
        let start = outer
            .iter()
            .rfind(|&&(at, letter)| {
                at < limit.min(head.len()) && letter == ' ' && !opens_qualifiers(name, at)
            })
            .map_or(0, |&(at, _)| at + 1);
        Self {
            path: &head[start..],
            qualifiers: &name[parameters.end..],
            parameters: &name[parameters],
            suffix,
        }
    }

    /// Without the suffix, too.
    pub fn without_return_type(&self) -> String {
        [self.path, self.parameters, self.qualifiers].concat()
    }

    /// Whether it is the body of a lambda in C++ or of a closure in Rust.
    pub fn is_closure(&self) -> bool {
        self.closure().is_some()
    }

    /// For a closure, the path up to the closure itself: `load()::{lambda()#1}`, without `::operator()`.
    pub fn closure(&self) -> Option<&'a str> {
        let starts_any =
            |at: usize, starts: &[&str]| starts.iter().any(|start| self.path[at..].starts_with(start));
        let mut starts = scope_starts(self.path);
        let (last, before) = (starts.pop()?, starts.pop().unwrap_or(0));
        if starts_any(last, &["{closure#", "{{closure}}"]) {
            return Some(self.path);
        }
        // clang calls the type of a lambda `$_0`.
        (starts_any(last, &["operator()"]) && starts_any(before, &["{lambda", "$_"]))
            .then(|| &self.path[..last - 2])
    }

    /// The name as one would write it in a sentence: `ns::f`, or `ns::f._omp_fn.0`.
    pub fn bare(&self) -> String {
        self.stem() + self.suffix
    }

    /// The path without template arguments or ABI tags.
    pub fn stem(&self) -> String {
        let mut bare = String::new();
        let mut letters = nested(self.path).peekable();
        while let Some((at, letter, depth)) = letters.next() {
            let opens = letters.peek().is_some_and(|&(_, _, next)| next > depth);
            if opens && at > 0 && matches!(letter, '<' | '[') {
                letters.find(|&(_, _, inner)| inner == depth);
                bare.truncate(bare.trim_end_matches([' ', ':']).len());
            } else {
                bare.push(letter);
            }
        }
        bare
    }
}

/// What is added to the name of a closure that starts at this line.
pub fn place_suffix(file_name: &str, line: u32) -> String {
    format!(" [{file_name}:{line}]")
}

fn place_start(name: &str) -> Option<usize> {
    let (rest, line) = name.strip_suffix(']')?.rsplit_once(':')?;
    line.parse::<u32>().ok().and(rest.rfind(" ["))
}

/// Where the name of an OpenMP region goes on from that of its function, as gcc and clang spell it.
pub fn region_start(name: &str) -> Option<usize> {
    name.find("._omp_").or_else(|| name.find(".omp_")).filter(|&at| at > 0)
}

/// The function of the source that holds the OpenMP region with this name.
pub fn host_of_region(name: &str) -> Option<&str> {
    region_start(name).map(|at| &name[..at])
}

/// A name as it is without debug information: with no place for a closure, and in Rust with neither
/// its number nor the arguments of a generic function.
pub fn undecorated(name: &str) -> String {
    let mut name = &name[..place_start(name).unwrap_or(name.len())];
    if name.ends_with('>') {
        let opening = nested(name).filter(|&(_, letter, depth)| letter == '<' && depth == 0).last();
        name = opening.map_or(name, |(at, _, _)| name[..at].trim_end_matches("::"));
    }
    match name.rsplit_once("::") {
        Some((host, last)) if last.starts_with("{closure#") => format!("{host}::{{{{closure}}}}"),
        _ => name.to_owned(),
    }
}

/// Whether the space at `at` is that of `f() const::local`, and not the end of `decltype(auto)`.
fn opens_qualifiers(name: &str, at: usize) -> bool {
    let follows = |word: &&str| name[at + 1..].starts_with(word);
    name[..at].ends_with(')') && ["const:", "const ", "volatile", "&"].iter().any(follows)
}

fn operator_start(name: &str, outer: &[(usize, char)]) -> Option<usize> {
    outer.iter().map(|&(at, _)| at).rfind(|&at| starts_operator(name, at))
}

fn starts_operator(name: &str, at: usize) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    name[at..].strip_prefix("operator").is_some_and(|rest| !rest.starts_with(is_word))
        && !name[..at].ends_with(is_word)
}

/// Each letter with its offset and the number of brackets around it. A bracket is outside itself.
pub fn nested(name: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut brackets, mut depth) = (brackets(name).into_iter().peekable(), 0);
    name.char_indices().map(move |(at, letter)| {
        let is_bracket = brackets.next_if_eq(&at).is_some();
        let opens = is_bracket && matches!(letter, '<' | '(' | '[' | '{');
        depth -= usize::from(is_bracket && !opens);
        let around = depth;
        depth += usize::from(opens);
        (at, letter, around)
    })
}

/// The offsets of the brackets that pair up. The others are signs, as in `decltype (a<b)`.
fn brackets(name: &str) -> Vec<usize> {
    const OPERATORS: [&str; 11] = ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let (mut paired, mut open, mut plain_until) = (Vec::new(), Vec::<(usize, char)>::new(), 0);
    for (at, letter) in name.char_indices() {
        if letter == 'o' && starts_operator(name, at) {
            let after = at + "operator".len();
            let sign = OPERATORS.iter().find(|sign| name[after..].starts_with(**sign));
            plain_until = after + sign.map_or(0, |sign| sign.len());
        } else if name[at..].starts_with("->") {
            plain_until = plain_until.max(at + 2);
        }
        let opening = match letter {
            _ if at < plain_until => None,
            '<' | '(' | '[' | '{' => {
                open.push((at, letter));
                None
            }
            '>' => open.pop_if(|(_, opening)| *opening == '<'),
            ')' | ']' | '}' => std::iter::from_fn(|| open.pop()).find(|(_, opening)| *opening != '<'),
            _ => None,
        };
        paired.extend(opening.into_iter().flat_map(|(start, _)| [start, at]));
    }
    paired.sort_unstable();
    paired
}

/// The offsets that follow each `::` outside brackets.
pub fn scope_starts(path: &str) -> Vec<usize> {
    let separators = nested(path).filter(|&(at, _, depth)| depth == 0 && path[at..].starts_with("::"));
    separators.map(|(at, _, _)| at + 2).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closures_are_known_and_their_additions_can_be_undone() {
        for (name, closure, plain) in [
            ("p::f::{closure#1}<u8> [p.rs:9]", Some("p::f::{closure#1}<u8>"), "p::f::{{closure}}"),
            ("f()::$_0::operator()(int) const [q.cc:2]", Some("f()::$_0"), "f()::$_0::operator()(int) const"),
            ("<p::T<A> as p::U>::sum<fn() -> u8>", None, "<p::T<A> as p::U>::sum"),
            ("p::sum::<f32>", None, "p::sum"),
            ("void each<f()::{lambda()#1}>(int)", None, "void each<f()::{lambda()#1}>(int)"),
        ] {
            assert_eq!((Parts::of(name).closure(), undecorated(name).as_str()), (closure, plain));
        }
    }

    #[test]
    fn names_are_taken_apart() {
        let cases = [
            ("main", "main", "", "main"),
            ("decltype(auto) ns::f<int>(int)", "ns::f<int>", "(int)", "ns::f"),
            ("decltype ({parm#1}<{parm#2}) ns::f<A, int>(A, int)", "ns::f<A, int>", "(A, int)", "ns::f"),
            ("decltype (({parm#1}>(1))) f<int>(int)", "f<int>", "(int)", "f"),
            ("std::enable_if<(2)<(3), void>::type f<2>()", "f<2>", "()", "f"),
            ("void ns::f<int>(int)._omp_fn.1", "ns::f<int>", "(int)", "ns::f._omp_fn.1"),
            (
                "f()::{lambda#1}::operator() [a:b.cc:4]",
                "f()::{lambda#1}::operator()",
                "",
                "f()::{lambda#1}::operator() [a:b.cc:4]",
            ),
            ("auto f() const::g<int>(int)", "f() const::g<int>", "(int)", "f() const::g"),
            ("ns::f(long) const", "ns::f", "(long)", "ns::f"),
            ("unsigned int ns::f<int>(void (*)(int))", "ns::f<int>", "(void (*)(int))", "ns::f"),
            ("(anonymous namespace)::f()", "(anonymous namespace)::f", "()", "(anonymous namespace)::f"),
            ("V<int>::operator()(int)", "V<int>::operator()", "(int)", "V::operator()"),
            ("V::operator[](int)", "V::operator[]", "(int)", "V::operator[]"),
            ("bool operator< <int>(V<int>, V<int>)", "operator< <int>", "(V<int>, V<int>)", "operator<"),
            ("operator new(unsigned long)", "operator new", "(unsigned long)", "operator new"),
            ("text[abi:cxx11](int)", "text[abi:cxx11]", "(int)", "text"),
            (
                "f()::{lambda(int)#1}::operator()(int) const",
                "f()::{lambda(int)#1}::operator()",
                "(int)",
                "f()::{lambda(int)#1}::operator()",
            ),
            (
                "core::ptr::drop_in_place::<(u8, u8)>",
                "core::ptr::drop_in_place::<(u8, u8)>",
                "",
                "core::ptr::drop_in_place",
            ),
        ];
        for (name, path, parameters, bare) in cases {
            let parts = Parts::of(name);
            assert_eq!((parts.path, parts.parameters, parts.bare().as_str()), (path, parameters, bare));
        }
    }
}
