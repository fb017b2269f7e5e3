//! Fitting and checking real sessions and requests.

use ctxfold::transcript::{Input, View};
use ctxfold::{Format, Recall, Window, check};

use crate::{data, transcripts};

#[test]
fn every_session_fits_three_budgets_in_four_formats() {
    for path in transcripts() {
        let text = std::fs::read_to_string(&path).unwrap();
        for (view, budgets) in
            [(View::Whole, &[16_000, 32_000, 128_000][..]), (View::AfterCompaction, &[32_000])]
        {
            let input = Input::read(&text, view).unwrap();
            for format in Format::ALL {
                let (request, window) =
                    (input.request(Some(format), None).unwrap().body, Window::new());
                for &budget in budgets {
                    let case = format!("{} as {format} at {budget}", path.display());
                    let fitted = window
                        .clone()
                        .budget(budget)
                        .fit(&request)
                        .unwrap_or_else(|error| panic!("{case}: {error}"));
                    assert_eq!(
                        (check(fitted.body(), None, None).unwrap(), fitted.notes()),
                        (vec![], &[][..]),
                        "{case}"
                    );
                    assert!(
                        fitted.format() == format && fitted.ledger().upper_bound <= budget,
                        "{case}"
                    );
                    if let Some(fold) = fitted.fold() {
                        let originals =
                            window.recall(fitted.body(), &Recall::handle(fold.handle)).unwrap();
                        assert!(request.contains(&originals[1..originals.len() - 1]), "{case}");
                    }
                }
            }
        }
    }
}

#[test]
fn every_request_that_a_provider_took_passes_check_and_comes_back_unchanged() {
    for format in Format::ALL {
        for line in std::fs::read_to_string(data(&format!("usage/{format}.jsonl"))).unwrap().lines()
        {
            let row: serde_json::Value = serde_json::from_str(line).unwrap();
            let (request, source) = (row["request"].to_string(), &row["source"]);
            assert_eq!(check(&request, None, row["model"].as_str()).unwrap(), [], "{source}");
            match Window::new().budget(1_000_000).fit(&request) {
                Ok(fitted) => {
                    assert_eq!((fitted.format(), fitted.body()), (format, &*request), "{source}")
                }
                Err(error) => {
                    assert!(matches!(error, ctxfold::Error::ServerHeld { .. }), "{source}: {error}")
                }
            }
        }
    }
}
