//! What the Rust library gives for a session, for the packages' results to be compared with.
//!
//! `reference SESSION BUDGET` prints the session as a request, the fitted request and its ledger.

use ctxfold::Window;
use ctxfold::transcript::{Input, View};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, budget] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a session and a budget".into());
    };
    let text = std::fs::read_to_string(path)?;
    let request = Input::read(&text, View::Whole)?.request(None, None)?;
    let fitted = Window::new().budget(budget.parse()?).format(request.format).fit(&request.body)?;
    println!("{}", serde_json::json!([request.body, fitted.body(), fitted.ledger()]));
    Ok(())
}
