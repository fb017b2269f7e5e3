//! The loop's own CPU time for each call: `cargo bench --bench host -- [CALLS…]`, on Linux.
//!
//! The scripted model runs in a second process, so that its work is not counted.

#[path = "../examples/scripted/mod.rs"]
mod scripted;

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use ctxfold::client::Client;
use ctxfold::host::{McpServer, Message, Options, System, Tool, query};
use ctxfold::{Format, Window};
use serde_json::{Value, json};

const WINDOW: usize = 16_000;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let asked: Vec<usize> = std::env::args().filter_map(|it| it.parse().ok()).collect();
    if std::env::args().any(|it| it == "--model") {
        return serve(asked[0]);
    }
    for calls in if asked.is_empty() { vec![500, 5000] } else { asked } {
        measure(calls, false)?;
        measure(calls, true)?;
    }
    Ok(())
}

/// Prints its address, and once standard input closes, how many requests it refused.
fn serve(calls: usize) -> Outcome {
    let mut steps =
        (0..calls).map(|item| scripted::call("mcp__stock__count", json!({"item": item})));
    let script = move |_: &_| steps.next().unwrap_or(scripted::say("Done."));
    let model = scripted::Model::start(Format::Anthropic, WINDOW, script)?;
    model.log().forgets = true;
    println!("{}", model.url);
    std::io::read_to_string(std::io::stdin())?;
    println!("{}", model.log().rejections.len());
    Ok(())
}

fn cpu_milliseconds() -> Outcome<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    // The user's and the system's time, in hundredths of a second.
    let ticks = stat.rsplit(") ").take(1).flat_map(|rest| rest.split(' ').skip(11).take(2));
    Ok(ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? * 10.0)
}

fn measure(calls: usize, is_saved: bool) -> Outcome {
    let mut model = Command::new(std::env::current_exe()?);
    model.args(["--model", &calls.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut model = model.spawn()?;
    let mut lines = BufReader::new(model.stdout.take().ok_or("no output")?).lines();
    let mut line = || -> Outcome<String> { Ok(lines.next().ok_or("the model has ended")??) };

    let count = Tool::new("count", "Count an item.", json!({}), |input: Value| {
        let shelf =
            |shelf| format!("item {} on shelf {shelf}: {} in stock\n", input["item"], shelf * 37);
        Ok((1..=8).map(shelf).collect())
    });
    let (dir, sessions) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::fs::write(dir.path().join("todo.md"), "- [ ] Count every item\n")?;
    let options = Options {
        window: Window::new().budget(WINDOW),
        cwd: dir.path().into(),
        mcp_servers: [("stock".into(), McpServer::InProcess(vec![count]))].into(),
        allowed_tools: vec!["mcp__stock".into()],
        session_dir: is_saved.then(|| sessions.path().into()),
        ..Options::new(Client::new(&line()?, "claude-sonnet-5-5")?)
    };
    let (before, mut folds, mut history) = (cpu_milliseconds()?, 0, 0);
    for message in query("Count every item.", options)? {
        match message {
            Message::System(System::CompactBoundary { compact_metadata, .. }) => {
                (folds, history) = (folds + 1, compact_metadata.pre_tokens);
            }
            Message::Result(outcome) if outcome.is_error => {
                return Err(outcome.errors.join("; ").into());
            }
            _ => {}
        }
    }
    let each = (cpu_milliseconds()? - before) / calls as f64;
    model.wait()?;
    let (kept, rejections) = (if is_saved { "saved" } else { "in memory" }, line()?);
    println!(
        "{calls} calls, {kept}: {each:.2} ms a call; {history} tokens, {folds} folds, {rejections} rejections"
    );
    Ok(())
}
