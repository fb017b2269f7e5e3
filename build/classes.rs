//! The table of character classes, from the Unicode data that the reference patterns use.

use regex_syntax::hir::{Class, HirKind};

use crate::layout::class::*;

pub fn lay_out() {
    let mut classes = vec![0; char::MAX as usize + 1];
    for (bit, set) in [
        (UPPER, r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"),
        (LOWER, r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"),
        (LETTER, r"\p{L}"),
        (NUMBER, r"\p{N}"),
        (SPACE, r"\s"),
        (NEWLINE, r"[\r\n]"),
        (SYMBOL, r"[^\s\p{L}\p{N}]"),
    ] {
        let parsed = regex_syntax::parse(set).expect("the set is valid").into_kind();
        let HirKind::Class(Class::Unicode(set)) = parsed else { panic!("{set} is not a set") };
        for character in set.iter().flat_map(|range| range.start()..=range.end()) {
            classes[character as usize] |= bit;
        }
    }
    let mut pages = Vec::new();
    let index = classes.chunks(PAGE).map(|page| {
        let number = pages.iter().position(|known| *known == page).unwrap_or_else(|| {
            pages.push(page);
            pages.len() - 1
        });
        u8::try_from(number).expect("at most 256 pages differ")
    });
    crate::write("classes.index", index);
    crate::write("classes.pages", pages.concat());
}
