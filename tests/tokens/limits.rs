//! Counts that stop at a limit, and the longest start or end within one.

use ctxfold::tokens::{Counter, Tokenizer};

use crate::awkward;

#[test]
fn a_limited_count_is_the_count_or_nothing() {
    for text in awkward::texts(500) {
        for tokenizer in Tokenizer::ALL {
            let count = tokenizer.count(&text);
            assert_eq!(count == 0, text.is_empty());
            for limit in [0, count / 2, count.saturating_sub(1), count, count + 1, usize::MAX] {
                assert_eq!(tokenizer.count_up_to(&text, limit), (count <= limit).then_some(count));
            }
        }
    }
}

#[test]
fn a_cut_is_within_its_limit_and_one_more_character_is_not() {
    for text in awkward::texts(500) {
        for tokenizer in Tokenizer::ALL {
            let count = tokenizer.count(&text);
            for limit in [0, 1, count / 3, count.saturating_sub(1), count, usize::MAX] {
                let fits = |part: &str| tokenizer.count(part) <= limit;
                let (start, end) = (tokenizer.prefix(&text, limit), tokenizer.suffix(&text, limit));
                let case = format!("{tokenizer} within {limit}: {text:?}");
                assert!(text.starts_with(start) && text.ends_with(end), "{case}");
                assert!(fits(start) && fits(end), "{case}");
                if count <= limit {
                    assert_eq!([start, end], [&text; 2], "{case}");
                } else {
                    assert!(!fits(&text[..text.ceil_char_boundary(start.len() + 1)]), "{case}");
                    let earlier = text.floor_char_boundary(text.len() - end.len() - 1);
                    assert!(!fits(&text[earlier..]), "{case}");
                }
            }
        }
    }
}

#[test]
fn a_cut_is_the_longest_even_where_a_shorter_one_has_more_tokens() {
    let text = "Unfortunately, internationalization isn't straightforward:\n    retry(1024) 次。";
    let places = || (0..=text.len()).filter(|&at| text.is_char_boundary(at));
    for tokenizer in [Tokenizer::O200k, Tokenizer::Cl100k] {
        for limit in 0..20 {
            let fits = |part: &&str| tokenizer.count(part) <= limit;
            let start = places().map(|at| &text[..at]).rfind(fits);
            assert_eq!(Some(tokenizer.prefix(text, limit)), start);
            assert_eq!(
                Some(tokenizer.suffix(text, limit)),
                places().map(|at| &text[at..]).find(fits)
            );
        }
    }
}

#[test]
fn a_hosts_own_counter_gets_limits_and_cuts() {
    struct Characters;
    impl Counter for Characters {
        fn count(&self, text: &str) -> usize {
            text.chars().count()
        }
        fn name(&self) -> &str {
            "characters"
        }
    }
    assert_eq!(Characters.count_up_to("añb", 2), None);
    assert_eq!(Characters.prefix("añb中", 2), "añ");
    assert_eq!(Characters.suffix("añb中", 2), "b中");
}
