//! The exact counters equal tiktoken-rs.

use ctxfold::tokens::{Counter, Tokenizer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiktoken_rs::{CoreBPE, cl100k_base_singleton, o200k_base_singleton};

fn references() -> [(Tokenizer, &'static CoreBPE); 2] {
    [(Tokenizer::O200k, o200k_base_singleton()), (Tokenizer::Cl100k, cl100k_base_singleton())]
}

#[track_caller]
fn check(text: &str) {
    for (tokenizer, reference) in references() {
        assert_eq!(tokenizer.count(text), reference.count_ordinary(text), "{tokenizer}: {text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn arbitrary_unicode(characters in prop::collection::vec(any::<char>(), 0..200)) {
        check(&String::from_iter(characters));
    }
}

#[test]
fn every_token_alone_and_beside_the_next() {
    for (tokenizer, reference) in references() {
        let tokens: Vec<_> = (0..200_000).flat_map(|id| reference.decode(&[id])).collect();
        assert!(tokens.len() > 99_000);
        for text in tokens.chunks(2).flat_map(|two| [two.concat(), two.join("\n")]) {
            assert_eq!(tokenizer.count(&text), reference.count_ordinary(&text), "{text:?}");
        }
    }
}

#[test]
fn hard_splits_at_every_offset_of_a_block_and_a_batch() {
    let cases = [
        "they'Re's",
        "it'ſ x",
        "a \n  \n   b",
        "!\n//\n/x",
        "1234567",
        "aBC中D",
        "→word",
        " \u{a0}é",
    ];
    for offset in (0..140).chain(4080..4170) {
        for case in cases {
            check(&format!("{}{case}", &"so it is, ".repeat(420)[..offset]));
            check(&format!("{}{case} and more after it", "-".repeat(offset % 300)));
        }
    }
}

#[test]
fn long_pieces() {
    let mut random = fastrand::Rng::with_seed(1);
    for alphabet in
        ["a", " ", "\n", "ab", "etaoinshr", " \t\n", "=-*", "的一是中国人", "ภาษไทย", "😀"]
    {
        let alphabet: Vec<_> = alphabet.chars().collect();
        for len in [15, 16, 63, 64, 255, 256, 1023, 1024, 1025, 9000] {
            check(&(0..len).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<String>());
        }
    }
}

#[test]
fn a_megabyte_of_spaces_on_which_the_reference_panics() {
    assert_eq!(Tokenizer::O200k.count(&" ".repeat(128 << 13)), 1 << 13);
}

#[test]
fn counts_hold_after_the_memos_overflow() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |_| (0..random.usize(1..40)).map(|_| random.lowercase()).collect::<String>();
    let text = (0..40_000).map(&mut word).collect::<Vec<_>>().join(" ");
    check(&text);
    check(&text);
}

#[cfg(feature = "parallel")]
#[test]
fn threads_give_the_same_count() {
    let mixed: String = crate::awkward::texts(2000).collect();
    for text in [&mixed, &"a".repeat(2_000_000), &mixed[..mixed.floor_char_boundary(99)], ""] {
        for tokenizer in Tokenizer::ALL {
            assert_eq!(tokenizer.count_parallel(text), tokenizer.count(text), "{tokenizer}");
        }
    }
    let characters = mixed.split_inclusive(|_| true);
    assert_eq!(Tokenizer::Claude47.count_stream(characters), Tokenizer::Claude47.count(&mixed));
}
