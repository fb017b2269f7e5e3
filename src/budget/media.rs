//! Prices images, documents and sound by each provider's formula.

use base64::Engine;
use base64::alphabet;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::Cost;
use crate::conversation::{Family, Lineage, Media};
use crate::tokens::Counter;

/// The size assumed for an image that cannot be measured: as large as providers leave one.
const UNKNOWN_SIZE: (f64, f64) = (2048.0, 2048.0);

pub(super) fn cost(media: &Media<'_>, model: Lineage, counter: &dyn Counter) -> Cost {
    let bytes = decode(&media.data);
    if media.is_image() {
        let size = imagesize::blob_size(&bytes)
            .map_or(UNKNOWN_SIZE, |size| (size.width.max(1) as f64, size.height.max(1) as f64));
        return Cost::with_margin(image(size, &media.detail, model) as usize, 0.02);
    }
    if media.mime.starts_with("text/") {
        return Cost::with_margin(
            counter.count(&String::from_utf8_lossy(&bytes)),
            counter.margin(),
        );
    }
    if media.mime == "application/pdf" {
        let page = match model.family {
            Family::Gemini => 560,
            _ => 2250 + image((1224.0, 1584.0), "", model) as usize,
        };
        return Cost::with_margin(page * pages(&bytes), 0.25);
    }
    // Sound and video: 32 tokens a second, at a guess of 8 KB a second.
    Cost::with_margin(bytes.len() / 250 + 32, 1.0)
}

/// Decodes as much as is base64, since recordings have payloads that are redacted midway.
fn decode(data: &str) -> Vec<u8> {
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let alphabet =
        if data.contains(['-', '_']) { &alphabet::URL_SAFE } else { &alphabet::STANDARD };
    let engine = GeneralPurpose::new(alphabet, config);
    let mut bytes = Vec::new();
    let _ = data
        .as_bytes()
        .chunks(1024)
        .try_for_each(|chunk| engine.decode(chunk).map(|part| bytes.extend(part)));
    bytes
}

fn image((width, height): (f64, f64), detail: &str, model: Lineage) -> f64 {
    let patches = |side: f64, longest: f64, most: f64| {
        let mut scale = (longest / width.max(height))
            .min((most * side * side / (width * height)).sqrt())
            .min(1.0);
        loop {
            let count = (width * scale / side).ceil() * (height * scale / side).ceil();
            if count <= most {
                return count;
            }
            scale *= 0.995;
        }
    };
    match model.family {
        Family::Claude if model.before(4, 7) => patches(28.0, 1568.0, 1568.0),
        Family::Claude => patches(28.0, 2576.0, 4784.0),
        Family::Gemini => match detail.to_ascii_lowercase().rsplit("resolution_").next() {
            Some("low") => 280.0,
            Some("medium") => 560.0,
            Some("ultra_high") => 2240.0,
            _ => 1120.0,
        },
        _ if model.before(5, 4) => {
            let (base, tile) = if model.before(5, 0) { (85.0, 170.0) } else { (70.0, 140.0) };
            let scale = (2048.0 / width.max(height)).min(768.0 / width.min(height)).min(1.0);
            let tiles = (width * scale / 512.0).ceil() * (height * scale / 512.0).ceil();
            if detail == "low" { base } else { base + tile * tiles }
        }
        _ => {
            let original =
                detail == "original" || (matches!(detail, "" | "auto") && !model.before(5, 5));
            let most = if !original {
                2500.0
            } else if model.before(5, 6) {
                10_000.0
            } else {
                30_000.0
            };
            (1.2 * patches(32.0, f64::MAX, most)).ceil()
        }
    }
}

fn pages(pdf: &[u8]) -> usize {
    let count = |needle: &str| memchr::memmem::find_iter(pdf, needle).count();
    let pages =
        count("/Type /Page") + count("/Type/Page") - count("/Type /Pages") - count("/Type/Pages");
    if pages > 0 { pages } else { pdf.len() / 30_000 + 1 }
}
