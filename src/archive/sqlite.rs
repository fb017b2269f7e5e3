//! An archive in one SQLite file.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Row, TransactionBehavior, params,
};

use super::terms::Indexer;
use super::{Archive, ArchiveError, Conversation, Entry, FORMAT_VERSION, check_version};

/// Tells an archive from any other SQLite file: "ctxf".
const APPLICATION_ID: i32 = 0x6374_7866;
/// How long a write waits for other processes' writes.
const PATIENCE: Duration = Duration::from_secs(60);

const SCHEMA: &str = "
    CREATE TABLE conversations (
        id INTEGER PRIMARY KEY,
        scope TEXT NOT NULL,
        name TEXT NOT NULL,
        bytes INTEGER NOT NULL,
        written INTEGER NOT NULL,
        UNIQUE (scope, name)
    ) STRICT;
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY,
        conversation INTEGER NOT NULL,
        scope TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX entries_by_key ON entries (key, scope, conversation);
    CREATE INDEX entries_by_conversation ON entries (conversation);
    CREATE VIRTUAL TABLE terms USING fts5 (
        list, content = '', contentless_delete = 1, detail = none, tokenize = ascii
    );
    -- The index is rewritten once this share of it is removed. The default makes pruning crawl.
    INSERT INTO terms (terms, rank) VALUES ('deletemerge', 40);";

/// An archive in a file that only its owner can read, and that many processes can use at once.
pub struct SqliteArchive {
    /// Reads have their own connection, so that they never wait for a write to reach the disk.
    reader: Mutex<Connection>,
    writer: Mutex<Connection>,
}

impl From<rusqlite::Error> for ArchiveError {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error)
    }
}

impl SqliteArchive {
    /// Opens the archive at `path`, and makes it and its folder if they are not there. A file that
    /// holds anything else, or another version of the format, is refused and left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ArchiveError> {
        // SQLite gives some relative names, such as `:memory:`, a meaning of their own.
        let path = std::path::absolute(path).map_err(ArchiveError::new)?;
        create(&path).map_err(ArchiveError::new)?;
        let mut writer = connect(&path)?;
        let ready = is_ready(&writer)?;
        keep_private(&path).map_err(ArchiveError::new)?;
        if !ready {
            set_up(&mut writer)?;
        }
        Ok(Self { reader: Mutex::new(connect(&path)?), writer: Mutex::new(writer) })
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, ArchiveError> {
        let reader = lock(&self.reader);
        let mut statement = reader.prepare_cached(sql)?;
        Ok(statement.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

fn lock(connection: &Mutex<Connection>) -> MutexGuard<'_, Connection> {
    connection.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes the file private from its first moment. SQLite gives its journals the same mode.
fn create(path: &Path) -> std::io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
    // Closing any descriptor of a file drops this process's locks on it, so none may be open
    // while another thread goes on to use the file.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Narrows the mode of a file that was made or copied by something else.
fn keep_private(path: &Path) -> std::io::Result<()> {
    let found = std::fs::metadata(path)?;
    if !found.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = found.permissions().mode();
        if mode & 0o077 != 0 {
            for suffix in ["", "-wal", "-shm"] {
                let mut name = path.canonicalize()?.into_os_string();
                name.push(suffix);
                match std::fs::set_permissions(name, PermissionsExt::from_mode(mode & 0o700)) {
                    Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    // With a write-ahead log `EXTRA` is `FULL`. A copy that has lost the log needs it to be durable.
    connection.execute_batch(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 16000000;",
    )?;
    Ok(connection)
}

/// Whether the file is an archive of this version, rather than empty.
fn is_ready(connection: &Connection) -> Result<bool, ArchiveError> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    match connection.query_row(sql, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (APPLICATION_ID, version, _) => check_version(version).map(|()| true),
        (0, 0, 0) => Ok(false),
        _ => Err(ArchiveError::new("the file is some other program's database")),
    }
}

fn set_up(connection: &mut Connection) -> Result<(), ArchiveError> {
    // A change of journal does not wait for other processes as a write does.
    let start = Instant::now();
    while let Err(error) =
        connection.execute_batch("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;")
    {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > PATIENCE
        {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !is_ready(&change)? {
        change.execute_batch(SCHEMA)?;
        change.pragma_update(None, "application_id", APPLICATION_ID)?;
        change.pragma_update(None, "user_version", FORMAT_VERSION)?;
    }
    Ok(change.commit()?)
}

/// Adds the `entries` that the conversation `id` lacks, and returns their size.
fn add(change: &Connection, scope: &str, id: i64, entries: &[Entry<'_>]) -> rusqlite::Result<i64> {
    let holders = "SELECT max(conversation = ?3) FROM entries WHERE key = ?1 AND scope = ?2";
    let insert = "INSERT INTO entries (key, scope, conversation, value) VALUES (?1, ?2, ?3, ?4)";
    let share = "INSERT INTO entries (key, scope, conversation, value)
                 SELECT key, scope, ?3, value FROM entries WHERE key = ?1 AND scope = ?2 LIMIT 1";
    let (mut holders, mut insert) =
        (change.prepare_cached(holders)?, change.prepare_cached(insert)?);
    let mut index = change.prepare_cached("INSERT INTO terms (rowid, list) VALUES (?1, ?2)")?;
    let (mut bytes, mut indexer) = (0, Indexer::default());
    for entry in entries {
        let place = params![entry.key, scope, id];
        let row = match holders.query_row(place, |row| row.get(0))? {
            Some(true) => continue,
            Some(false) => change.prepare_cached(share)?.insert(place)?,
            None => insert.insert(params![entry.key, scope, id, entry.value])?,
        };
        if !entry.texts.is_empty() {
            index.execute(params![row, indexer.list(entry)])?;
        }
        bytes += entry.bytes() as i64;
    }
    Ok(bytes)
}

impl Archive for SqliteArchive {
    fn put(
        &self,
        scope: &str,
        conversation: &str,
        entries: &[Entry<'_>],
    ) -> Result<(), ArchiveError> {
        let mut writer = lock(&self.writer);
        let change = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let id: i64 = change.query_row(
            "INSERT INTO conversations (scope, name, bytes, written) VALUES (?1, ?2, 0, ?3)
             ON CONFLICT DO UPDATE SET written = ?3 RETURNING id",
            params![scope, conversation, now as i64],
            |row| row.get(0),
        )?;
        let bytes = add(&change, scope, id, entries)?;
        change.execute("UPDATE conversations SET bytes = bytes + ?1 WHERE id = ?2", [bytes, id])?;
        Ok(change.commit()?)
    }

    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
        let mut reader = lock(&self.reader);
        let snapshot = reader.transaction()?;
        let mut select =
            snapshot.prepare_cached("SELECT value FROM entries WHERE scope = ?1 AND key = ?2")?;
        let value =
            |key: &String| Ok(select.query_row([scope, key], |row| row.get(0)).optional()?);
        keys.iter().map(value).collect()
    }

    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
        let sql = "SELECT key, value FROM entries
                   WHERE scope = ?1 AND key >= ?2 AND key < ?2 || char(0x10FFFF)
                   GROUP BY key ORDER BY key";
        self.rows(sql, [scope, prefix], |row| row.try_into())
    }

    fn list(&self) -> Result<Vec<Conversation>, ArchiveError> {
        let sql = "SELECT scope, name, bytes, written FROM conversations ORDER BY written, id";
        self.rows(sql, [], |row| {
            let (scope, name, bytes, written): (_, _, i64, i64) = row.try_into()?;
            let written = UNIX_EPOCH + Duration::from_micros(written.unsigned_abs());
            Ok(Conversation { scope, name, bytes: bytes.unsigned_abs(), written })
        })
    }

    fn remove(&self, scope: &str, conversation: &str) -> Result<(), ArchiveError> {
        let mut writer = lock(&self.writer);
        let change = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let id = "(SELECT id FROM conversations WHERE scope = ?1 AND name = ?2)";
        for sql in [
            format!(
                "DELETE FROM terms WHERE rowid IN (SELECT id FROM entries WHERE conversation = {id})"
            ),
            format!("DELETE FROM entries WHERE conversation = {id}"),
            format!("DELETE FROM conversations WHERE id = {id}"),
        ] {
            change.execute(&sql, [scope, conversation])?;
        }
        Ok(change.commit()?)
    }

    fn holders(
        &self,
        scope: &str,
        conversation: Option<&str>,
        term: &str,
        limit: usize,
    ) -> Result<Option<Vec<(String, String)>>, ArchiveError> {
        let sql = "SELECT name, key FROM terms
                   CROSS JOIN entries ON entries.id = terms.rowid
                   CROSS JOIN conversations ON conversations.id = conversation
                   WHERE terms MATCH ?1 AND entries.scope = ?2 AND name = coalesce(?3, name)
                   ORDER BY terms.rowid DESC LIMIT ?4";
        let quoted = format!("\"{}\"", term.replace('"', "\"\""));
        let params = params![quoted, scope, conversation, i64::try_from(limit).unwrap_or(i64::MAX)];
        self.rows(sql, params, |row| row.try_into()).map(Some)
    }
}
