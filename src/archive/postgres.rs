//! An archive in PostgreSQL, which many machines can share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, Error, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::terms::Indexer;
use super::{Archive, ArchiveError, Conversation, Entry, FORMAT_VERSION, check_version};

const CONNECTIONS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(10);
/// The advisory lock under which the tables are made: "ctxf".
const SET_UP_LOCK: i64 = 0x6374_7866;

/// Values are bytes, because PostgreSQL's text cannot hold a NUL.
const SCHEMA: &str = r#"
    CREATE TABLE ctxfold_format (version integer NOT NULL);
    CREATE TABLE ctxfold_conversations (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        scope text NOT NULL,
        name text NOT NULL,
        bytes bigint NOT NULL DEFAULT 0,
        written timestamptz NOT NULL DEFAULT clock_timestamp(),
        UNIQUE (scope, name)
    );
    CREATE TABLE ctxfold_entries (
        id bigint GENERATED ALWAYS AS IDENTITY,
        conversation bigint NOT NULL REFERENCES ctxfold_conversations ON DELETE CASCADE,
        scope text NOT NULL,
        key text COLLATE "C" NOT NULL,
        value bytea NOT NULL,
        terms text[] COLLATE "C" NOT NULL,
        PRIMARY KEY (scope, key, conversation)
    );
    CREATE INDEX ON ctxfold_entries (conversation);
    CREATE INDEX ON ctxfold_entries USING gin (terms);"#;

/// An archive in three tables of a PostgreSQL database, named `ctxfold_*`.
///
/// It keeps up to eight connections, and replaces one that has dropped. Its calls block, and can be
/// made from any thread, an async runtime's included.
pub struct PostgresArchive {
    config: Config,
    tls: MakeRustlsConnect,
    pool: [Mutex<Option<Client>>; CONNECTIONS],
    turn: AtomicUsize,
}

impl From<Error> for ArchiveError {
    fn from(error: Error) -> Self {
        match std::error::Error::source(&error) {
            Some(cause) => Self::new(format!("{error}: {cause}")),
            None => Self::new(error),
        }
    }
}

impl PostgresArchive {
    /// Connects to `url`, such as `postgres://user:password@host/database`, and makes the tables
    /// if they are not there. Unless it names an `sslmode`, a remote server must have a certificate
    /// that the system's roots accept.
    pub fn connect(url: &str) -> Result<Self, ArchiveError> {
        let mut config: Config = url.parse()?;
        config.ssl_mode(ssl_mode(url, &config));
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(PATIENCE);
        }
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(3 * PATIENCE).keepalives_idle(PATIENCE);
        }
        let tls = tls(config.get_ssl_mode()).map_err(ArchiveError::new)?;
        let archive = Self { config, tls, pool: Default::default(), turn: AtomicUsize::new(0) };
        check_version(archive.with(set_up)?).map(|()| archive)
    }

    /// Does `work` on a connection, and once more on a new one if that has dropped. All work here
    /// can be repeated without harm.
    fn with<T: Send>(
        &self,
        work: impl Fn(&mut Client) -> Result<T, Error> + Sync,
    ) -> Result<T, ArchiveError> {
        let run = || {
            let mut slot =
                self.pool.iter().find_map(|slot| slot.try_lock().ok()).unwrap_or_else(|| {
                    let turn = self.turn.fetch_add(1, Ordering::Relaxed) % CONNECTIONS;
                    self.pool[turn].lock().unwrap_or_else(PoisonError::into_inner)
                });
            if let Some(client) = slot.as_mut() {
                match work(client) {
                    Err(_) if client.is_valid(PATIENCE).is_err() => *slot = None,
                    outcome => return outcome,
                }
            }
            work(slot.insert(self.config.connect(self.tls.clone())?))
        };
        Ok(apart(run)??)
    }

    fn query(
        &self,
        sql: &str,
        params: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Row>, ArchiveError> {
        self.with(|client| client.query_typed(sql, params))
    }
}

/// The driver runs an async runtime of its own, which may not start or stop inside another.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, ArchiveError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work);
        thread
            .map_err(ArchiveError::new)?
            .join()
            .map_err(|_| ArchiveError::new("the driver failed"))
    })
}

impl Drop for PostgresArchive {
    fn drop(&mut self) {
        let _ = apart(|| drop(std::mem::take(&mut self.pool)));
    }
}

fn ssl_mode(url: &str, config: &Config) -> SslMode {
    let local = config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(std::net::IpAddr::is_loopback);
    match config.get_ssl_mode() {
        // A local server's certificate is most often self-signed, and there is nothing to hide.
        SslMode::Prefer if local => SslMode::Disable,
        // The driver's default would send whole conversations in the clear if the server let it.
        SslMode::Prefer if !url.contains("sslmode=prefer") => SslMode::Require,
        mode => mode,
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|at: std::net::IpAddr| at.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn tls(mode: SslMode) -> Result<MakeRustlsConnect, rustls::Error> {
    let mut roots = rustls::RootCertStore::empty();
    if mode != SslMode::Disable {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

/// Makes the tables unless another replica has, and returns the format's version.
fn set_up(client: &mut Client) -> Result<i32, Error> {
    let mut change = client.transaction()?;
    change.execute("SELECT pg_advisory_xact_lock($1)", &[&SET_UP_LOCK])?;
    let missing = "SELECT NOT EXISTS (SELECT FROM pg_tables
                   WHERE tablename = 'ctxfold_format' AND schemaname = ANY (current_schemas(false)))";
    if change.query_one(missing, &[])?.try_get(0)? {
        change.batch_execute(SCHEMA)?;
        change.execute("INSERT INTO ctxfold_format VALUES ($1)", &[&FORMAT_VERSION])?;
    }
    let version = change.query_one("SELECT version FROM ctxfold_format", &[])?.try_get(0)?;
    change.commit().map(|()| version)
}

fn key_and_value(row: &Row) -> Result<(String, String), ArchiveError> {
    Ok((row.try_get(0)?, String::from_utf8(row.try_get(1)?).map_err(ArchiveError::new)?))
}

impl Archive for PostgresArchive {
    fn put(
        &self,
        scope: &str,
        conversation: &str,
        entries: &[Entry<'_>],
    ) -> Result<(), ArchiveError> {
        let keys: Vec<&str> = entries.iter().map(|entry| &*entry.key).collect();
        self.with(|client| {
            let mut change = client.transaction()?;
            // This locks the conversation's row, so writes to it and its removal take turns.
            let touch = "INSERT INTO ctxfold_conversations (scope, name) VALUES ($1, $2)
                         ON CONFLICT (scope, name) DO UPDATE SET written = DEFAULT RETURNING id";
            let id: i64 = change.query_one(touch, &[&scope, &conversation])?.try_get(0)?;
            let held = "SELECT key FROM ctxfold_entries
                        WHERE scope = $1 AND key = ANY ($2) AND conversation = $3";
            let held = change.query(held, &[&scope, &keys, &id])?;
            let mut held: HashSet<&str> =
                held.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?;
            let new: Vec<_> = entries.iter().filter(|entry| held.insert(&entry.key)).collect();
            let keys: Vec<&str> = new.iter().map(|entry| &*entry.key).collect();
            let values: Vec<_> = new.iter().map(|entry| entry.value.as_bytes()).collect();
            let mut indexer = Indexer::default();
            let terms: Vec<_> = new.iter().map(|entry| indexer.list(entry)).collect();
            let insert = "INSERT INTO ctxfold_entries (conversation, scope, key, value, terms)
                SELECT $1, $2, new.key, coalesce((SELECT value FROM ctxfold_entries AS old
                    WHERE old.scope = $2 AND old.key = new.key ORDER BY id LIMIT 1), new.value),
                    string_to_array(new.terms, ' ')
                FROM unnest($3::text[], $4::bytea[], $5::text[]) AS new (key, value, terms)";
            change.execute(insert, &[&id, &scope, &keys, &values, &terms])?;
            let bytes: i64 = new.iter().map(|entry| entry.bytes() as i64).sum();
            let grow = "UPDATE ctxfold_conversations SET bytes = bytes + $1 WHERE id = $2";
            change.execute(grow, &[&bytes, &id])?;
            change.commit()
        })
    }

    fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
        let sql = "SELECT DISTINCT ON (key) key, value FROM ctxfold_entries
                   WHERE scope = $1 AND key = ANY ($2) ORDER BY key, id";
        let rows = self.query(sql, &[(&scope, Type::TEXT), (&keys, Type::TEXT_ARRAY)])?;
        let found: HashMap<_, _> = rows.iter().map(key_and_value).collect::<Result<_, _>>()?;
        Ok(keys.iter().map(|key| found.get(key).cloned()).collect())
    }

    fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
        let sql = "SELECT DISTINCT ON (key) key, value FROM ctxfold_entries
                   WHERE scope = $1 AND key >= $2 AND key < $3 ORDER BY key, id";
        let end = format!("{prefix}{}", char::MAX);
        let params: [(&(dyn ToSql + Sync), _); 3] =
            [(&scope, Type::TEXT), (&prefix, Type::TEXT), (&end, Type::TEXT)];
        self.query(sql, &params)?.iter().map(key_and_value).collect()
    }

    fn list(&self) -> Result<Vec<Conversation>, ArchiveError> {
        let sql =
            "SELECT scope, name, bytes, written FROM ctxfold_conversations ORDER BY written, id";
        let conversation = |row: &Row| {
            Ok(Conversation {
                scope: row.try_get(0)?,
                name: row.try_get(1)?,
                bytes: row.try_get::<_, i64>(2)?.unsigned_abs(),
                written: row.try_get(3)?,
            })
        };
        self.query(sql, &[])?.iter().map(conversation).collect()
    }

    fn remove(&self, scope: &str, conversation: &str) -> Result<(), ArchiveError> {
        let sql = "DELETE FROM ctxfold_conversations WHERE scope = $1 AND name = $2";
        self.query(sql, &[(&scope, Type::TEXT), (&conversation, Type::TEXT)]).map(drop)
    }

    fn holders(
        &self,
        scope: &str,
        conversation: Option<&str>,
        term: &str,
        limit: usize,
    ) -> Result<Option<Vec<(String, String)>>, ArchiveError> {
        let sql = "SELECT name, key FROM ctxfold_entries AS entry
                   JOIN ctxfold_conversations AS holder ON holder.id = conversation
                   WHERE terms @> ARRAY[$1] AND entry.scope = $2 AND name = coalesce($3, name)
                   ORDER BY entry.id DESC LIMIT $4";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let params: [(&(dyn ToSql + Sync), _); 4] = [
            (&term, Type::TEXT),
            (&scope, Type::TEXT),
            (&conversation, Type::TEXT),
            (&limit, Type::INT8),
        ];
        let holder = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?));
        self.query(sql, &params)?.iter().map(holder).collect::<Result<_, _>>().map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::{SslMode, ssl_mode};

    #[test]
    fn only_a_local_server_goes_without_tls_unasked() {
        for (url, mode) in [
            ("postgres://db.example/a", SslMode::Require),
            ("postgres:///a?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://db.example/a?sslmode=disable", SslMode::Disable),
            ("postgres://db.example/a?sslmode=prefer", SslMode::Prefer),
            ("postgres://localhost/a", SslMode::Disable),
            ("postgres://localhost/a?sslmode=require", SslMode::Require),
        ] {
            assert_eq!(ssl_mode(url, &url.parse().unwrap()), mode, "{url}");
        }
    }
}
