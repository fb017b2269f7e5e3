//! Any session that can be read gives a ledger, and a request that can be read again.
#![no_main]

use ctxfold::tools::Catalog;
use ctxfold::transcript::{Input, View};
use ctxfold::{Format, Usage, Window, check};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Usage::from_json(text);
    if let Ok(catalog) = Catalog::from_json(text) {
        assert!(catalog.search(text.lines().last().unwrap_or_default(), 3).len() <= 3);
    }
    for view in [View::Whole, View::AfterCompaction] {
        let Ok(input) = Input::read(text, view) else { return };
        Window::new().inspect(&input, true);
        if let Ok(request) = input.request(Some(Format::ALL[text.len() % 4]), None) {
            check(&request.body, Some(request.format), None).unwrap();
        }
    }
});
