//! A session's file: one JSON record a line, only ever appended to.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Block, HostError, Role, Turn};
use crate::gate::Problem;

const VERSION: u32 = 1;
const UNANSWERED: &str = "The session ended before this call returned. It may have run in whole, in \
    part or not at all, so check before you repeat it.";

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Record<'a> {
    /// The first line.
    #[serde(rename = "ctxfold_session")]
    Header {
        version: u32,
        cwd: Cow<'a, str>,
    },
    /// From here on, requests have another model, system prompt or set of tools.
    Setup {
        digest: Cow<'a, str>,
    },
    User {
        message: Cow<'a, Turn>,
    },
    Assistant {
        message: Cow<'a, Turn>,
    },
}

/// An open session, which no other query can open.
pub(super) struct Session {
    pub path: PathBuf,
    file: File,
    turns: Vec<Turn>,
    /// The last setup, and how many turns came before it.
    setup: (String, usize),
}

pub(super) fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Session {
    /// Makes the session `id` in `dir`, or opens it to `resume` it. It stays with its `cwd`.
    pub fn open(dir: &Path, id: &str, cwd: &Path, resume: bool) -> Result<Self, HostError> {
        let path = crate::gate::absolute(&dir.join(format!("{id}.jsonl")));
        if resume && !(id.bytes().all(|byte| byte.is_ascii_alphanumeric()) && path.is_file()) {
            return Err(HostError::NoSession(id.into()));
        }
        let open = || {
            let (mut folder, mut options) = (DirBuilder::new(), OpenOptions::new());
            #[cfg(unix)]
            {
                std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            }
            folder.recursive(true).create(dir)?;
            let file = options.read(true).append(true).create_new(!resume).open(&path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(io::Error::other("another query has this session open"));
            }
            let (path, cwd) = (path.clone(), cwd.to_string_lossy());
            let mut session = Self { path, file, turns: Vec::new(), setup: Default::default() };
            match resume {
                true => session.read(&cwd)?,
                false => session.write(&Record::Header { version: VERSION, cwd })?,
            }
            Ok(session)
        };
        Ok(open().map_err(|error| Problem::new(&path, error))?)
    }

    fn read(&mut self, here: &str) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes)?;
        let start = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let mut records = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter();
        match records.next() {
            Some(Ok(Record::Header { version: VERSION, cwd })) if cwd == here => Ok(()),
            Some(Ok(Record::Header { version: VERSION, cwd })) => {
                Err(format!("the session works in {cwd}; resume it there"))
            }
            Some(Ok(Record::Header { version, .. })) => {
                Err(format!("it has version {version}, and this ctxfold reads version {VERSION}"))
            }
            _ => Err("it is not a session of ctxfold's".into()),
        }
        .map_err(io::Error::other)?;
        let mut end = start + records.byte_offset();
        while let Some(record) = records.next() {
            let damaged = |cause: &dyn Display| {
                let rest = bytes[end..].trim_ascii_start().len();
                let line = memchr::memchr_iter(b'\n', &bytes[..bytes.len() - rest]).count() + 1;
                Err(io::Error::other(format!("line {line} is damaged: {cause}")))
            };
            match record {
                Ok(Record::User { message } | Record::Assistant { message }) => {
                    if is_misread(&message) {
                        return damaged(&"a block has a wrong type or lacks a field");
                    }
                    self.turns.push(message.into_owned());
                }
                Ok(Record::Setup { digest }) => self.setup = (digest.into(), self.turns.len()),
                Ok(Record::Header { .. }) => {}
                // A crash has cut the last record short.
                Err(error) if error.is_eof() => break,
                Err(error) => return damaged(&error),
            }
            end = start + records.byte_offset();
        }
        self.file.set_len(end as u64)?;
        self.file.write_all(b"\n")
    }

    /// The history so far, made valid for requests with this `digest`.
    pub fn history(&mut self, digest: &str) -> Result<Vec<Turn>, Problem> {
        let mut turns = std::mem::take(&mut self.turns);
        if self.setup.0 != digest {
            self.setup.1 = turns.len();
            self.save(&Record::Setup { digest: digest.into() })?;
        }
        // Thinking is bound to the setup that it was produced under.
        for turn in &mut turns[..self.setup.1] {
            turn.content.retain(|block| !matches!(block, Block::Thinking { .. } | Block::Other(_)));
        }
        let last = turns.iter().rposition(|turn| turn.role == Role::Assistant);
        let Some((reply, after)) = last.and_then(|at| turns[at..].split_first()) else {
            return Ok(turns);
        };
        let is_answered = |id: &String| {
            let mut blocks = after.iter().flat_map(|turn| &turn.content);
            blocks
                .any(|it| matches!(it, Block::ToolResult { tool_use_id, .. } if tool_use_id == id))
        };
        let open = reply.calls().filter(|call| !is_answered(&call.id));
        let results =
            Turn::user(open.map(|call| Block::result(call, Err(UNANSWERED.into()))).collect());
        if !results.content.is_empty() {
            self.append(&results)?;
            turns.push(results);
        }
        Ok(turns)
    }

    pub fn append(&mut self, turn: &Turn) -> Result<(), Problem> {
        let message = Cow::Borrowed(turn);
        self.save(&match turn.role {
            Role::User => Record::User { message },
            Role::Assistant => Record::Assistant { message },
        })
    }

    /// Returns once all that was appended is on the disk.
    pub fn sync(&self) -> Result<(), Problem> {
        self.file.sync_data().map_err(|error| Problem::new(&self.path, error))
    }

    fn save(&mut self, record: &Record<'_>) -> Result<(), Problem> {
        self.write(record).map_err(|error| Problem::new(&self.path, error))
    }

    fn write(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(record)? + "\n").as_bytes())
    }
}

/// Only a model's turn can hold a block that the host does not know.
fn is_misread(turn: &Turn) -> bool {
    let is_own =
        |it: &Value| turn.role == Role::User || it["type"] == "text" || it["type"] == "tool_use";
    turn.content.iter().any(|block| matches!(block, Block::Other(it) if is_own(it)))
}
