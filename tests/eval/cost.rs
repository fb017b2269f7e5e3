use ctxfold::eval::{Cost, Topic};

use super::*;

#[test]
fn the_bill_can_be_worked_out_by_hand() {
    let turn = |role| json!({ "role": role, "content": "one two three" });
    let request = json!({ "model": "gpt-4o", "messages": (["user", "assistant", "user", "assistant"].map(turn)) });
    let sessions = [session(&request.to_string(), Footing::Chat)];
    let report = Cost::new(vec![1000]).run(&sessions, &[Contender::none()], &quiet);
    // A message has 7 tokens and a request 3, so the calls have 10 and 24.
    let bill = &report.results[0].total;
    assert_eq!(
        (bill.calls, bill.input_tokens, bill.cached_tokens, bill.output_tokens),
        (2, 34, 10, 14)
    );
    assert_eq!(report.results[0].cost, Some((10.0 * 0.1 + 24.0 * 1.25) / 2.0));
    assert!((bill.dollars - ((10.0 * 0.5 + 24.0) * 2.5 + 14.0 * 10.0) / 1e6).abs() < 1e-12);
}

#[test]
fn unrecorded_tokens_are_billed_with_every_call() {
    let unrecorded = json_of(&["inspect", SESSION])["segments"]["unrecorded"].as_u64().unwrap();
    let report = json_of(&["eval", "cost", SESSION, "--budget", "16k"]);
    assert_eq!(report["unrecorded_tokens"], unrecorded * report["calls"].as_u64().unwrap());
    assert!((16_001..=16_000 + unrecorded).contains(&report["peak_tokens"].as_u64().unwrap()));
}

#[test]
fn baselines_fit_and_stay_valid_in_every_format() {
    let generated = Session::generated(Topic::Office, 30_000, 1);
    let contenders = [Contender::sliding(), Contender::clearing(), Contender::clearing().steady()];
    for format in Format::ALL {
        let request = ctxfold::convert(generated.request(), format, None).unwrap().body;
        let sessions = [session(&request, Footing::Native)];
        for result in Cost::new(vec![8000]).run(&sessions, &contenders, &quiet).results {
            assert_eq!(result.total.faults.to_string(), "", "{} in {format}", result.compactor);
            assert!(result.total.folds > 0);
        }
    }
}

#[test]
fn a_steady_compactor_folds_less_and_costs_less() {
    let contenders = [Contender::sliding(), Contender::sliding().steady()];
    let report = Cost::new(vec![16_000]).run(&[sample(Footing::Chat)], &contenders, &quiet);
    let [eager, steady] = &report.results[..] else { panic!() };
    assert!(steady.total.folds * 3 < eager.total.folds);
    assert!(steady.cost < eager.cost && steady.total.peak_tokens <= 16_000);
}

#[test]
fn an_invalid_result_is_counted() {
    let orphan = json!({ "messages": [{ "role": "tool", "tool_call_id": "x", "content": "" }] });
    let contenders = [rewriting(move |_| orphan.to_string())];
    let total =
        &Cost::new(vec![8000]).run(&[sample(Footing::Chat)], &contenders, &quiet).results[0].total;
    assert!(total.calls > 100 && total.faults.invalid == total.calls);
}
