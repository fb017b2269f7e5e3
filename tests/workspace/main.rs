//! Durable state, through the public API and the command.

mod command;
mod folds;
mod guards;
mod load;
mod tree;
mod write;

use ctxfold::workspace::State;

fn problems(state: &State) -> String {
    state.problems.iter().map(|problem| format!("{problem}\n")).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
