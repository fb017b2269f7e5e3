use std::sync::{Arc, Mutex};

use ctxfold::eval::{LaterUse, Share};

use super::*;

const LINE: &str = r#"let greeting = format!("hello, {name}");"#;
const RULE: &str = "Keep the public names as they are.";

/// One cut, with known needles: exactly 20 calls follow the first that is long enough.
fn one_cut() -> Session {
    let mut messages = vec![json!({ "role": "user", "content": RULE })];
    let mut step = |arguments: Value, result: &str| {
        let id = messages.len().to_string();
        let function = json!({ "name": "run", "arguments": arguments.to_string() });
        let call = json!({ "id": id, "type": "function", "function": function });
        messages.push(json!({ "role": "assistant", "tool_calls": [call] }));
        messages.push(json!({ "role": "tool", "tool_call_id": id, "content": result }));
    };
    let filler = "word ".repeat(2100);
    step(
        json!({}),
        &format!("src/old.rs parseHeader shown_again a_b ordinary\n  7\t{LINE}\n{filler}"),
    );
    step(json!({ "path": "src/old.rs", "words": "ordinary a_b brand_new" }), "shown_again");
    step(json!({ "words": "shown_again parseHeader", "patch": format!("@@\n-    {LINE}") }), "ok");
    (0..18).for_each(|_| step(json!({}), "future"));
    session(&json!(messages).to_string(), Footing::Chat)
}

#[test]
fn needles_are_what_only_the_history_could_supply() {
    let mut evaluation = LaterUse::new(vec![1000]);
    evaluation.misses = true;
    let report = evaluation.run(&[one_cut()], &[rewriting(|_| saying("nothing"))], &quiet);
    assert_eq!(report.rows.len(), 1);
    let [terms, lines, words] = report.rows[0].missed.clone().unwrap();
    assert_eq!(terms, ["parseHeader", "src/old.rs"]);
    assert_eq!((lines, words), (vec![LINE.into()], vec![RULE.into()]));
    let result = &report.results[0];
    assert_eq!([result.later_terms, result.later_lines, result.user_words], [Some(0.0); 3]);
}

#[test]
fn kept_text_is_read_without_its_escapes() {
    let keeper = rewriting(|_| saying(&format!("src/old.rs {LINE}")).replace('/', "\\/"));
    let row = &LaterUse::new(vec![1000]).run(&[one_cut()], &[keeper], &quiet).rows[0];
    assert_eq!(row.later_terms, Share { kept: 1, of: 2 });
    assert_eq!(row.later_lines, Share { kept: 1, of: 1 });
}

#[test]
fn the_compactor_never_sees_the_future() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let spy = rewriting(move |request| {
        log.lock().unwrap().push(request.to_owned());
        request.into()
    });
    let mut evaluation = LaterUse::new(vec![1000]);
    evaluation.cost_calls = 0;
    evaluation.run(&[one_cut()], &[spy], &quiet);
    let seen = seen.lock().unwrap();
    assert!(seen.len() == 1 && seen[0].contains("parseHeader") && !seen[0].contains("brand_new"));
}

#[test]
fn keeping_everything_scores_one_and_is_flagged() {
    let report =
        LaterUse::new(vec![8000]).run(&[sample(Footing::Chat)], &[Contender::none()], &quiet);
    let result = &report.results[0];
    assert_eq!([result.later_terms, result.later_lines, result.user_words], [Some(1.0); 3]);
    assert_eq!((result.cuts, result.faults.over_budget), (4, 4 + 60));
    assert!(report.rows.iter().all(|row| row.history_tokens >= 16_000 && row.missed.is_none()));
}

#[test]
fn an_interval_spans_the_sessions() {
    let keeps_short =
        rewriting(|text| if text.contains(RULE) { text.into() } else { saying("no") });
    let report =
        LaterUse::new(vec![1000]).run(&[one_cut(), sample(Footing::Chat)], &[keeps_short], &quiet);
    let result = &report.results[0];
    assert_eq!(result.user_words, Some(0.2));
    assert_eq!(
        (result.intervals["user_words"].low, result.intervals["user_words"].high),
        (0.0, 1.0)
    );
}
