//! What only the PostgreSQL archive has to do.

use ctxfold::archive::{Archive, Entry, PostgresArchive};

use crate::command::{handle, run};
use crate::{output, output_item, session};

/// A schema of its own for one test, in the database that the environment names.
pub struct Schema {
    name: String,
    url: String,
    admin: postgres::Client,
}

impl Schema {
    pub fn new() -> Option<Self> {
        let url = std::env::var("CTXFOLD_TEST_POSTGRES").ok()?;
        let name = format!("ctxfold_test_{}", fastrand::u64(..));
        let mut admin = postgres::Client::connect(&url, postgres::NoTls).unwrap();
        admin.batch_execute(&format!("CREATE SCHEMA {name}")).unwrap();
        let joint = if url.contains('?') { '&' } else { '?' };
        let url = format!("{url}{joint}application_name={name}&options=-csearch_path%3D{name}");
        Some(Self { name, url, admin })
    }

    pub fn archive(&self) -> PostgresArchive {
        PostgresArchive::connect(&self.url).unwrap()
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        self.admin.batch_execute(&format!("DROP SCHEMA {} CASCADE", self.name)).unwrap();
    }
}

#[test]
fn replicas_start_at_once_and_outlive_their_connections() {
    let Some(mut schema) = Schema::new() else { return };
    let replicas: Vec<_> = std::thread::scope(|scope| {
        let start = || PostgresArchive::connect(&schema.url).unwrap();
        let threads: Vec<_> = (0..4).map(|_| scope.spawn(start)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let hang_up =
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = $1";
    assert_eq!(schema.admin.query(hang_up, &[&schema.name]).unwrap().len(), 4);
    replicas[0].put("", "c", &[Entry::new("key", "value")]).unwrap();
    assert_eq!(replicas[1].get("", &["key".into()]).unwrap(), [Some("value".into())]);
}

#[test]
fn another_format_version_is_refused() {
    let Some(mut schema) = Schema::new() else { return };
    drop(schema.archive());
    let raise = format!("UPDATE {}.ctxfold_format SET version = 99", schema.name);
    schema.admin.batch_execute(&raise).unwrap();
    let error = PostgresArchive::connect(&schema.url).err().unwrap();
    assert!(error.to_string().contains("version 99"));
}

#[test]
fn an_error_holds_no_password() {
    let error = PostgresArchive::connect("postgres://me:hunter2@localhost:port/db").err().unwrap();
    assert!(!format!("{error} {error:?}").contains("hunter2"));
}

#[test]
fn the_command_takes_a_url() {
    let Some(schema) = Schema::new() else { return };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.json"), session("amber", 40)).unwrap();
    let run = |args: &str| run(folder.path(), &format!("{args} --archive {}", schema.url));
    let fitted = run("fit in.json --budget 3k");
    assert_eq!(run(&format!("recall {}.{}", handle(&fitted), output_item(1))), output("amber", 1));
}
