//! Repairs that turn on the model, on thinking and on the provider's own tools.

use ctxfold::{Format, check};
use serde_json::json;

use super::blocks::*;
use crate::script::*;

#[test]
fn a_repair_leaves_a_paused_turn_paused() {
    let paused =
        reply([json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}})]);
    let fitted = fit(&request(Format::Anthropic, &[user(" "), paused.clone()]), 999);
    assert_eq!((fitted.notes().len(), list(&body(&fitted)).last()), (1, Some(&paused)));
}

#[test]
fn a_repair_leaves_a_prefill_where_the_model_takes_one() {
    for (model, last) in [("claude-haiku-4-5", "assistant"), ("claude-sonnet-4-6", "user")] {
        let mut prefilled = request(Format::Anthropic, &[user(" "), reply("{")]);
        prefilled["model"] = json!(model);
        assert_eq!(list(&body(&fit(&prefilled, 999))).last().unwrap()["role"], last);
    }
}

#[test]
fn a_repair_makes_no_prefill_of_a_finished_reply() {
    let mut finished = request(Format::Anthropic, &[reply("Done."), user(" ")]);
    finished["model"] = json!("claude-haiku-4-5");
    assert_eq!(list(&body(&fit(&finished, 999))).last().unwrap()["role"], "user");
}

#[test]
fn a_turn_that_began_without_thinking_keeps_its_prefix() {
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"});
    let mut history = request(Format::Anthropic, &[reply([uses("a")]), user([result("a", "1")])]);
    history["thinking"] = json!({"type": "enabled", "budget_tokens": 1024});
    let mut sent = body(&fit(&history, 9999));
    for (id, thinks) in [("b", true), ("c", false), ("d", true)] {
        let blocks: Vec<_> =
            thinks.then(|| thinking.clone()).into_iter().chain([uses(id)]).collect();
        let step = vec![reply(blocks), user([result(id, "2")])];
        (history, sent) = (extended(history, step.clone()), extended(sent, step));
        assert_eq!(body(&fit(&history, 9999)), sent);
    }
}

#[test]
fn a_system_message_moves_into_the_users_turn_for_a_model_that_takes_none() {
    let mut told = request(Format::Anthropic, &[json!({"role": "system", "content": "Be brief."})]);
    for (model, takes) in [
        ("claude-opus-4-7", false),
        ("claude-opus-4-8", true),
        ("claude-sonnet-5", false),
        ("claude-sonnet-5-5", true),
    ] {
        told["model"] = json!(model);
        let (fitted, valid) =
            (fit(&told, 999), check(&told.to_string(), None, None).unwrap().is_empty());
        assert_eq!((valid, body(&fitted) == told), (takes, takes), "{model}");
        assert!(fitted.body().contains("Be brief."));
    }
    let effort = json!({"role": "system", "content": [], "output_config": {"effort": "low"}});
    let mut eased = request(Format::Anthropic, &[effort]);
    eased["model"] = json!("claude-sonnet-5");
    assert_untouched(&eased);
}

#[test]
fn only_results_may_follow_a_server_tool_that_is_still_running() {
    let search = json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "s", "content": []});
    let next = user([result("a", "1"), json!({"type": "text", "text": "Hurry."})]);
    for answer in [vec![next.clone()], vec![user([result("a", "1")]), user("Hurry.")]] {
        let waiting =
            extended(request(Format::Anthropic, &[reply([search.clone(), uses("a")])]), answer);
        assert_eq!(check(&waiting.to_string(), None, None).unwrap()[0].place, "messages[1]");
        let fitted = fit(&waiting, 999);
        assert!(fitted.body().contains("Hurry.") && !fitted.body().contains("web_search"));
    }
    let mut unthinking =
        request(Format::Anthropic, &[reply([search.clone(), uses("a")]), user([result("a", "1")])]);
    unthinking["thinking"] = json!({"type": "enabled", "budget_tokens": 1024});
    assert_valid(&fit(&unthinking, 999));
    assert_untouched(&request(Format::Anthropic, &[reply([search, found, uses("a")]), next]));
}
