//! The suffixes that compilers give to the copies and pieces that they make of a function.

/// A symbol taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// The symbol of the function in the source.
    pub base: &'a str,
    /// The number by which link-time optimisation, or clang, tells equally named static functions apart.
    pub tag: &'a str,
    /// Whether it is a copy or a piece, not the function itself under another name.
    pub is_derived: bool,
    /// Whether it is, or belongs to, the remainder of a function whose head can be inlined.
    pub is_part: bool,
}

/// Other suffixes stay: `main._omp_fn.0` and the nested function `inner.1` are functions of their own.
pub fn split(symbol: &str) -> Name<'_> {
    let mut name = Name { base: symbol, tag: "", is_derived: false, is_part: false };
    while let Some((rest, last)) = name.base.rsplit_once('.') {
        let is_number = !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
        let (base, word) = if is_number { rest.rsplit_once('.').unwrap_or_default() } else { (rest, last) };
        match word {
            _ if base.is_empty() => break,
            "lto_priv" | "llvm" | "__uniq" => name.tag = last,
            "localalias" => {}
            "part" => (name.is_derived, name.is_part) = (true, true),
            "isra" | "constprop" | "clone" | "cold" | "__part" | "eh" | "specialized" | "argprom"
            | "argelim" => {
                name.is_derived = true;
            }
            _ => break,
        }
        name.base = base;
    }
    name
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn suffixes_of_clones_are_removed() {
        for symbol in [
            "f.isra.0",
            "f.cold",
            "f.cold.12",
            "f.part.0.constprop.1.cold",
            "f.localalias",
            "f.__uniq.340282366920938463463374607431768211455.__part.2",
        ] {
            assert_eq!(split(symbol).base, "f", "{symbol}");
        }
        assert!(split("f.part.0.cold").is_part && !split("f.isra.0").is_part);
        assert_eq!((split("f.lto_priv.1.cold").tag, split("f.llvm.77").is_derived), ("1", false));
    }

    #[test]
    fn functions_of_their_own_keep_their_suffix() {
        for symbol in ["main._omp_fn.0", "inner.1", ".omp_outlined.", ".cold", "part.0", ".plt"] {
            assert_eq!(split(symbol).base, symbol);
        }
        assert_eq!(split("main._omp_fn.0.cold").base, "main._omp_fn.0");
    }
}
