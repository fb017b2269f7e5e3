//! What tokens weigh. An exact count weighs each as one; an estimate weighs each o200k_base token
//! by what its text tends to cost in another tokenizer.

use super::layout::{FINE, UNIT};
use super::vocabulary::{self, Vocabulary, table};

pub static O200K: Scale = Scale { vocabulary: &vocabulary::O200K, tokens: None, joints: None };
pub static CL100K: Scale = Scale { vocabulary: &vocabulary::CL100K, tokens: None, joints: None };
pub static CLAUDE_3: Scale = Scale::fitted(include_bytes!("weights/claude-3.bin"));
pub static CLAUDE_4_7: Scale = Scale::fitted(include_bytes!("weights/claude-4.7.bin"));
pub static GEMINI: Scale =
    Scale { vocabulary: &vocabulary::O200K, tokens: Some(table!("gemini.weights")), joints: None };

/// A vocabulary and its weights. A text weighs the sum of its tokens and of the joints before them.
pub struct Scale {
    pub vocabulary: &'static Vocabulary,
    /// The weight of each token, at least one.
    tokens: Option<&'static [u8]>,
    /// The weight of a place where two tokens meet, by the byte on each side.
    joints: Option<&'static [u8; 1 << 16]>,
}

impl Scale {
    /// Reads what `scripts/fit_claude.py` writes: the joints, then the tokens.
    const fn fitted(file: &'static [u8]) -> Self {
        let (joints, tokens) = file.split_first_chunk().expect("the file starts with the joints");
        Self { vocabulary: &vocabulary::O200K, tokens: Some(tokens), joints: Some(joints) }
    }

    #[inline(always)]
    pub fn token(&self, id: u32) -> u64 {
        self.tokens.map_or(1, |tokens| {
            let code = u64::from(tokens[id as usize]);
            code + code.saturating_sub(FINE) * (UNIT - 1)
        })
    }

    #[inline(always)]
    pub fn has_joints(&self) -> bool {
        self.joints.is_some()
    }

    #[inline(always)]
    pub fn joint(&self, before: u8, after: u8) -> u64 {
        self.joints.map_or(0, |joints| joints[usize::from(before) << 8 | usize::from(after)].into())
    }

    /// The weight of a piece's tokens, given by offset and id, and of the joints between them.
    #[inline(always)]
    pub fn piece(&self, piece: &[u8], tokens: impl ExactSizeIterator<Item = (usize, u32)>) -> u64 {
        if self.tokens.is_none() {
            return tokens.len() as u64;
        }
        let joint = |at: usize| if at > 0 { self.joint(piece[at - 1], piece[at]) } else { 0 };
        tokens.map(|(at, id)| joint(at) + self.token(id)).sum()
    }

    /// The count for a weight: the nearest, but never zero for some text.
    #[inline]
    pub fn count(&self, weight: u64) -> usize {
        match self.tokens {
            None => weight as usize,
            Some(_) => ((weight + UNIT / 2) / UNIT).max(weight.min(1)) as usize,
        }
    }

    /// The greatest weight whose count is within `limit`.
    pub fn allowance(&self, limit: usize) -> u64 {
        match self.tokens {
            Some(_) if limit > 0 => {
                (limit as u64).saturating_mul(UNIT).saturating_add(UNIT / 2 - 1)
            }
            _ => limit as u64,
        }
    }
}
