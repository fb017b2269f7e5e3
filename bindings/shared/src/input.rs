//! Reads a request or a recorded session, from a file or from text.

use std::borrow::Cow;

use ctxfold::transcript::{Input, View};
use serde::Deserialize;

use crate::Failure;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Source {
    pub path: Option<String>,
    /// Where the text stands among those of the call, if there is no path.
    text: usize,
    after_compaction: bool,
}

impl Source {
    /// Hands the input to `then`. A failure names the file.
    pub fn read<T>(
        &self,
        texts: &[String],
        then: impl FnOnce(Input<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let view = if self.after_compaction { View::AfterCompaction } else { View::Whole };
        let read = |text: Cow<'_, str>| then(Input::read(&text, view)?);
        let Some(path) = &self.path else {
            return read(texts.get(self.text).map_or("", String::as_str).into());
        };
        let bytes = std::fs::read(path).map_err(Failure::input);
        bytes.and_then(|it| read(encoding_rs::UTF_8.decode(&it).0)).map_err(|it| it.within(path))
    }
}
