//! Which vector instructions to use. Counts are the same with each.

use fearless_simd::{Level, Simd};

/// The best that this processor has, unless `CTXFOLD_SIMD` names another that it has.
pub fn chosen() -> Level {
    let wanted = std::env::var("CTXFOLD_SIMD").unwrap_or_default();
    available().find(|(name, _)| *name == wanted).map_or_else(Level::new, |(_, level)| level)
}

/// Asks for the memory at `place` to be brought into cache, where the processor can be asked.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<S: Simd>(simd: S, place: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn ask(sse2: Sse2, place: *const u8) {
                _mm_prefetch::<_MM_HINT_T1>(place.cast());
            }
        );
        ask(sse2, place);
    }
}

fn available() -> impl Iterator<Item = (&'static str, Level)> {
    [
        ("best", Some(Level::new())),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx2", Level::new().as_avx2().map(Level::Avx2)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse4.2", Level::new().as_sse4_2().map(Level::Sse4_2)),
        ("baseline", Some(Level::baseline())),
    ]
    .into_iter()
    .filter_map(|(name, level)| Some((name, level?)))
}

#[cfg(test)]
#[path = "../../tests/tokens/awkward.rs"]
mod awkward;

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::tokens::batch::Batch;
    use crate::tokens::engine::Engine;
    use crate::tokens::layout::is_seam;
    use crate::tokens::{Tokenizer, cut, plain, scan};

    /// `CTXFOLD_FUZZ` sets the number of texts, for a longer run.
    fn texts() -> impl Iterator<Item = String> {
        awkward::texts(std::env::var("CTXFOLD_FUZZ").map_or(3000, |count| count.parse().unwrap()))
    }

    #[test]
    fn every_level_gives_the_reference_count() {
        let engines = |tokenizer: Tokenizer| -> Vec<_> {
            available().map(|(name, level)| (name, Engine::new(tokenizer.scale(), level))).collect()
        };
        let mut engines = Tokenizer::ALL.map(engines);
        for text in texts() {
            for (tokenizer, engines) in Tokenizer::ALL.into_iter().zip(&mut engines) {
                let expected = match tokenizer {
                    Tokenizer::O200k => tiktoken_rs::o200k_base_singleton().count_ordinary(&text),
                    Tokenizer::Cl100k => tiktoken_rs::cl100k_base_singleton().count_ordinary(&text),
                    _ => defined_weight(tokenizer, &text) as usize,
                };
                let weight = plain::weigh(tokenizer.scale(), cut::START, &text, u64::MAX) as usize;
                assert_eq!(weight, expected, "{tokenizer}, plainly: {text:?}");
                for (level, engine) in engines {
                    let weight = engine.weigh(cut::START, &text, u64::MAX) as usize;
                    assert_eq!(weight, expected, "{tokenizer} with {level}: {text:?}");
                }
            }
        }
    }

    /// A wrong split often has the right count, so the splits are compared too.
    #[test]
    fn every_level_splits_as_the_scanner_does() {
        let mut batch = Batch::new();
        for text in texts().filter(|text| text.len() < 4000) {
            for tokenizer in [Tokenizer::O200k, Tokenizer::Cl100k] {
                let (vocabulary, bytes) = (tokenizer.scale().vocabulary, text.as_bytes());
                let next = |&at: &usize| {
                    (at < bytes.len()).then(|| scan::piece_end(vocabulary.pattern, bytes, at))
                };
                let expected: Vec<_> =
                    std::iter::successors(Some(0), next).map(|at| at as u16).collect();
                for (name, level) in available() {
                    let filled = dispatch!(level, simd => batch.fill(simd, vocabulary, bytes));
                    // A batch stops before a very long piece, and also cuts at seams.
                    let is_within = |&at: &u16| usize::from(at) <= filled.unwrap_or(0);
                    let expected: Vec<_> = expected.iter().copied().take_while(is_within).collect();
                    let mut bounds = batch.bounds().to_vec();
                    bounds.retain(|at| expected.contains(at) || !is_seam(bytes, usize::from(*at)));
                    assert_eq!(bounds, expected, "{tokenizer} with {name}: {text:?}");
                }
            }
        }
    }

    /// An estimate by its definition, over the reference's tokens.
    fn defined_weight(tokenizer: Tokenizer, text: &str) -> u64 {
        let (scale, reference) = (tokenizer.scale(), tiktoken_rs::o200k_base_singleton());
        let mut before = cut::START;
        let weigh = |id| {
            let bytes = reference.decode_bytes(&[id]).unwrap();
            let before = std::mem::replace(&mut before, bytes[bytes.len() - 1]);
            scale.joint(before, bytes[0]) + scale.token(id)
        };
        reference.encode_ordinary(text).into_iter().map(weigh).sum()
    }
}
