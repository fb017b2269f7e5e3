//! Prices images, documents, sound and video by each provider's formula.

mod image;
mod pdf;
mod sound;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::{Cost, Meter};
use crate::conversation::{Family, Lineage, Media};
use crate::wire::Format;

pub(super) fn cost(media: &Media<'_>, meter: &Meter) -> Cost {
    let (mime, detail) = (media.mime.to_ascii_lowercase(), media.detail.to_ascii_lowercase());
    // Gemini spells a level `MEDIA_RESOLUTION_LOW`.
    let detail = detail.trim_start_matches("media_resolution_");
    let (detail, rate) = detail.split_once('@').unwrap_or((detail, "1"));
    match mime.split('/').next().unwrap_or_default() {
        "image" => image::cost(image::size(&media.data), detail, &meter.model),
        "audio" => sound::audio(&decode(&media.data, usize::MAX), meter.lineage()),
        "video" => {
            let rate = rate.parse().unwrap_or(1.0);
            sound::video(&decode(&media.data, usize::MAX), detail, rate, meter.lineage())
        }
        _ => match String::from_utf8(decode(&media.data, usize::MAX)) {
            Ok(text) if !text.is_empty() && !text.starts_with("%PDF") => {
                meter.text(&text) + Cost::between(30, 50)
            }
            Ok(text) => document(pdf::read(text.as_bytes()), detail, meter),
            Err(binary) => document(pdf::read(binary.as_bytes()), detail, meter),
        },
    }
}

/// The price of a string in a block that is not understood, if it is an image or a PDF.
pub(super) fn embedded(text: &str, meter: &Meter) -> Option<Cost> {
    let url = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let (mime, data) = url.or_else(|| match text.get(..5)? {
        "iVBOR" | "/9j/4" | "/9j/2" | "R0lGO" | "UklGR" => Some(("image/", text)),
        "JVBER" => Some(("application/pdf", text)),
        _ => None,
    })?;
    Some(cost(&Media { mime: mime.into(), data: data.into(), ..Media::default() }, meter))
}

/// Decodes at most `limit` characters, and stops at the first that is not base64: recordings have
/// payloads that are redacted midway.
fn decode(data: &str, limit: usize) -> Vec<u8> {
    let standard = |byte| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => (byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')).then_some(byte),
    };
    let unwrapped = data.bytes().filter(|byte: &u8| !byte.is_ascii_whitespace());
    let mut digits: Vec<u8> = unwrapped.map_while(standard).take(limit).collect();
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    let config = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&STANDARD, config).decode(digits).unwrap_or_default()
}

/// A document is read as its text, as a picture of each page, or as both.
fn document(pdf: pdf::Contents, detail: &str, meter: &Meter) -> Cost {
    let model: Lineage = meter.lineage();
    let pages = |tokens: usize, bound: usize| Cost::between(tokens * pdf.pages, bound * pdf.pages);
    let text = |scale: f64| Cost::with_margin((pdf.tokens as f64 * scale) as usize, pdf.margin);
    match model.family {
        Family::Gemini => {
            let pictures = match detail {
                _ if model.before(3, 0) => pages(258, 260),
                "low" => pages(266, 280),
                "high" => pages(1092, 1120),
                _ => pages(520, 560),
            };
            // Its documentation adds a page's own text, which reported usage has left out.
            pictures + Cost::between(0, text(1.0).bound)
        }
        Family::Claude => {
            let cited = if detail == "citations" { text(1.6) } else { Cost::default() };
            let read = if model.before(4, 7) {
                pages(1590, 1700) + text(1.18)
            } else {
                pages(1590, 3000) + text(1.55)
            };
            read + cited
        }
        // Responses has reported the text alone, though its documentation promises pictures too.
        _ if meter.format == Format::OpenAiResponses => pages(33, 1100) + text(1.0),
        _ if model.before(5, 0) => pages(215, 1100) + text(1.0),
        _ => pages(1000, 1500) + text(1.0),
    }
}
