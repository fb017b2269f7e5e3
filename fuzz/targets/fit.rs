//! A request is JSON when `serde_json` says so, and what `fit` returns fits, is valid and stays.
#![no_main]

use ctxfold::{Error, Format, ReadError, Recall, Window, check, convert};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Each ~ stands for some bulk, so that a short input needs a fold.
    let request = text.replace('~', &"step_one failed at src/main.rs line 7\\n".repeat(12));
    let window = Window::new().budget(900 + text.len() % 7 * 300);
    let is_json = serde_json::from_str::<serde_json::Value>(&request).is_ok();
    let fitted = match window.fit(&request) {
        Ok(fitted) => fitted,
        Err(Error::Read(ReadError::Syntax(error))) => return assert!(!is_json, "{error}"),
        Err(_) => return,
    };
    assert!(fitted.tokens() <= fitted.budget());
    assert_eq!(fitted.ledger().total_tokens, fitted.tokens());
    assert_eq!(check(fitted.body(), Some(fitted.format()), None).unwrap(), []);
    let window = window.format(fitted.format());
    assert_eq!(window.fit(fitted.body()).unwrap().body(), fitted.body());
    if let Some(fold) = fitted.fold() {
        window.recall(fitted.body(), &Recall::handle(fold.handle)).unwrap();
        window.recall(fitted.body(), &Recall::search("step failed")).unwrap();
        fitted.explain(&request).unwrap();
        // A window with no archive reads the record back.
        let _ = Window::new().budget(fitted.tokens() - 1).fit(fitted.body());
    }
    if let Ok(converted) = convert(&request, Format::ALL[text.len() % 4], None) {
        check(&converted.body, Some(converted.format), None).unwrap();
    }
});
