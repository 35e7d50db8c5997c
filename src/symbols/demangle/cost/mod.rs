//! How much work a C++ symbol asks of a demangler, found without doing that work.
//!
//! A symbol can refer back to its own parts, so 300 bytes can stand for a terabyte of text, and the
//! system's demangler cannot be stopped once it has begun. This walks the grammar of the Itanium C++
//! ABI, and adds up the length that the symbol would have with every reference written out.
//! `cpp_demangle` cannot serve as that gauge: it does not expand packs, and it backtracks.

mod types;

/// Spelling out this many bytes takes some tens of milliseconds.
const MAX_BYTES: u64 = 2 << 20;
const MAX_DEPTH: usize = 256;
/// The type of a conversion operator is parsed twice, so each that is nested doubles the parsing.
const MAX_CONVERSIONS: usize = 8;

/// Whether the symbol is understood, and small enough to be spelt out.
pub fn is_affordable(symbol: &str) -> bool {
    let walk = |scopes| {
        let longest_pack = Walk::new(symbol, scopes, 0).finish()?.longest_pack;
        Some(Walk::new(symbol, scopes, longest_pack).finish()?.bytes_of(Cost::default()))
    };
    let readings = [Scopes::Listed, Scopes::Typed].into_iter().filter_map(walk);
    readings.max().is_some_and(|bytes| bytes <= MAX_BYTES)
}

/// The two ways in which compilers write the `A::` of `A::x` in an expression. Demanglers try both.
#[derive(Clone, Copy, PartialEq)]
enum Scopes {
    /// `sr1AE1x`
    Listed,
    /// `sr1A1x`
    Typed,
}

/// Floating point, so that a hostile symbol overflows nothing.
#[derive(Clone, Copy, Default)]
struct Cost {
    bytes: f64,
    /// Uses of template parameters, whose size depends on the function in which they are printed.
    parameters: f64,
}

struct Walk<'a> {
    rest: &'a [u8],
    scopes: Scopes,
    depth: usize,
    /// Of all that has been read.
    total: Cost,
    /// The parts to which `S_`, `S0_` and so on refer.
    parts: Vec<Cost>,
    /// How many more parts some demanglers have counted by now than the ABI does.
    disputed_parts: usize,
    /// The most that a template parameter can stand for.
    largest_argument: f64,
    longest_pack: usize,
    conversions: usize,
    in_conversion: bool,
}

/// The size of the largest template argument, if a name ends in such a list.
type Arguments = Option<f64>;

impl<'a> Walk<'a> {
    fn new(symbol: &'a str, scopes: Scopes, longest_pack: usize) -> Self {
        Self {
            rest: symbol.as_bytes(),
            scopes,
            depth: 0,
            total: Cost::default(),
            parts: Vec::new(),
            disputed_parts: 0,
            largest_argument: 0.0,
            longest_pack,
            conversions: 0,
            in_conversion: false,
        }
    }

    fn finish(mut self) -> Option<Self> {
        self.expect("_Z")?;
        self.encoding()?;
        matches!(self.rest, [] | [b'.', ..]).then_some(self)
    }

    fn since(&self, start: Cost) -> Cost {
        Cost { bytes: self.total.bytes - start.bytes, parameters: self.total.parameters - start.parameters }
    }

    /// The size of what has been read since `start`, with its parameters filled in.
    fn bytes_of(&self, start: Cost) -> u64 {
        let Cost { bytes, parameters } = self.since(start);
        let size = bytes + parameters * self.largest_argument;
        if size.is_finite() { size as u64 } else { u64::MAX }
    }

    fn add(&mut self, cost: Cost, times: usize) {
        self.total.bytes += cost.bytes * times as f64;
        self.total.parameters += cost.parameters * times as f64;
    }

    fn end_part(&mut self, start: Cost) {
        self.parts.push(self.since(start));
    }

    fn skip(&mut self, bytes: usize) -> Option<&'a [u8]> {
        self.total.bytes += bytes as f64;
        self.rest.split_off(..bytes)
    }

    fn skip_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        self.skip(self.rest.iter().take_while(|byte| wanted(byte)).count()).unwrap_or_default()
    }

    fn sees(&self, code: &str) -> bool {
        self.rest.starts_with(code.as_bytes())
    }

    fn eat(&mut self, code: &str) -> bool {
        self.sees(code) && self.skip(code.len()).is_some()
    }

    fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    /// A number that may be negative or missing, and the underscore that ends it.
    fn index(&mut self) -> Option<()> {
        self.skip_while(|&byte| byte == b'n' || byte.is_ascii_digit());
        self.expect("_")
    }

    /// Reads items up to and including `end`, and counts them.
    fn list(&mut self, end: &str, item: fn(&mut Self) -> Option<()>) -> Option<usize> {
        let mut count = 0;
        while !self.eat(end) {
            self.nested(item)?;
            count += 1;
        }
        Some(count)
    }

    fn nested(&mut self, item: fn(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then(|| item(self))??;
        self.depth -= 1;
        Some(())
    }

    /// A pattern that is printed once for each member of a pack, after a search for that pack.
    fn expansion(&mut self, pattern: fn(&mut Self) -> Option<()>) -> Option<()> {
        let start = self.total;
        self.nested(pattern)?;
        self.add(self.since(start), self.longest_pack);
        Some(())
    }

    fn encoding(&mut self) -> Option<()> {
        if self.eat("Th") {
            self.index()?;
            return self.nested(Self::encoding);
        }
        if self.eat("Tv") {
            self.index().and_then(|()| self.index())?;
            return self.nested(Self::encoding);
        }
        let _ = ["GTt", "GTn", "TH", "TW"].iter().any(|special| self.eat(special));
        let start = self.total;
        let arguments = self.name()?;
        self.largest_argument = self.largest_argument.max(arguments.unwrap_or(0.0));
        while !matches!(self.rest, [] | [b'E' | b'.', ..]) {
            self.nested(Self::any_type)?;
        }
        if arguments.is_some() {
            self.total = Cost { bytes: start.bytes + self.bytes_of(start) as f64, ..start };
        }
        Some(())
    }

    fn name(&mut self) -> Option<Arguments> {
        let start = self.total;
        if self.eat("N") {
            self.skip_while(|byte| b"rVKRO".contains(byte));
            return self.path(Self::end_part);
        }
        if self.eat("Z") {
            self.nested(Self::encoding)?;
            self.expect("E")?;
            if self.eat("d") {
                self.index()?;
            }
            let arguments = if self.eat("s") { None } else { (!self.sees("Z")).then(|| self.name())?? };
            self.discriminator();
            return Some(arguments);
        }
        if !self.eat("St") && self.sees("S") {
            self.reference()?;
        } else {
            self.simple_name()?;
            if self.sees("I") {
                self.end_part(start);
            }
        }
        self.arguments()
    }

    /// The components of `a::b<c>::d`. `on_prefix` is told of each new beginning of it.
    fn path(&mut self, on_prefix: fn(&mut Self, Cost)) -> Option<Arguments> {
        let (start, mut arguments) = (self.total, None);
        while !self.eat("E") {
            let is_new = !self.sees("S") && !self.sees("M");
            match (self.rest, arguments.take()) {
                ([b'I', ..], None) => arguments = self.arguments()?,
                ([b'S', ..], _) => self.reference()?,
                ([b'M', ..], _) => self.expect("M")?,
                ([b'T', ..], _) => self.parameter()?,
                ([b'D', b'T' | b't', ..], _) => {
                    self.skip(2)?;
                    self.list("E", Self::expression)?;
                    self.disputed_parts += 1;
                }
                _ => self.simple_name()?,
            }
            if is_new && !self.sees("E") {
                on_prefix(self, start);
            }
        }
        Some(arguments)
    }

    fn identifier(&mut self) -> Option<()> {
        let length = str::from_utf8(self.skip_while(u8::is_ascii_digit)).ok()?.parse().ok()?;
        self.skip(length).map(drop)
    }

    fn discriminator(&mut self) {
        let is_long = self.eat("__");
        if is_long || self.eat("_") {
            self.skip_while(u8::is_ascii_digit);
            let _ = is_long && self.eat("_");
        }
    }

    fn simple_name(&mut self) -> Option<()> {
        self.eat("on");
        match self.rest {
            [b'0'..=b'9', ..] => self.identifier()?,
            [b'L', ..] => self.skip(1).and_then(|_| self.identifier()).map(|()| self.discriminator())?,
            [b'l', b'i', ..] => self.skip(2).and_then(|_| self.identifier())?,
            [b'c', b'v', ..] => {
                self.skip(2)?;
                self.conversions += 1;
                let outer = std::mem::replace(&mut self.in_conversion, true);
                (self.conversions <= MAX_CONVERSIONS).then(|| self.nested(Self::any_type))??;
                self.in_conversion = outer;
            }
            [b'C', b'I', ..] => self.skip(3).and_then(|_| self.nested(Self::any_type))?,
            [b'U', b't', ..] => {
                self.skip(2).and_then(|_| self.index())?;
                self.disputed_parts += 1;
            }
            [b'U', b'l', ..] => {
                // A lambda's own parameters are printed as `auto`.
                let parameters = self.total.parameters;
                self.skip(2)?;
                self.list("E", Self::any_type)?;
                self.total.bytes += std::mem::replace(&mut self.total.parameters, parameters) - parameters;
                self.index()?;
            }
            [b'C' | b'D', b'0'..=b'5', ..] | [b'a'..=b'u', b'A'..=b'z', ..] => drop(self.skip(2)),
            _ => return None,
        }
        while self.eat("B") {
            self.identifier()?;
        }
        Some(())
    }

    fn reference(&mut self) -> Option<()> {
        self.expect("S")?;
        if self.rest.first()?.is_ascii_lowercase() {
            return self.skip(1).filter(|_| !self.sees("B")).map(drop);
        }
        let digits = self.skip_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        let number = match str::from_utf8(digits).ok()? {
            "" => 0,
            digits => usize::from(u16::from_str_radix(digits, 36).ok()?) + 1,
        };
        let meant =
            self.parts.get(number.saturating_sub(self.disputed_parts)..self.parts.len().min(number + 1))?;
        let larger = |a: Cost, b: Cost| Cost {
            bytes: a.bytes.max(b.bytes),
            parameters: a.parameters.max(b.parameters),
        };
        self.add(meant.iter().copied().reduce(larger)?, 1);
        self.expect("_")
    }

    fn parameter(&mut self) -> Option<()> {
        self.total.parameters += 1.0;
        self.expect("T").and_then(|()| self.index())
    }

    /// The template arguments that come next, if any do.
    fn arguments(&mut self) -> Option<Arguments> {
        if !self.eat("I") {
            return Some(None);
        }
        let mut largest = 0.0f64;
        while !self.eat("E") {
            let start = self.total;
            self.nested(Self::argument)?;
            largest = largest.max(self.bytes_of(start) as f64);
        }
        // The parameters in a conversion's type stand for the arguments of whatever template holds it.
        if self.conversions > 0 {
            self.largest_argument = self.largest_argument.max(largest);
        }
        Some(Some(largest))
    }

    fn argument(&mut self) -> Option<()> {
        if self.eat("J") || self.eat("I") {
            let members = self.list("E", Self::argument)?;
            self.longest_pack = self.longest_pack.max(members);
            return Some(());
        }
        match self.rest.first()? {
            b'X' => self.skip(1).and_then(|_| self.list("E", Self::expression)).map(drop),
            b'L' => self.expression(),
            _ => self.any_type(),
        }
    }
}
