//! Buffered output, with numbers laid out as C's `printf` lays them out.

use std::io::{self, Write};

const BUFFER_SIZE: usize = 1 << 16;

/// Text on its way to a writer. After a failure the rest is dropped, and `finish` reports it.
pub struct Page<'w> {
    buffer: Vec<u8>,
    writer: &'w mut dyn Write,
    outcome: io::Result<()>,
    has_report: bool,
}

impl<'w> Page<'w> {
    pub fn new(writer: &'w mut dyn Write) -> Self {
        Self { buffer: Vec::new(), writer, outcome: Ok(()), has_report: false }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.outcome.and_then(|()| self.writer.flush())
    }

    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.writer.write_all(&self.buffer);
        }
        self.buffer.clear();
    }

    pub(in crate::gprof) fn describe_file(&mut self, description: &[u8]) {
        self.text(description).has_report = true;
    }

    /// A form feed parts each report from the one before.
    pub(super) fn start_report(&mut self) {
        if std::mem::replace(&mut self.has_report, true) {
            self.text("\x0c\n");
        }
    }

    pub(super) fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.buffer.extend_from_slice(text.as_ref());
        self
    }

    pub(super) fn end_line(&mut self) {
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER_SIZE {
            self.flush();
        }
    }

    pub(super) fn blanks(&mut self, count: usize) -> &mut Self {
        self.buffer.resize(self.buffer.len() + count, b' ');
        self
    }

    pub(super) fn right(&mut self, text: impl AsRef<[u8]>, width: usize) -> &mut Self {
        self.blanks(width.saturating_sub(text.as_ref().len())).text(text)
    }

    pub(super) fn left(&mut self, text: impl AsRef<[u8]>, width: usize) -> &mut Self {
        self.text(&text).blanks(width.saturating_sub(text.as_ref().len()))
    }

    pub(super) fn integer(&mut self, value: u64, width: usize) -> &mut Self {
        self.text(Digits::of(value, 0).padded(width))
    }

    pub(super) fn integer_left(&mut self, value: u64, width: usize) -> &mut Self {
        self.left(Digits::of(value, 0), width)
    }

    /// `%WIDTH.DECIMALSf`, for one or two decimals.
    #[inline]
    pub(super) fn fixed(&mut self, value: f64, width: usize, decimals: usize) -> &mut Self {
        let scaled = value * if decimals == 1 { 10.0 } else { 100.0 };
        let whole = scaled as u32;
        let beyond_half = scaled - f64::from(whole) - 0.5;
        // Scaling can err by enough to decide a near tie, which is left to the exact, slow formatter.
        if value.is_sign_positive() && scaled < 1e9 && beyond_half.abs() > 1e-6 {
            return self
                .text(Digits::of(u64::from(whole) + u64::from(beyond_half > 0.0), decimals).padded(width));
        }
        self.right(not_finite(value).map_or_else(|| format!("{value:.decimals$}"), str::to_owned), width)
    }

    /// `%g`.
    pub(super) fn general(&mut self, value: f64) -> &mut Self {
        let scientific = format!("{value:.5e}");
        let Some((mantissa, Ok(exponent))) =
            scientific.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>()))
        else {
            return self.text(not_finite(value).unwrap_or_default());
        };
        let trimmed = |digits: &str| match digits.contains('.') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        self.text(match exponent {
            -4..6 => trimmed(&format!("{value:.*}", (5 - exponent) as usize)),
            _ => format!("{}e{exponent:+03}", trimmed(mantissa)),
        })
    }
}

fn not_finite(value: f64) -> Option<&'static str> {
    let signed = if value.is_nan() { "-nan" } else { "-inf" };
    (!value.is_finite()).then(|| &signed[usize::from(value.is_sign_positive())..])
}

/// A decimal number, without an allocation.
pub(super) struct Digits {
    bytes: [u8; 22],
    start: usize,
}

impl Digits {
    /// `value` with a point before its last `decimals` digits.
    pub fn of(mut value: u64, decimals: usize) -> Self {
        let mut digits = Self { bytes: [b' '; 22], start: 22 };
        for place in 0.. {
            if place > 0 && place == decimals {
                digits.start -= 1;
                digits.bytes[digits.start] = b'.';
            }
            digits.start -= 1;
            digits.bytes[digits.start] = b'0' + (value % 10) as u8;
            value /= 10;
            if value == 0 && place >= decimals {
                break;
            }
        }
        digits
    }

    /// With blanks before it, up to `width`, which is at most 22.
    fn padded(&self, width: usize) -> &[u8] {
        &self.bytes[self.start.min(self.bytes.len() - width)..]
    }
}

impl AsRef<[u8]> for Digits {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

#[cfg(test)]
mod tests {
    use super::Page;

    fn printed(print: impl FnOnce(&mut Page<'_>)) -> String {
        let mut bytes = Vec::new();
        let mut page = Page::new(&mut bytes);
        print(&mut page);
        page.finish().unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn the_fast_formatter_agrees_with_the_exact_one() {
        let near_ties = (0..20_000).map(|thousandths| f64::from(thousandths) / 1000.0);
        for value in near_ties.chain([0.125, 0.375, 9_999_999.995, 1e15, 1e300, -0.001, -0.0]) {
            assert_eq!(printed(|page| _ = page.fixed(value, 7, 2)), format!("{value:7.2}"));
            assert_eq!(printed(|page| _ = page.fixed(value, 5, 1)), format!("{value:5.1}"));
        }
    }

    #[test]
    fn general_numbers_are_as_in_c() {
        for (value, text) in
            [(0.01, "0.01"), (1.0, "1"), (1.0 / 60.0, "0.0166667"), (1e-5, "1e-05"), (f64::INFINITY, "inf")]
        {
            assert_eq!(printed(|page| _ = page.general(value)), text);
        }
    }
}
