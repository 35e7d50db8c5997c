//! The structure of a demangled name. Any text is accepted: one with no structure is all path.

/// `void ns::f<int>(long) const` without its return type.
#[derive(Debug, PartialEq, Eq)]
pub struct Parts<'a> {
    /// `ns::f<int>`
    pub path: &'a str,
    /// `(long)`
    pub parameters: &'a str,
    /// ` const`
    pub qualifiers: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(name: &'a str) -> Self {
        let outer: Vec<(usize, char)> =
            nested(name).filter(|&(_, _, depth)| depth == 0).map(|(at, letter, _)| (at, letter)).collect();
        // Brackets that a scope follows belong to the path: `(anonymous namespace)::f`, `f()::local`.
        let parameters = outer.windows(2).rev().take_while(|pair| pair[1].1 != ':').find_map(|pair| {
            let ((open, first), (close, second)) = (pair[0], pair[1]);
            (first == '(' && second == ')' && open > 0 && !name[..open].ends_with(" operator"))
                .then_some(open..close + 1)
        });
        let Some(parameters) = parameters else {
            return Self { path: name, parameters: "", qualifiers: "" };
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
        Self { path: &head[start..], qualifiers: &name[parameters.end..], parameters: &name[parameters] }
    }

    /// The path without template arguments or ABI tags, as one would write it in a sentence: `ns::f`.
    pub fn bare(&self) -> String {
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
    const OPERATORS: [&str; 11] = ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let (mut depth, mut plain_until) = (0_usize, 0);
    name.char_indices().map(move |(at, letter)| {
        if letter == 'o' && starts_operator(name, at) {
            let after = at + "operator".len();
            let sign = OPERATORS.iter().find(|sign| name[after..].starts_with(**sign));
            plain_until = after + sign.map_or(0, |sign| sign.len());
        } else if name[at..].starts_with("->") {
            plain_until = plain_until.max(at + 2);
        }
        match letter {
            _ if at < plain_until => {}
            '<' | '(' | '[' | '{' => {
                depth += 1;
                return (at, letter, depth - 1);
            }
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (at, letter, depth)
    })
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
    fn names_are_taken_apart() {
        let cases = [
            ("main", "main", "", "main"),
            ("decltype(auto) ns::f<int>(int)", "ns::f<int>", "(int)", "ns::f"),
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
