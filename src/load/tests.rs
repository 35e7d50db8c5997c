use proptest::prelude::*;
use proptest::sample::Index;

use crate::analysis::compare::Comparison;
use crate::analysis::diagnose;
use crate::analysis::summary::Summary;
use crate::format::native::{decode_body, encode_body};
use crate::profile::arbitrary;

proptest! {
    #![proptest_config(arbitrary::seeded(128))]

    /// A checksum guards only against accidents, so what it covers is tested apart from it.
    #[test]
    fn whatever_is_accepted_can_be_analysed(profile in arbitrary::profile(), changes: [(Index, u8); 32]) {
        for (at, byte) in changes {
            let mut body = encode_body(&profile);
            *at.get_mut(&mut body) = byte;
            if let Ok(read) = decode_body(body) {
                let summary = Summary::of(&read);
                prop_assert!(summary.functions.iter().all(|it| (0.0..=100.0).contains(&it.total.percent)));
                diagnose::findings(&read);
                prop_assert!(Comparison::of(&read, &read).is_ok());
            }
        }
    }
}
