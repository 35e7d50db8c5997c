//! A compiled program, `prog`, on which both gprofs can be run.

use std::ops::{Deref, Range};

use crate::made_up::Gmon;
use crate::support::{Outcome, Scratch, project};

/// GNU gprof takes 16 GiB on some files, and reads uninitialised memory, which this makes zeros.
const REFERENCE_SETUP: &str =
    "ulimit -d 2097152; LC_ALL=C GLIBC_TUNABLES=glibc.malloc.perturb=255:glibc.malloc.tcache_count=0";

pub struct Program {
    scratch: Scratch,
    /// What the names of its toolchain's programs start with.
    prefix: &'static str,
    /// The code symbols, by address.
    pub symbols: Vec<(u64, String)>,
    word_size: usize,
}

impl Deref for Program {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Program {
    /// Runs `build`, in which `$SRC` is the folder of the corpus's sources.
    pub fn build(scratch: Scratch, prefix: &'static str, build: &str) -> Self {
        scratch.sh(&format!("SRC='{}'; {build}", project("tests/gprof/corpus/src").display())).ok();
        let listing = scratch.sh(&format!("{prefix}nm -n prog")).ok().stdout;
        let rows = listing.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let code: Vec<_> = rows.filter(|row| matches!(row[..], [_, "T" | "t", _])).collect();
        let symbols =
            code.iter().map(|row| (u64::from_str_radix(row[0], 16).unwrap(), row[2].to_owned())).collect();
        Self { scratch, prefix, symbols, word_size: code[0][0].len() / 2 }
    }

    /// One of the corpus's programs, built for this machine with `-g -pg` and further flags.
    pub fn corpus(name: &str, flags: &str) -> Self {
        let compiler = if name == "shapes" { "g++" } else { "gcc" };
        Self::build(Scratch::new(), "", &format!("{compiler} -g -pg {flags} \"$SRC\"/{name}/*.c* -o prog"))
    }

    pub fn from_c(source: &str, flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("main.c", source);
        Self::build(scratch, "", &format!("gcc -g {flags} main.c -o prog"))
    }

    #[track_caller]
    pub fn address(&self, name: &str) -> u64 {
        self.symbols.iter().find(|(_, known)| known == name).unwrap_or_else(|| panic!("no {name}")).0
    }

    /// An address well within a function, and even.
    #[track_caller]
    pub fn within(&self, name: &str) -> u64 {
        (self.address(name) + 6) & !1
    }

    pub fn code(&self) -> Range<u64> {
        self.symbols[0].0..self.symbols.last().unwrap().0
    }

    /// An empty profile that covers its code.
    pub fn gmon(&self) -> Gmon {
        Gmon::new(self.word_size, self.code())
    }

    /// A profile with these samples and calls.
    pub fn profile(&self, samples: &[(&str, u16)], calls: &[(&str, &str, u64)]) -> Gmon {
        let gmon =
            samples.iter().fold(self.gmon(), |gmon, &(name, count)| gmon.sample(self.within(name), count));
        calls
            .iter()
            .fold(gmon, |gmon, &(from, to, count)| gmon.arc(self.within(from), self.within(to), count))
    }

    pub fn save(&self, gmon: &Gmon) {
        self.write("gmon.out", gmon.tagged());
    }

    /// `arcprof gprof`, with arguments for the shell.
    pub fn gprof(&self, arguments: &str) -> Outcome {
        self.sh(&format!("\"$ARCPROF\" gprof {arguments}"))
    }

    pub fn reference(&self, arguments: &str) -> Outcome {
        self.sh(&format!("{REFERENCE_SETUP} {}gprof {arguments}", self.prefix))
    }

    /// Asserts that `--gnu-exact` prints what the toolchain's gprof prints, and returns that.
    #[track_caller]
    pub fn agrees(&self, arguments: &str) -> String {
        let (theirs, ours) = (self.reference(arguments), self.gprof(&format!("--gnu-exact {arguments}")));
        assert_eq!(ours.status, theirs.status, "{arguments}: {}{}", ours.stderr, theirs.stderr);
        for (number, (ours, theirs)) in (1..).zip(ours.stdout.lines().zip(theirs.stdout.lines())) {
            assert_eq!(ours, theirs, "{arguments}: line {number}");
        }
        assert_eq!(ours.stdout, theirs.stdout, "{arguments}");
        theirs.stdout
    }
}
