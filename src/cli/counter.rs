//! `--model` and `--tokenizer`, the same in every command.

use std::path::Path;

use super::Failure;
use crate::budget::Model;
use crate::tokens::{Counter, Tokenizer};

#[derive(clap::Args)]
pub struct CounterArgs {
    /// Count for this model [default: the input's own]
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// o200k_base, cl100k_base, claude-3, claude-4.7, gemini, or a tokenizer.json
    #[arg(long, value_name = "NAME_OR_FILE")]
    pub tokenizer: Option<String>,
}

impl CounterArgs {
    /// The built-in tokenizer that the arguments ask for; `None` if they name a file.
    pub fn built_in(&self) -> Result<Option<Tokenizer>, Failure> {
        match (&self.tokenizer, &self.model) {
            (Some(name), _) => match name.parse() {
                Err(_) if Path::new(name).exists() => Ok(None),
                parsed => parsed.map(Some).map_err(|unknown| {
                    Failure::input(format!("{unknown}, and there is no such file"))
                }),
            },
            (None, Some(name)) => match Model::named(name) {
                Some(model) => Ok(Some(model.tokenizer())),
                None => Err(Failure::input(format!(
                    "the tokenizer of model `{name}` is not known; name one with --tokenizer"
                ))),
            },
            (None, None) => Ok(Some(Tokenizer::O200k)),
        }
    }

    /// The counter for plain text.
    pub fn counter(&self) -> Result<Box<dyn Counter>, Failure> {
        if let Some(tokenizer) = self.built_in()? {
            return Ok(Box::new(tokenizer));
        }
        let path = Path::new(self.tokenizer.as_deref().unwrap_or_default());
        #[cfg(feature = "tokenizer-json")]
        let loaded = crate::tokens::TokenizerFile::from_path(path).map(|file| Box::new(file) as _);
        #[cfg(not(feature = "tokenizer-json"))]
        let loaded = Err("reading a tokenizer needs a build with the tokenizer-json feature");
        loaded.map_err(|error| Failure::input(error).in_file(path))
    }
}
