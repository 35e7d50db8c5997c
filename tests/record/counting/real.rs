//! Debian's programs do the same with their code patched, and with all their libraries' too.

use super::rows;
use crate::support::{Scratch, findings};

fn behaves_the_same(command: &str) {
    let scratch = Scratch::new();
    scratch.sh("seq 1 20000 > numbers").ok();
    let plain = scratch.sh(command).ok().stdout;
    for flags in ["--count", "--count-in '*'"] {
        assert!(
            scratch.sh(&format!(r#""$ARCPROF" record {flags} -- {command}"#)).ok().stdout == plain,
            "{flags}"
        );
        let report = scratch.report(&[]);
        assert!(!findings(&report).contains(&"not-counted"), "{:#}", report["diagnostics"]);
        assert!(rows(&report, "functions").filter_map(|row| row["calls"].as_u64()).sum::<u64>() > 100);
    }
}

#[test]
fn bash() {
    behaves_the_same(
        r#"bash -c 'trap "echo caught" USR1; f() { (($1 < 2)) && echo 1 || echo $(($1 * $(f $(($1 - 1))))); }; f 8; kill -USR1 $$; sort -rn numbers | head -n 2'"#,
    );
}

#[test]
fn xz() {
    behaves_the_same("xz -T2 --block-size=20000 -c numbers");
}

#[test]
#[cfg(target_arch = "aarch64")]
fn sqlite_and_lua() {
    behaves_the_same(
        "sqlite3 :memory: 'create table t(n integer)' '.import numbers t' 'create index i on t(n % 97)' \
         'select n % 97, sum(n), avg(n), hex(max(n)) from t group by 1'",
    );
    behaves_the_same(
        r#"lua5.1 -e 'local t = {} for line in io.lines("numbers") do t[#t + 1] = line:reverse() end table.sort(t)
print(t[777], pcall(error, "caught"), coroutine.wrap(function() coroutine.yield(math.sin(#t)) end)())'"#,
    );
}

#[test]
#[ignore = "planning it takes long in a debug build; docs/testing.md says how to run it"]
fn git() {
    behaves_the_same("git diff --no-index --stat --patch --exit-code numbers ./numbers");
    behaves_the_same("git -c core.compression=9 hash-object numbers");
}

#[test]
#[ignore = "planning it takes long in a debug build; docs/testing.md says how to run it"]
fn python() {
    behaves_the_same(
        r#"/usr/bin/python3 -c 'import concurrent.futures as f, ctypes, decimal, hashlib, json, os, zlib
text = open("numbers", "rb").read()
print(list(f.ThreadPoolExecutor(3).map(lambda level: len(zlib.compress(text, level)), range(9))))
print(hashlib.sha512(text).hexdigest(), decimal.Decimal(2).sqrt(), json.dumps([1.5]), ctypes.CDLL(None).abs(-4), flush=True)
os.wait() if os.fork() else print("child")'"#,
    );
}

#[test]
#[ignore = "planning it takes long in a debug build; docs/testing.md says how to run it"]
fn openssl() {
    for digest in ["sha1", "sha256", "sha512", "sha3-256", "md5"] {
        behaves_the_same(&format!("openssl dgst -{digest} numbers"));
    }
    for cipher in ["aes-256-cbc", "aes-128-ctr", "chacha20", "camellia-128-cbc"] {
        behaves_the_same(&format!("openssl enc -{cipher} -pbkdf2 -nosalt -k secret -a -in numbers"));
    }
    behaves_the_same("openssl prime 170141183460469231731687303715884105727");
}
