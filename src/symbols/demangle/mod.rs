//! From the names that linkers see to the names that programmers wrote.

mod cost;

use std::fmt::{self, Write};

use super::names;
use crate::profile::name::region_start;
use crate::profile::rust_name;
use crate::sys::demangle::Demangler;

/// Up to this `growth`, even the worst C++ name is spelt out in a moment. Few real ones have more.
const HARMLESS_GROWTH: usize = 20;

/// Takes text until it is too long for a name.
#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() <= names::MAX_BYTES { Ok(()) } else { Err(fmt::Error) }
    }
}

/// The name to show for a symbol of any language.
pub fn readable(symbol: &str) -> String {
    if let Some(target) = symbol.strip_suffix("@plt") {
        return readable_or_same(target) + "@plt";
    }
    readable_or_same(symbol)
}

fn readable_or_same(symbol: &str) -> String {
    // The demanglers reject the suffix of an OpenMP region, or call it a clone.
    let (function, region) = symbol.split_at(region_start(symbol).unwrap_or(symbol.len()));
    let name = rust(function).or_else(|| cpp(function)).or_else(|| fortran(function));
    let name = name.map(|name| name + region).filter(|name| name.len() <= names::MAX_BYTES);
    name.unwrap_or_else(|| symbol.to_owned())
}

/// A Rust name, without its hash.
pub fn rust(symbol: &str) -> Option<String> {
    let is_rust = symbol.starts_with("_R") || rust_name::is_old_symbol(symbol);
    let (parsed, mut name) =
        (is_rust.then(|| rustc_demangle::try_demangle(symbol))?.ok()?, Bounded::default());
    write!(name, "{parsed:#}").ok().map(|()| name.0)
}

/// A C++ name, with its parameters.
pub fn cpp(symbol: &str) -> Option<String> {
    // Anything else would be read as a type: `f` as `float`.
    if !symbol.starts_with("_Z") && !symbol.starts_with("_GLOBAL_") {
        return None;
    }
    let Some(system) = Demangler::system() else {
        let mut name = Bounded::default();
        cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut name, &Default::default()).ok()?;
        return Some(name.0);
    };
    within_bounds(system, symbol).or_else(|| with_variadic_lambda(system, symbol))
}

/// GCC 12's libstdc++ refuses a name that holds a lambda such as `[](auto... rest)`, unless that
/// is printed within a template. So the name is put in one: `void std::allocator<int>(decltype (NAME))`,
/// which adds nothing for the name's back references to count.
fn with_variadic_lambda(system: Demangler, symbol: &str) -> Option<String> {
    let mangled = symbol.strip_prefix("_Z").filter(|mangled| mangled.contains("Ul"))?;
    let (function, clones) = mangled.split_at(mangled.find('.').unwrap_or(mangled.len()));
    let wrapped = within_bounds(system, &format!("_ZSaIiEvDTL_Z{function}EE{clones}"))?;
    let (name, clones) = wrapped.strip_prefix("void std::allocator<int>(decltype (")?.rsplit_once("))")?;
    Some([name, clones].concat())
}

/// The system's demangler cannot be stopped, and 300 bytes can ask it for a terabyte. `growth` needs
/// no grammar, so it also passes small names in a notation that is newer than `cost`.
fn within_bounds(system: Demangler, symbol: &str) -> Option<String> {
    let is_safe = growth(symbol) <= HARMLESS_GROWTH || cost::is_affordable(symbol);
    is_safe.then(|| system.demangle(symbol))?.filter(|name| name.len() <= names::MAX_BYTES)
}

/// How many times, at most, a C++ symbol can make the demangler's work grow by half. Letters that only
/// look like these codes count too.
fn growth(symbol: &str) -> usize {
    // References to an earlier part, such as `S1A_`, or to a template's parameter, such as `T_`.
    let references = symbol.split('_').filter(|piece| {
        let tail = piece.bytes().rev().take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        tail.into_iter().any(|byte| matches!(byte, b'S' | b'T'))
    });
    // A conversion operator's type is parsed twice.
    let conversions = symbol.matches("cv");
    // A pattern is repeated for each member of a pack, and any but a bare parameter can hold more.
    let of_types =
        symbol.split("Dp").skip(1).filter(|it| !it.trim_start_matches(['O', 'R', 'K']).starts_with('T'));
    let has_expression = symbol.contains('X') || symbol.contains("DT") || symbol.contains("Dt");
    let of_expressions = if has_expression { symbol.matches("sp").count() } else { 0 };
    references.count() + conversions.count() + HARMLESS_GROWTH / 2 * (of_types.count() + of_expressions)
}

/// `module::procedure` for gfortran's `__module_MOD_procedure`.
fn fortran(symbol: &str) -> Option<String> {
    let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    let is_folded = !module.is_empty() && !module.bytes().any(|byte| byte.is_ascii_uppercase());
    is_folded.then(|| format!("{module}::{procedure}"))
}

/// `package.procedure` for GNAT's `package__procedure`, without the number of an overload.
pub fn ada(symbol: &str) -> Option<String> {
    let is_identifier = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_lowercase())
            && !part.ends_with('_')
            && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
    };
    let mut name = symbol.strip_prefix("_ada_").unwrap_or(symbol);
    for separator in [".", "__"] {
        let numbered = name.rsplit_once(separator).filter(|(_, number)| number.parse::<u64>().is_ok());
        name = numbered.map_or(name, |(name, _)| name);
    }
    name.split("__").all(is_identifier).then(|| name.replace("__", "."))
}

/// The qualified name of a D function, without its parameters. Templates are left mangled.
pub fn d(symbol: &str) -> Option<String> {
    if symbol == "_Dmain" {
        return Some("D main".to_owned());
    }
    let (mut rest, mut parts) = (symbol.strip_prefix("_D")?, Vec::new());
    while let digits @ 1.. = rest.bytes().take_while(u8::is_ascii_digit).count() {
        let (part, tail) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        parts.push(part);
        rest = tail;
    }
    (!parts.is_empty() && !rest.starts_with("__T") && !rest.starts_with('Q')).then(|| parts.join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ada_and_d_names_are_qualified_with_dots() {
        assert_eq!(ada("text_io__put_line__2").as_deref(), Some("text_io.put_line"));
        assert_eq!(d("_D4demo4grid5relaxFiZv").as_deref(), Some("demo.grid.relax"));
        assert_eq!((ada("_start"), d("_D9short")), (None, None));
    }

    /// `f(P<int, int>, P<that, that>, ...)`, where each parameter is twice as long as the last.
    fn doubling(parameters: u32) -> String {
        let next = |at| format!("S_IS{0}_S{0}_E", char::from_digit(at, 36).unwrap().to_ascii_uppercase());
        format!("_Z1f1PIiiE{}", (0..parameters - 1).map(next).collect::<String>())
    }

    #[test]
    fn a_name_that_would_fill_the_memory_stays_mangled() {
        assert_eq!(readable(&doubling(2)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
        assert!(growth(&doubling(10)) > HARMLESS_GROWTH && readable(&doubling(10)).starts_with("f("));
        let deep = format!("_Z1f{}i", "P".repeat(50_000));
        let deep_rust = format!("_RINvC1a1f{}hE", "R".repeat(50_000));
        assert!(readable(&deep_rust).len() <= deep_rust.len());
        let packs = format!("_Z1fIJ{}EEv{}DpT_EEEEE", "i".repeat(100), "DpFvT_".repeat(5));
        let conversions = format!("_Z{}{}v", "N1AcvT_I".repeat(33), "iEE".repeat(33));
        for symbol in [doubling(37), deep, packs, conversions] {
            assert!(readable(&symbol) == symbol);
        }
    }

    /// The C++ library's own symbols use most of the grammar.
    #[test]
    #[cfg(target_os = "linux")]
    fn the_cost_of_real_names_is_understood() {
        let path = std::process::Command::new("g++").arg("-print-file-name=libstdc++.so").output().unwrap();
        let library =
            crate::symbols::Image::open(str::from_utf8(&path.stdout).unwrap().trim().as_ref()).unwrap();
        let functions = library.functions().iter().map(|code| &*code.symbol);
        let names: Vec<_> = functions.filter(|name| name.starts_with("_Z") && !name.contains('@')).collect();
        let refused: Vec<_> = names.iter().filter(|name| !cost::is_affordable(name)).collect();
        assert!(names.len() > 2000 && refused.is_empty(), "{refused:?}");
    }

    #[test]
    fn growth_through_template_parameters_is_counted() {
        // Each function is local to an instance of the last, and repeats its argument eight times.
        let nest =
            |depth| (0..depth).fold("i".to_owned(), |inner, _| format!("Z1fI{inner}Ev{}E1a", "T_".repeat(8)));
        assert!(cost::is_affordable(&format!("_Z1g{}", nest(3))));
        assert!(!cost::is_affordable(&format!("_Z1g{}", nest(12))));
    }

    #[test]
    fn each_language_reads_as_its_source() {
        for (symbol, name) in [
            ("f", "f"),
            ("_ZN2ns1fEi", "ns::f(int)"),
            ("_Znwm@plt", "operator new(unsigned long)@plt"),
            ("_Z4workv._omp_fn.1", "work()._omp_fn.1"),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_RNvCs1234_4demo4main", "demo::main"),
            ("__grid_MOD_relax", "grid::relax"),
            ("_Zbroken", "_Zbroken"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }
}
