//! `ctxfold archive`, and the arguments that name an archive.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::table::table;
use super::{Failure, io};
use crate::Window;
use crate::archive::{Archive, ArchiveError, Capped, Conversation, Prune, Store};

const SIZES: [(&str, f64); 5] = [("tb", 1e12), ("gb", 1e9), ("mb", 1e6), ("kb", 1e3), ("b", 1.0)];
const TIMES: [(&str, f64); 5] =
    [("w", 604_800.0), ("d", 86_400.0), ("h", 3600.0), ("m", 60.0), ("s", 1.0)];

#[derive(clap::Args)]
pub struct ArchiveArgs {
    /// The archive of originals: an SQLite file, or a postgres:// URL
    #[arg(long, value_name = "FILE")]
    archive: Option<PathBuf>,
    /// Use the part of the archive that has this name, which no other scope sees
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
}

impl ArchiveArgs {
    pub fn is_named(&self) -> bool {
        self.archive.is_some()
    }

    pub fn scope(&self) -> &str {
        self.scope.as_deref().unwrap_or_default()
    }

    /// Opens or makes the archive that is named, or else the one in the user's data folder.
    pub fn open(&self) -> Result<Arc<dyn Archive>, Failure> {
        Ok(crate::archive::open(&self.path()?)?)
    }

    /// As [`open`](Self::open), kept under `cap` bytes. The one in the data folder always has a cap.
    pub fn capped(&self, cap: Option<u64>) -> Result<Arc<dyn Archive>, Failure> {
        const USUAL_CAP: u64 = 2_000_000_000;
        Ok(match cap.or((!self.is_named()).then_some(USUAL_CAP)) {
            Some(cap) => Arc::new(Capped::new(self.open()?, cap)),
            None => self.open()?,
        })
    }

    /// As [`open`](Self::open), for commands that would only hide a wrong name by making a file.
    pub fn existing(&self) -> Result<Arc<dyn Archive>, Failure> {
        match self.path()? {
            path if crate::archive::url(&path).is_some() || path.exists() => self.open(),
            path => {
                Err(Failure::input("there is no archive here; name one with --archive")
                    .in_file(&path))
            }
        }
    }

    /// Gives `window` the archive that is named, if one is, and the scope.
    pub fn apply(&self, window: Window, cap: Option<u64>) -> Result<Window, Failure> {
        let window = window.scope(self.scope());
        Ok(if self.is_named() { window.archive(self.capped(cap)?) } else { window })
    }

    /// The conversation called `name` in the scope.
    pub fn named(&self, archive: &dyn Archive, name: &str) -> Result<Conversation, Failure> {
        let mut all = archive.list()?.into_iter();
        all.find(|one| one.scope == self.scope() && one.name == name).ok_or_else(|| {
            Failure::refused(format!("no conversation is called `{name}` in this scope"))
        })
    }

    /// The conversations in the scope, or without one in every scope.
    fn list(&self, archive: &dyn Archive) -> Result<Vec<Conversation>, Failure> {
        let mut all = archive.list()?;
        all.retain(|one| self.scope.as_ref().is_none_or(|scope| *scope == one.scope));
        Ok(all)
    }

    fn path(&self) -> Result<PathBuf, Failure> {
        (self.archive.clone())
            .or(data_folder().map(|folder| folder.join("archive.db")))
            .ok_or_else(|| Failure::input("there is no home folder; give --archive"))
    }
}

/// The command's own folder among the user's data.
pub fn data_folder() -> Option<PathBuf> {
    let (variable, usual) = match std::env::consts::OS {
        "windows" => ("LOCALAPPDATA", "AppData/Local"),
        "macos" => ("XDG_DATA_HOME", "Library/Application Support"),
        _ => ("XDG_DATA_HOME", ".local/share"),
    };
    let set = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(set.or_else(|| Some(std::env::home_dir()?.join(usual)))?.join("ctxfold"))
}

impl From<ArchiveError> for Failure {
    fn from(error: ArchiveError) -> Self {
        Self::input(error)
    }
}

/// List or prune the conversations in an archive
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the conversations, oldest first
    List {
        #[command(flatten)]
        archive: ArchiveArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove whole conversations; their handles stop working
    #[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
    Prune {
        #[command(flatten)]
        archive: ArchiveArgs,
        /// Those not written to for this long, such as 30d or 12h
        #[arg(long, value_name = "TIME", value_parser = duration, group = "which")]
        older_than: Option<Duration>,
        /// The oldest, until the rest fit this size, such as 500MB
        #[arg(long, value_name = "SIZE", value_parser = bytes, group = "which")]
        max_size: Option<u64>,
        /// The one with this name
        #[arg(long, value_name = "NAME", group = "which", conflicts_with_all = ["older_than", "max_size"])]
        conversation: Option<String>,
        /// List what would go, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(args: Args) -> Result<(), Failure> {
    match args.command {
        Command::List { archive: args, json } => {
            let archive = args.existing()?;
            let rows = rows(&archive, &args.list(&*archive)?)?;
            if json { io::print_json(&rows) } else { print(&rows, "held") }
        }
        Command::Prune { archive: args, older_than, max_size, conversation, dry_run } => {
            let archive = args.existing()?;
            let chosen = match conversation {
                Some(name) => vec![args.named(&*archive, &name)?],
                None => Prune { older_than, max_bytes: max_size }.choose(args.list(&*archive)?),
            };
            let rows = rows(&archive, &chosen)?;
            if !dry_run {
                chosen.iter().try_for_each(|old| archive.remove(&old.scope, &old.name))?;
            }
            print(&rows, if dry_run { "would be removed" } else { "removed" })
        }
    }
}

#[derive(serde::Serialize)]
struct Row {
    scope: String,
    conversation: String,
    bytes: u64,
    /// In seconds since 1970.
    written: u64,
    /// The handle of its longest history. There is none if it holds only plans and corrections.
    handle: Option<String>,
    messages: usize,
    title: String,
    #[serde(skip)]
    age: Duration,
}

fn rows(archive: &Arc<dyn Archive>, conversations: &[Conversation]) -> Result<Vec<Row>, Failure> {
    let row = |one: &Conversation| {
        let store = Store { archive: archive.clone(), scope: one.scope.clone() };
        let longest = store.shelf(Some(&one.name))?.into_iter().next();
        Ok(Row {
            scope: one.scope.clone(),
            conversation: one.name.clone(),
            bytes: one.bytes,
            written: one.written.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            handle: longest.as_ref().map(|longest| longest.handle.clone()),
            messages: longest.as_ref().map_or(0, |longest| longest.messages),
            title: longest.map(|longest| longest.title).unwrap_or_default(),
            age: one.written.elapsed().unwrap_or_default(),
        })
    };
    conversations.iter().map(row).collect()
}

fn print(rows: &[Row], fate: &str) -> Result<(), Failure> {
    let size = |bytes: u64| scaled(bytes as f64, &SIZES).to_uppercase();
    let cells = |row: &Row| {
        [
            row.conversation.clone(),
            row.scope.clone(),
            scaled(row.age.as_secs_f64(), &TIMES),
            size(row.bytes),
            io::grouped(row.messages),
            row.title.clone(),
        ]
    };
    let (shown, bare): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.handle.is_some());
    let header = ["Conversation", "Scope", "Age", "Size", "Messages", "Opens with"];
    io::print(table(header, shown.iter().copied().map(cells)).trim_start())?;
    let others = match bare.len() {
        0 => String::new(),
        count => format!(", and {count} without originals"),
    };
    let total = size(rows.iter().map(|row| row.bytes).sum());
    io::note(format_args!("conversations {fate}: {}{others} ({total})", shown.len()));
    Ok(())
}

fn scaled(amount: f64, units: &[(&str, f64); 5]) -> String {
    let (unit, scale) = units.iter().find(|(_, scale)| amount >= *scale).unwrap_or(&units[4]);
    format!("{:.0}{unit}", amount / scale)
}

/// A number with one of `units`, which cannot be left out: a guess could remove the wrong things.
fn amount(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let scaled = |(unit, scale): &(&str, f64)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    };
    units.iter().find_map(scaled).filter(|amount| (0.0..1e18).contains(amount))
}

/// Parses a size such as `500MB`.
pub fn bytes(text: &str) -> Result<u64, &'static str> {
    amount(text, &SIZES).map(|bytes| bytes as u64).ok_or("expected a size such as 500MB or 2GB")
}

/// Parses a time such as `90s` or `30d`.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    amount(text, &TIMES)
        .map(Duration::from_secs_f64)
        .ok_or("expected a time such as 90s, 5m, 12h, 30d or 2w")
}
