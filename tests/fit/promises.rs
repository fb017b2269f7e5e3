//! The promises, over generated conversations in every format.

use ctxfold::{Error, Fitted, Format, Recall, Window};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::script::*;

fn text(most_lines: usize) -> impl Strategy<Value = String> {
    let lines = prop_oneof![12 => 1..most_lines, 1 => 200..900usize];
    (any::<u64>(), lines, "\\PC{0,12}").prop_map(|(seed, lines, odd)| log(seed, lines) + &odd)
}

fn turn() -> impl Strategy<Value = Vec<Turn>> {
    let arguments = prop_oneof![
        (0..4u8).prop_map(|n| ("Read", json!({"file_path": format!("/src/{n}.rs")}))),
        text(4).prop_map(|new| (
            "Edit",
            json!({"file_path": "/src/1.rs", "old_string": "INFO", "new_string": new})
        )),
        any::<u16>().prop_map(|n| ("Bash", json!({"command": format!("make {n}")}))),
    ];
    let result = prop_oneof![4 => text(30), 1 => Just(log(1, 40)), 1 => Just(String::new())];
    let call = (arguments, result)
        .prop_map(|((name, arguments), result)| (name.into(), arguments, result));
    prop_oneof![
        5 => (any::<bool>(), prop::collection::vec(call, 1..4)).prop_map(|(thinking, calls)| vec![Turn::Reply { thinking, text: String::new(), calls }]),
        2 => (any::<bool>(), text(5), text(3)).prop_map(|(thinking, text, user)| vec![Turn::Reply { thinking, text, calls: vec![] }, Turn::User(user)]),
        1 => text(3).prop_map(|user| vec![Turn::User(user)]),
    ]
}

fn script() -> impl Strategy<Value = Script> {
    let system = prop_oneof![3 => 1..5usize, 1 => 60..200usize].prop_map(|lines| log(0, lines));
    (system, text(3), prop::collection::vec(turn(), 1..22)).prop_map(|(system, task, turns)| {
        Script { system, turns: [vec![Turn::User(task)], turns.concat()].concat() }
    })
}

fn format() -> impl Strategy<Value = Format> {
    prop::sample::select(&Format::ALL[..])
}

/// Promises 1, 2 and 4 for one result, and that fitting it again changes nothing.
fn assert_kept(window: &Window, request: &Value, fitted: &Fitted) {
    assert_valid(fitted);
    assert_eq!(window.fit(fitted.body()).unwrap().body(), fitted.body());
    let json = request.to_string();
    let Some(fold) = fitted.fold() else { return assert_eq!(fitted.body(), json) };
    let handle = fold.handle.to_string();
    let recall =
        |window: &Window, from: &str| window.recall(from, &Recall::handle(fold.handle)).unwrap();
    let originals: Vec<Value> = serde_json::from_str(&recall(&Window::new(), &json)).unwrap();
    assert_eq!(recall(window, fitted.body()), recall(&Window::new(), &json));
    let result = body(fitted);
    for message in list(request).iter().filter(|message| !list(&result).contains(message)) {
        let thinks = message["content"][0]["type"] == "thinking";
        assert!(
            thinks || originals.contains(message) && fitted.body().contains(&handle),
            "lost without a mark: {message}"
        );
    }
}

fn is_explained(error: &Error, budget: usize) -> bool {
    matches!(error, Error::TooLarge { needed, parts, .. } if *needed > budget && *needed == parts.iter().map(|part| part.1).sum::<usize>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 60, ..ProptestConfig::default() })]

    #[test]
    fn any_budget_gives_a_valid_fit_or_the_reason(script in script(), format in format(), budgets in prop::collection::vec(50..9000usize, 6), pin in any::<bool>()) {
        let request = script.request(format);
        for budget in budgets {
            let window = Window::new().budget(budget);
            let window = if pin { window.pin("/src/2.rs").unwrap() } else { window };
            match window.fit(&request.to_string()) {
                Ok(fitted) => assert_kept(&window, &request, &fitted),
                Err(error) => prop_assert!(is_explained(&error, budget), "{error}"),
            }
        }
    }

    #[test]
    fn a_growing_history_keeps_its_prefix_between_folds(script in script(), format in format(), room in 900..6000usize, remembers in any::<bool>()) {
        let budget = room + fit(&Script { turns: vec![Turn::User("Go".into())], ..script.clone() }.request(format), 100_000).ledger().upper_bound;
        let kept = Window::new().budget(budget);
        let mut previous: Option<Fitted> = None;
        for end in script.calls() {
            let (request, window) = (script.up_to(format, end), if remembers { kept.clone() } else { Window::new().budget(budget) });
            let fitted = window.fit(&request.to_string()).unwrap();
            assert_kept(&window, &request, &fitted);
            if let Some(previous) = previous.filter(|previous| previous.fold().map(|fold| fold.handle) == fitted.fold().map(|fold| fold.handle)) {
                prop_assert!(list(&body(&fitted)).starts_with(list(&body(&previous))));
            }
            previous = Some(fitted);
        }
    }

    #[test]
    fn fed_back_results_stay_valid_and_never_nest(script in script(), format in format(), budget in 6000..9000usize, remembers in any::<bool>()) {
        let kept = Window::new().budget(budget).attach("ticket", log(9, 30), 0);
        let window = || if remembers { kept.clone() } else { Window::with_settings(kept.settings().clone()).unwrap() };
        for fitted in feed_back(&script, format, window) {
            assert_valid(&fitted);
            prop_assert_eq!(fitted.body().matches("<ctxfold-record ").count(), 1);
            // Beside a large system prompt there may be room only to say that it is missing.
            let missing = fitted.body().matches("(1 documents left out").count();
            prop_assert!(missing == 0 || script.system.len() > 2000);
            prop_assert_eq!(fitted.body().matches("name=\\\"ticket").count() + missing, 1);
            prop_assert!(!remembers || fitted.notes().is_empty(), "{:?}", fitted.notes());
        }
    }

    #[test]
    fn any_conversion_is_valid_and_keeps_the_text(script in script(), from in format(), to in format()) {
        let converted = ctxfold::convert(&script.request(from).to_string(), to, None).unwrap();
        prop_assert_eq!(ctxfold::check(&converted.body, Some(to), Some("gemini-3-flash")).unwrap(), []);
        let text = text_of(&serde_json::from_str(&converted.body).unwrap());
        for turn in &script.turns {
            match turn {
                Turn::User(words) => prop_assert!(text.contains(words)),
                Turn::Reply { text: said, calls, .. } => prop_assert!(text.contains(said) && calls.iter().all(|call| text.contains(&call.2))),
            }
        }
    }

    #[test]
    fn damaged_json_never_panics_and_is_judged_as_serde_judges_it(at in any::<prop::sample::Index>(), gone in 0..4usize, put in r#"[\[\]{}",:\\0-9eu. -]{0,3}"#, format in format()) {
        let json = Script::new("Go \\ \"é\"").work(1).request(format).to_string();
        let at = json.floor_char_boundary(at.index(json.len()));
        let damaged = format!("{}{put}{}", &json[..at], &json[json.ceil_char_boundary(at + gone)..]);
        let is_json = !matches!(Window::new().budget(900).fit(&damaged), Err(Error::Read(ctxfold::ReadError::Syntax(_))));
        prop_assert_eq!(is_json, serde_json::from_str::<serde::de::IgnoredAny>(&damaged).is_ok());
    }

    #[test]
    fn a_string_of_any_length_is_read_as_serde_reads_it(
        text in r#"([a-z ]{0,70}|é{1,40}|🙂|(\\\\){1,40}|\\["/bfnrt]|(\\u(00e9|4E0A|005c|d83d\\ude42)){1,12}){0,12}"#,
        fault in r#"(\\|\\x|\\u12|"|\t)?"#,
        at in any::<prop::sample::Index>(),
    ) {
        let (before, after) = text.split_at(text.floor_char_boundary(at.index(text.len() + 1)));
        for inner in [text.clone(), format!("{before}{fault}{after}")] {
            let json = format!(r#"[{{"role":"user","content":"a{inner}"}}]"#);
            let ours = ctxfold::convert(&json, Format::Gemini, None);
            prop_assert_eq!(ours.is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok());
            // Half a surrogate pair is JSON, but no Rust string.
            if let Ok(expected) = serde_json::from_str::<serde_json::Value>(&json) {
                let read: serde_json::Value = serde_json::from_str(&ours.unwrap().body).unwrap();
                prop_assert_eq!(&read["contents"][0]["parts"][0]["text"], &expected[0]["content"]);
            }
        }
    }
}
