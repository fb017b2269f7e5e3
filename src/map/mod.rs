//! A ranked outline of a directory tree.
//!
//! Every file is scanned without a parse, for the names that it defines and uses. That ranks the
//! files, and only those that can be shown are then parsed.
//!
//! ```
//! use ctxfold::{map::Mapper, tokens::Tokenizer};
//!
//! let map = Mapper::new(&Tokenizer::O200k).query("Mapper").map("src", 500)?;
//! assert!(map.text.contains("pub struct Mapper"));
//! # Ok::<(), ctxfold::map::MapError>(())
//! ```

mod layout;
mod rank;
mod scan;
mod walk;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::slice::query::Query;
use crate::threads::in_pool;
use crate::tokens::Counter;

type Filter<'a> = dyn Fn(&Path) -> bool + Send + Sync + 'a;

/// Outlines trees within a budget.
pub struct Mapper<'a> {
    counter: &'a dyn Counter,
    query: Query,
    words: String,
    filter: Box<Filter<'a>>,
}

/// The outline of a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Map {
    /// Paths, best first, each followed by its chosen lines as `NUMBER<tab>TEXT`.
    pub text: String,
    /// The count of `text`, which is never over the budget.
    pub tokens: usize,
    /// The number of text files in the tree.
    pub files: usize,
    /// A message for each file or folder that could not be read, and so is left out.
    pub unreadable: Vec<String>,
}

/// The root of a tree is not a folder that can be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", path.display())]
pub struct MapError {
    path: PathBuf,
    source: std::io::Error,
}

impl<'a> Mapper<'a> {
    /// A mapper that measures with `counter` and ranks by references alone.
    pub fn new(counter: &'a dyn Counter) -> Self {
        Self { counter, query: Query::default(), words: String::new(), filter: Box::new(|_| true) }
    }

    /// Ranks first what matches these names, words or this sentence. Each call adds to the query.
    pub fn query(mut self, words: &str) -> Self {
        self.query.add_words(words);
        self.words.extend([words, " "]);
        self
    }

    /// Leaves out each file and folder for which `allow` is false: it is never opened or named.
    /// Paths are given as the root joined with the path inside it.
    pub fn filter(mut self, allow: impl Fn(&Path) -> bool + Send + Sync + 'a) -> Self {
        self.filter = Box::new(allow);
        self
    }

    /// Outlines the tree under `root` in at most `budget` tokens.
    ///
    /// Ignore files are obeyed. Hidden files, binary files and symbolic links are skipped.
    pub fn map(&self, root: impl AsRef<Path>, budget: usize) -> Result<Map, MapError> {
        let root = root.as_ref();
        std::fs::read_dir(root).map_err(|source| MapError { path: root.into(), source })?;
        let (repositories, mut unreadable) = walk::repositories(root, &self.filter);
        let scan = |paths: Vec<PathBuf>| scan::repository(root, paths, &self.query);
        let (mut files, mut failed): (Vec<_>, Vec<_>) =
            in_pool(|| repositories.into_par_iter().map(scan).unzip());
        unreadable.extend(failed.drain(..).flatten());
        unreadable.sort();
        rank::weigh(&mut files, &self.words);
        let files: Vec<_> = files.into_iter().flatten().collect();
        let entries = in_pool(|| rank::entries(&files, &self.query, budget));
        let (text, tokens) = layout::fit(&files, entries, self.counter, budget);
        Ok(Map { text, tokens, files: files.len(), unreadable })
    }
}
