//! Limits on images, and their counts.

use ctxfold::{Format, Window, check};
use serde_json::{Value, json};

use super::blocks::*;
use crate::script::*;

fn pixels(count: usize) -> Vec<Value> {
    let source = json!({"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"});
    vec![json!({"type": "image", "source": source}); count]
}

fn shots(number: usize, count: usize) -> Vec<Value> {
    let id = format!("c{number}");
    vec![reply([uses(&id)]), user([result(&id, pixels(count))])]
}

#[test]
fn check_allows_600_images() {
    for (count, faults) in [(600, 0), (601, 1)] {
        let request = request(Format::Anthropic, &shots(0, count)).to_string();
        assert_eq!(check(&request, None, None).unwrap().len(), faults);
    }
}

#[test]
fn more_images_than_the_model_takes_are_folded_however_small() {
    let counts = || [1; 110].into_iter().chain([40, 70]).chain([1; 40]).chain([120, 1, 1]);
    for (model, times, pinned) in
        [("claude-haiku-4-5", 1, 0), ("claude-haiku-4-5", 1, 80), ("claude-opus-5", 6, 0)]
    {
        for keeps_result in [false, true] {
            let window = Window::for_model(model).unwrap().pin("KEEP").unwrap();
            let task = [pixels(pinned), vec![json!({"type": "text", "text": "KEEP"})]].concat();
            let mut history = request(Format::Anthropic, &[user(task)]);
            let (mut sent, mut total) = (history.clone(), pinned);
            for (number, count) in counts().enumerate() {
                history = extended(history, shots(number, count * times));
                let fitted = window.fit(&history.to_string()).unwrap();
                let images = fitted.body().matches(r#""type":"image""#).count();
                assert!((pinned + 1..=100 * times).contains(&images), "{model} {number}: {images}");
                total += count * times;
                assert!(total > 100 * times || fitted.fold().is_none());
                let is_new = fitted.fold().is_some_and(|fold| fold.is_new);
                assert!(
                    is_new || list(&body(&fitted)).starts_with(list(&sent)),
                    "{model} {number}"
                );
                sent = body(&fitted);
                history = if keeps_result { sent.clone() } else { history };
            }
        }
    }
}

#[test]
fn a_window_counts_the_same_image_again_at_another_resolution() {
    let window = Window::for_model("gemini-3-flash").unwrap().budget(9999);
    let tokens = ["LOW", "HIGH"].map(|level| {
        let image = json!({"fileData": {"mimeType": "image/png", "fileUri": "a"}});
        let config = json!({"mediaResolution": format!("MEDIA_RESOLUTION_{level}")});
        let request =
            json!({"contents": [{"role": "user", "parts": [image]}], "generationConfig": config});
        window.fit(&request.to_string()).unwrap().tokens()
    });
    assert!(tokens[1] > tokens[0] + 700, "{tokens:?}");
}
