//! Counting with a Hugging Face `tokenizer.json`.

use std::fmt;
use std::path::Path;

use tokenizers::{EncodeOptions, Override};

use super::Counter;

/// The counter that a Hugging Face `tokenizer.json` describes.
///
/// The file's padding, truncation and sequence markers are left out: they are not part of a text.
/// A tokenizer that fails on a trial text is refused. Should one fail later, the text counts as one
/// token a byte, so that a budget still holds.
pub struct TokenizerFile {
    tokenizer: tokenizers::Tokenizer,
    options: EncodeOptions,
    name: String,
}

/// Why a `tokenizer.json` could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerFileError {
    /// The file could not be read.
    #[error(transparent)]
    Read(#[from] std::io::Error),
    /// The content does not describe a tokenizer.
    #[error("not a usable tokenizer.json: {0}")]
    Invalid(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl TokenizerFile {
    /// Loads the file at `path`.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, TokenizerFileError> {
        Self::from_bytes(&std::fs::read(path)?)
    }

    /// Loads the content of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TokenizerFileError> {
        let (json, _, _) = encoding_rs::UTF_8.decode(bytes);
        let tokenizer = tokenizers::from_str(&json).map_err(TokenizerFileError::Invalid)?;
        let mut options = EncodeOptions::no_specials().with_encode_special_tokens(true);
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        // Some faults, such as a missing token for unknown text, show only in use.
        let tried = tokenizer.encode_into("Try 1 text: \u{10fffd}\n", &options, &mut Vec::new());
        tried.map_err(TokenizerFileError::Invalid)?;
        // Nearly all of these files have the same name, so the content has to tell them apart.
        let name = format!("tokenizer.json#{:016x}", xxhash_rust::xxh3::xxh3_64(json.as_bytes()));
        Ok(Self { tokenizer, options, name })
    }
}

impl Counter for TokenizerFile {
    fn count(&self, text: &str) -> usize {
        let mut tokens = Vec::new();
        let encoded = self.tokenizer.encode_into(text, &self.options, &mut tokens);
        encoded.map_or(text.len(), |()| tokens.len())
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Debug for TokenizerFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("TokenizerFile").field(&self.name).finish()
    }
}
