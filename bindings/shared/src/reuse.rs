//! Says how a fitted request differs from the caller's, so that the caller's own objects can stand
//! for all that is untouched.

use std::collections::BTreeMap;

use ctxfold::Format;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

/// The field that holds a request's messages.
pub fn list_key(format: Format) -> &'static str {
    match format {
        Format::OpenAiResponses => "input",
        Format::Gemini => "contents",
        Format::Anthropic | Format::OpenAiChat => "messages",
    }
}

fn fields(request: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(request).unwrap_or_default()
}

/// The JSON of each message in `request`, as slices of it.
pub fn messages(request: &str) -> Vec<&str> {
    #[derive(Deserialize)]
    struct Request<'a> {
        #[serde(borrow, alias = "input", alias = "contents")]
        messages: Vec<&'a RawValue>,
    }
    let list = serde_json::from_str(request)
        .or_else(|_| serde_json::from_str(request).map(|Request { messages }| messages));
    list.unwrap_or_default().into_iter().map(RawValue::get).collect()
}

/// The fields of `body` that differ from those of `request`, with the index of each untouched
/// message in that message's place. A bare list counts as a request's only field. `originals` are
/// the messages of `request`, as slices of it.
pub(crate) fn patch(request: &str, originals: &[&str], body: &str, format: Format) -> String {
    let (key, fitted) = (list_key(format), messages(body));
    let mut changed = Vec::new();
    if fitted.is_empty() || around(request, originals) != around(body, &fitted) {
        let before = fields(request);
        for (name, value) in fields(body) {
            let is_same = before.get(&name).is_some_and(|old| old.get() == value.get());
            if !is_same && (name != key || fitted.is_empty()) {
                changed.push(format!("{}:{value}", json!(name)));
            }
        }
    }
    // What stays is the end of the history, so from there each search ends at its first step.
    let mut end = originals.len();
    let place = |&message: &&str| match originals[..end].iter().rposition(|&it| it == message) {
        Some(at) => {
            end = at;
            at.to_string()
        }
        None => message.into(),
    };
    let mut list: Vec<String> = fitted.iter().rev().map(place).collect();
    list.reverse();
    changed.extend((!list.is_empty()).then(|| format!(r#""{key}":[{}]"#, list.join(","))));
    format!("{{{}}}", changed.join(","))
}

/// What stands before and after `messages`, which are slices of `request`.
fn around<'a>(request: &'a str, messages: &[&str]) -> Option<[&'a str; 2]> {
    let start = |message: &str| message.as_ptr().addr().checked_sub(request.as_ptr().addr());
    let (first, last) = (messages.first()?, messages.last()?);
    Some([request.get(..start(first)?)?, request.get(start(last)? + last.len()..)?])
}
