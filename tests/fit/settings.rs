//! Models, limits, pins and attachments.

use std::sync::Arc;

use ctxfold::budget::{Claim, Limit, Model, Segment, allocate};
use ctxfold::tokens::{Counter, Tokenizer};
use ctxfold::{Error, Format, Window};
use proptest::prelude::*;
use serde_json::json;

use crate::script::*;

#[test]
fn models_are_found_under_the_names_that_gateways_give_them() {
    for name in [
        "claude-haiku-4-5-20251001",
        "anthropic/claude-haiku-4.5",
        "us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "Claude-Haiku-4-5@20251001",
    ] {
        let model = Model::named(name).unwrap();
        assert_eq!(
            (model.capacity().unwrap().window, model.tokenizer()),
            (200_000, Tokenizer::Claude3),
            "{name}"
        );
    }
    assert_eq!(Model::named("gpt-4o-2024-08-06").unwrap().prices().unwrap().input, 2.5);
    assert_eq!(Model::named("gpt-4-0613").unwrap().tokenizer(), Tokenizer::Cl100k);
    let future = Model::named("claude-opus-9").unwrap();
    assert_eq!(
        (future.capacity(), future.tokenizer(), Model::named("llama-3")),
        (None, Tokenizer::Claude47, None)
    );
}

#[test]
fn the_budget_never_exceeds_what_the_model_allows_and_an_unknown_model_needs_one() {
    let request =
        r#"{"model":"gpt-4o","max_tokens":8000,"messages":[{"role":"user","content":"Hi"}]}"#;
    assert_eq!(Window::new().fit(request).unwrap().budget(), 120_000);
    assert_eq!(Window::new().budget(1_000_000).fit(request).unwrap().budget(), 120_000);
    assert_eq!(Window::for_model("gpt-6.3-astra").unwrap().fit(request).unwrap().budget(), 922_000);
    let unknown = Window::for_model("in-house").unwrap();
    assert!(matches!(unknown.fit(request), Err(Error::NoBudget { .. })));
    assert!(unknown.budget(100).fit(request).unwrap().ledger().estimated);
}

#[test]
fn contradictions_fail_when_the_window_is_built() {
    let window = || Window::for_model("gpt-4o").unwrap().budget(10_000);
    let floor = |floor, cap| Limit { floor, cap, priority: 0 };
    for built in [
        window().reserve_output(128_000),
        window().limit(Segment::User, floor(500, Some(100))),
        window()
            .limit(Segment::User, floor(6000, None))
            .unwrap()
            .limit(Segment::FileReads, floor(6000, None)),
        window().limit(Segment::Thinking, floor(1, None)),
        window().pin(" "),
    ] {
        assert!(matches!(built, Err(Error::Settings(_))));
    }
}

#[test]
fn caps_floors_and_priorities_shift_what_a_fold_keeps() {
    let mut script = Script::new("Go");
    for n in 0..25 {
        script = script
            .call(
                "Read",
                json!({"file_path": format!("/f{n}")}),
                &log(n, 20).replace("job_", "file_"),
            )
            .work(1);
    }
    let request = script.request(Format::OpenAiChat).to_string();
    let lines = |segment, limit| {
        let text = text_of(&body(
            &Window::new().budget(8000).limit(segment, limit).unwrap().fit(&request).unwrap(),
        ));
        (record(&text).matches("file_").count(), record(&text).matches("job_").count())
    };
    let usual = lines(Segment::FileReads, Limit::default());
    let capped = lines(Segment::FileReads, Limit { cap: Some(900), ..Limit::default() });
    assert!(capped.0 < usual.0 && capped.1 > usual.1, "{usual:?} {capped:?}");
    assert!(lines(Segment::ToolResults, Limit { floor: 3000, ..Limit::default() }).1 > usual.1);
    assert_eq!(lines(Segment::ToolResults, Limit { priority: 1, ..Limit::default() }).0, 0);
    let tiny = Window::new()
        .budget(8000)
        .limit(Segment::System, Limit { cap: Some(2), ..Limit::default() })
        .unwrap();
    assert!(matches!(tiny.fit(&request), Err(Error::OverCap { segment: Segment::System, .. })));
}

#[test]
fn a_pinned_result_stays_with_its_call_through_every_fold() {
    let script =
        Script::new("Go").work(3).run("cat spec", &format!("KEEP ME\n{}", log(3, 30))).work(50);
    let pinned = script.messages(Format::Anthropic, 4..5);
    let window = Window::new().budget(8000).pin("KEEP ME").unwrap();
    for fitted in feed_back(&script, Format::Anthropic, || window.clone()).iter().skip(4) {
        assert_eq!(list(&body(fitted)).windows(2).filter(|pair| *pair == pinned).count(), 1);
    }
}

#[test]
fn attachments_are_sliced_by_priority_before_and_after_a_fold() {
    let window =
        Window::new().budget(8000).attach("notes", log(1, 900), 0).attach("ticket", log(2, 40), 1);
    for rounds in [0, 40] {
        let text = text_of(&body(
            &window
                .fit(&Script::new("Go").work(rounds).request(Format::Gemini).to_string())
                .unwrap(),
        ));
        assert_eq!(text.matches(log(2, 40).trim_end()).count(), 1);
        let handle = text.split("900 lines").nth(1).unwrap().split("handle ").nth(1).unwrap()[..16]
            .parse()
            .unwrap();
        assert_eq!(window.recall_archived(&ctxfold::Recall::handle(handle)).unwrap(), log(1, 900));
    }
}

#[test]
fn a_host_can_bring_its_own_counter() {
    struct Bytes;
    impl Counter for Bytes {
        fn count(&self, text: &str) -> usize {
            text.len()
        }
        fn name(&self) -> &str {
            "bytes"
        }
    }
    let window = Window::new().budget(6000).counter(Arc::new(Bytes));
    let fitted =
        window.fit(&Script::new("Go").work(20).request(Format::OpenAiChat).to_string()).unwrap();
    assert!((2500..6000).contains(&text_of(&body(&fitted)).len()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_allocator_wastes_nothing_and_keeps_every_bound(room in 0..3000usize, raw in prop::collection::vec((0..900usize, 0..200usize, prop::option::of(200..600usize), -2..3i32), 0..8)) {
        let claims: Vec<_> = raw.iter().map(|&(want, floor, cap, priority)| Claim { want, limit: Limit { floor, cap, priority } }).collect();
        let most = |claim: &Claim| claim.want.min(claim.limit.cap.unwrap_or(usize::MAX));
        let least = |claim: &Claim| claim.want.min(claim.limit.floor);
        let given = allocate(room, &claims);
        prop_assert_eq!(given.iter().sum::<usize>(), room.min(claims.iter().map(most).sum()));
        let floors_fit = claims.iter().map(least).sum::<usize>() <= room;
        prop_assert!(claims.iter().zip(given).all(|(claim, given)| given <= most(claim) && (!floors_fit || given >= least(claim))));
    }
}
