//! The part of the walk that reads types and expressions.

use super::{Cost, Scopes, Walk};

const UNARY_OPERATORS: [&str; 17] =
    ["ad", "aw", "az", "co", "da", "de", "dl", "gs", "mm", "ng", "nt", "nx", "pp", "ps", "sZ", "sz", "tw"];

impl Walk<'_> {
    pub(super) fn any_type(&mut self) -> Option<()> {
        let start = self.total;
        match self.rest {
            [b'r' | b'V' | b'K', ..] | [b'D', b'o' | b'x', ..] => {
                while ["r", "V", "K", "Do", "Dx"].iter().any(|qualifier| self.eat(qualifier)) {}
                self.nested(if self.sees("F") { Self::function_type } else { Self::any_type })?;
            }
            [b'u', ..] => self.skip(1).and_then(|_| self.identifier())?,
            // Built-in types are not parts that can be referred to.
            [b'a'..=b'z', ..] => return self.skip(1).map(drop),
            [b'D', b'a' | b'c'..=b'f' | b'h' | b'i' | b'n' | b's' | b'u', ..] => {
                return self.skip(2).map(drop);
            }
            [b'P' | b'R' | b'O' | b'C' | b'G', ..] => {
                self.skip(1).and_then(|_| self.nested(Self::any_type))?
            }
            [b'F', ..] => self.function_type()?,
            [b'M', ..] => {
                // The class is printed twice if it is itself of an odd kind, such as a function type.
                self.skip(1)?;
                matches!(self.rest, [b'0'..=b'9' | b'N' | b'S' | b'T' | b'Z', ..]).then_some(())?;
                let is_reference = self.sees("S") || self.sees("T");
                self.nested(Self::any_type)?;
                self.add(self.since(start), usize::from(is_reference));
                self.nested(Self::any_type)?;
            }
            [b'A', ..] | [b'D', b'v', ..] => {
                let _ = self.eat("A") || self.eat("Dv");
                if self.skip_while(u8::is_ascii_digit).is_empty() && !self.sees("_") {
                    self.nested(Self::expression)?;
                }
                self.expect("_").and_then(|()| self.nested(Self::any_type))?;
            }
            [b'D', b'p', ..] => self.skip(2).and_then(|_| self.expansion(Self::any_type))?,
            [b'D', b'T' | b't', ..] => {
                self.skip(2).and_then(|_| self.list("E", Self::expression)).map(drop)?
            }
            [b'T', ..] => {
                self.parameter()?;
                // In a conversion, the arguments that follow are the operator's.
                if self.sees("I") && !self.in_conversion {
                    self.end_part(start);
                    self.arguments()?;
                }
            }
            [b'S', second, ..] if *second != b't' => {
                self.reference()?;
                if self.arguments()?.is_none() {
                    return Some(());
                }
            }
            [b'0'..=b'9' | b'N' | b'Z' | b'S', ..] => drop(self.name()?),
            _ => return None,
        }
        self.end_part(start);
        Some(())
    }

    fn function_type(&mut self) -> Option<()> {
        self.expect("F")?;
        self.eat("Y");
        while !["E", "RE", "OE"].iter().any(|end| self.eat(end)) {
            self.nested(Self::any_type)?;
        }
        Some(())
    }

    fn operands(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| self.nested(Self::expression))
    }

    fn name_with_arguments(&mut self) -> Option<()> {
        self.simple_name().and_then(|()| self.arguments()).map(drop)
    }

    pub(super) fn expression(&mut self) -> Option<()> {
        match self.rest {
            [b'T', ..] => return self.parameter(),
            [b'0'..=b'9', ..] | [b'o', b'n', ..] => return self.name_with_arguments(),
            [b'L', ..] => {
                if self.eat("L_Z") || self.eat("LZ") {
                    self.nested(Self::encoding)?;
                } else {
                    self.skip(1).and_then(|_| self.nested(Self::any_type))?;
                    self.skip_while(|&byte| byte != b'E');
                }
                return self.expect("E");
            }
            [b'a'..=b't', ..] => {}
            _ => return None,
        }
        match str::from_utf8(self.skip(2)?).ok()? {
            "fp" => self.expect("T").or_else(|| self.index()),
            "sp" => self.expansion(Self::expression),
            "sP" => self.list("E", Self::argument).map(drop),
            "sr" => {
                if self.scopes == Scopes::Listed && self.rest.first()?.is_ascii_digit() {
                    self.path(|_, _: Cost| {})?;
                } else {
                    self.nested(Self::any_type)?;
                }
                self.name_with_arguments()
            }
            "st" => self.nested(Self::any_type),
            "tr" => Some(()),
            "cl" | "il" => self.list("E", Self::expression).map(drop),
            "tl" => self.nested(Self::any_type).and_then(|()| self.list("E", Self::expression)).map(drop),
            "cv" | "cc" | "dc" | "rc" | "sc" => {
                self.nested(Self::any_type)?;
                if self.eat("_") { self.list("E", Self::expression).map(drop) } else { self.operands(1) }
            }
            "dt" | "pt" => {
                self.operands(1)?;
                if self.sees("gs") || self.sees("sr") { self.operands(1) } else { self.name_with_arguments() }
            }
            "nw" | "na" => {
                self.list("_", Self::expression)?;
                self.nested(Self::any_type)?;
                if self.eat("pi") || self.eat("il") {
                    self.list("E", Self::expression).map(drop)
                } else {
                    self.expect("E")
                }
            }
            "fl" | "fr" => self.skip(2).and_then(|_| self.operands(1)),
            "fL" | "fR" => self.skip(2).and_then(|_| self.operands(2)),
            "qu" | "dX" => self.operands(3),
            "at" | "di" | "li" => None,
            operator if UNARY_OPERATORS.contains(&operator) => {
                let _is_prefix = matches!(operator, "pp" | "mm") && self.eat("_");
                self.operands(1)
            }
            _ => self.operands(2),
        }
    }
}
