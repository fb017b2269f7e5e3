//! Prints the seconds of one library call, for `scripts/scale`: `calls CALL INPUT`.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use ctxfold::archive::SqliteArchive;
use ctxfold::eval::{Contender, Cost, Footing, LaterUse, Needles, Session};
use ctxfold::gate::{Call, Gate, Places};
use ctxfold::map::Mapper;
use ctxfold::slice::Slicer;
use ctxfold::tokens::{Counter, Tokenizer};
use ctxfold::tools::{Catalog, Deferral};
use ctxfold::transcript::{Input, View};
use ctxfold::workspace::Workspace;
use ctxfold::{Format, Recall, Settings, Summaries, Usage, Window};

const BUDGET: usize = 32_000;
const QUERY: &str = "timeout";
const REPLY: &str = r#"{"usage":{"prompt_tokens":30000,"completion_tokens":10}}"#;
const OPENING: &str = r#"[{"role":"user","content":"Go on."}]"#;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Runs `call`, and prints how long it took.
macro_rules! time {
    ($call:expr) => {{
        let start = Instant::now();
        black_box(&$call);
        println!("{}", start.elapsed().as_secs_f64());
    }};
}

fn main() -> Outcome {
    let [_, name, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a call and an input".into());
    };
    let (file, counter) = (Path::new(path), Tokenizer::O200k);
    let text = if file.is_file() { std::fs::read_to_string(file)? } else { String::new() };
    let workspace = Workspace::new(file);
    match &**name {
        "count" => time!(counter.count(&text)),
        "slice" => time!(Slicer::new(&counter).name(path).query(QUERY).slice(&text, 2000)),
        "read" => time!(Input::read(&text, View::Whole)?.request(None, None)?),
        "map" => time!(Mapper::new(&counter).map(file, 4000)?),
        "load" => time!(workspace.load()?),
        "write" => time!([
            workspace.add_todo("Ship")?,
            workspace.tick_todo("Ship")?,
            workspace.remember("Ship")?
        ]),
        "fit with a workspace" => time!(Window::new().budget(BUDGET).workspace(file).fit(OPENING)?),
        "gate" => {
            let mut places = Places::new(".");
            places.settings_file = Some(file.into());
            let input = serde_json::json!({"command": "ls && cat <a.txt"});
            time!(Gate::new(&places, true).decide(&Call::new("Bash", &input)))
        }
        "later-use" | "needles" | "cost" => time!(evaluate(name, file)?),
        _ => on_request(name, &text)?,
    }
    Ok(())
}

fn on_request(name: &str, request: &str) -> Outcome {
    let window = Window::new().budget(BUDGET);
    let stored =
        |window: Window| SqliteArchive::open("new.db").map(|it| window.archive(Arc::new(it)));
    let window = match name {
        // Even the tiny input is over this budget.
        "recall an item" => window.budget(1000),
        "search the archive" => stored(window.budget(1000))?,
        "fit to SQLite" => stored(window)?,
        "fit with a summary" => window.summarizer(Summaries::blocking(|_| Ok("A summary.".into()))),
        "defer" | "tool search" => window.defer_tools(Deferral::default()),
        _ => window,
    };
    match name {
        "fit" | "fit to SQLite" | "fit with a summary" | "defer" => time!(window.fit(request)?),
        "check" => time!(ctxfold::check(request, None, None)?),
        "convert" => time!(ctxfold::convert(request, Format::Gemini, None)?),
        "inspect" => time!(window.inspect(&Input::read(request, View::Whole)?, false)),
        "recall" => time!(window.recall(request, &Recall::search(QUERY))?),
        "catalog" => time!(Catalog::from_json(request)?.search("read file", 5).len()),
        _ => after_a_fit(name, request, &window)?,
    }
    Ok(())
}

fn after_a_fit(name: &str, request: &str, window: &Window) -> Outcome {
    let fitted = window.fit(request)?;
    match name {
        "next fit" => time!(window.fit(request)?),
        "ledger" => time!(fitted.ledger()),
        "observe" => time!(window.observe(&fitted, Usage::from_json(REPLY).ok_or("no usage")?)?),
        "recall an item" => {
            let item = fitted.fold().ok_or("no fold")?.handle.item(1);
            time!(window.recall_archived(&Recall::handle(item))?)
        }
        "search the archive" => time!(window.search_archive(QUERY, None, None)?),
        "tool search" => {
            time!(window.search_tools(request, r#"{"query":"read file"}"#)?.message("c"))
        }
        _ => return Err(format!("there is no call `{name}`").into()),
    }
    Ok(())
}

fn evaluate(measure: &str, dir: &Path) -> Outcome {
    let footing = if measure == "cost" { Footing::Native } else { Footing::Chat };
    let mut sessions = Vec::new();
    for file in dir.read_dir()? {
        let text = std::fs::read_to_string(file?.path())?;
        sessions.push(Session::new("session", &Input::read(&text, View::Whole)?, footing, None)?);
    }
    let (ours, quiet) = ([Contender::ctxfold(Settings::default())?], &|_, _| ());
    match measure {
        "cost" => drop(black_box(Cost::new(vec![BUDGET]).run(&sessions, &ours, quiet))),
        "needles" => drop(black_box(Needles::new(BUDGET / 2).run(&sessions, &ours, quiet))),
        _ => drop(black_box(LaterUse::new(vec![BUDGET / 2]).run(&sessions, &ours, quiet))),
    }
    Ok(())
}
