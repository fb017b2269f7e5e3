//! Chooses the counter for plain text.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use ctxfold::budget::Model;
use ctxfold::tokens::{Counter, Tokenizer, TokenizerFile};

use crate::Failure;

/// The last `tokenizer.json` that was loaded, since loading one takes far longer than a count.
static LOADED: Mutex<Option<(String, SystemTime, Arc<TokenizerFile>)>> = Mutex::new(None);

/// The tokenizer with this name or in this file, or else the model's, or else o200k_base.
pub fn counter(model: Option<&str>, tokenizer: Option<&str>) -> Result<Arc<dyn Counter>, Failure> {
    let built_in = match (tokenizer, model) {
        (Some(name), _) => match name.parse::<Tokenizer>() {
            Ok(tokenizer) => tokenizer,
            Err(unknown) => return file(name, unknown),
        },
        (None, Some(name)) => {
            Model::named(name).map(|model| model.tokenizer()).ok_or_else(|| {
                Failure::settings(format!(
                    "the tokenizer of model `{name}` is not known; name one with `tokenizer`"
                ))
            })?
        }
        (None, None) => Tokenizer::O200k,
    };
    Ok(Arc::new(built_in))
}

fn file(path: &str, unknown: impl std::fmt::Display) -> Result<Arc<dyn Counter>, Failure> {
    let changed = std::fs::metadata(path).and_then(|file| file.modified());
    let changed =
        changed.map_err(|_| Failure::settings(format!("{unknown}, and there is no such file")))?;
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, _, file)) = loaded.as_ref().filter(|it| it.0 == path && it.1 == changed) {
        return Ok(file.clone());
    }
    let file = TokenizerFile::from_path(path).map_err(|it| Failure::settings(it).within(path))?;
    Ok(loaded.insert((path.into(), changed, Arc::new(file))).2.clone())
}
