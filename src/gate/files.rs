//! Reads small text files within a limit, and replaces them in one step.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde_json::Value;

/// The size of the largest file that is read, in bytes.
const LARGEST: u64 = 4 << 20;
/// The same for JSON, in which Claude Code also keeps its history.
const LARGEST_JSON: u64 = 256 << 20;

/// Why a file was left out, or not read as it was meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct Problem {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl Problem {
    pub(crate) fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

/// The text of a file with `\n` line ends; `None` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Problem> {
    read_up_to(path, LARGEST)
}

pub(crate) fn read_up_to(path: &Path, largest: u64) -> Result<Option<String>, Problem> {
    let failed = |error| Problem::new(path, error);
    match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(failed(error)),
        Ok(found) if !found.is_file() => return Err(Problem::new(path, "not a regular file")),
        Ok(found) if found.len() > largest => {
            return Err(Problem::new(path, format!("larger than {} MiB", largest >> 20)));
        }
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(failed)?;
    file.take(largest).read_to_end(&mut bytes).map_err(failed)?;
    match encoding_rs::UTF_8.decode(&bytes).0 {
        text if text.contains('\0') => Err(Problem::new(path, "binary, not text")),
        text => Ok(Some(text.replace("\r\n", "\n").replace('\r', "\n"))),
    }
}

/// The object in a JSON file; `None` if there is no such file or it is blank.
pub(crate) fn read_json(path: &Path) -> Result<Option<Value>, Problem> {
    let text = read_up_to(path, LARGEST_JSON)?.filter(|text| !text.trim().is_empty());
    match text.map(|text| serde_json::from_str::<Value>(&text)) {
        Some(Err(error)) => Err(Problem::new(path, format!("not JSON: {error}"))),
        Some(Ok(json)) if !json.is_object() => Err(Problem::new(path, "expected a JSON object")),
        json => Ok(json.and_then(Result::ok)),
    }
}

/// Makes the folder of `path`, and keeps other writers out of it until the result is dropped. The
/// file itself is replaced, so they take turns by its folder, which only Unix can lock.
pub(crate) fn take_turn(path: &Path) -> io::Result<impl Sized + use<>> {
    static TURN: Mutex<()> = Mutex::new(());
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let lock = || File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    Ok((cfg!(unix).then(lock).transpose()?, turn))
}

/// Puts `text` at `path` in one step, with the owner and permissions of the file that was there.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        if old.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, but anyone may keep a group that they are in.
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(draft.as_file(), None, Some(old.gid())));
        }
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
