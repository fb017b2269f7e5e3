//! Sound and video cost by the second.

use memchr::memmem::{find, rfind};

use crate::budget::Cost;
use crate::conversation::{Family, Lineage};

/// The length taken for a recording that is held elsewhere, in seconds.
const USUAL_LENGTH: f64 = 60.0;

pub(super) fn audio(file: &[u8], model: Lineage) -> Cost {
    let rates = match model.family {
        Family::Gemini if model.before(3, 0) => (32.0, 33.0),
        Family::Gemini => (25.0, 33.0),
        _ => (10.0, 13.0),
    };
    priced(file, rates, 8000.0) + Cost::between(2, 32)
}

/// The sound, and `rate` frames a second, of which Gemini takes at most 24.
pub(super) fn video(file: &[u8], detail: &str, rate: f64, model: Lineage) -> Cost {
    let (frame, sound) = match detail {
        _ if model.before(3, 0) => ((263.0, 267.0), 32.0),
        "high" => ((264.0, 282.0), 25.0),
        _ => ((66.0, 72.0), 25.0),
    };
    let rate = rate.clamp(0.0, 24.0);
    let rates = (frame.0 * rate + sound, frame.1 * rate + 33.0);
    priced(file, rates, 100_000.0) + Cost::between(0, 300)
}

/// `rates` are the likely and the greatest tokens a second. A file that does not give its length
/// is taken to have `usual_bytes` a second.
fn priced(file: &[u8], rates: (f64, f64), usual_bytes: f64) -> Cost {
    // No codec gets a second into 100 bytes, so a longer time is a damaged header.
    let stated = seconds(file).filter(|&seconds| seconds <= file.len() as f64 / 100.0);
    let guess = if file.is_empty() { USUAL_LENGTH } else { file.len() as f64 / usual_bytes };
    let (likely, most) = stated.map_or((guess, 4.0 * guess), |seconds| (seconds, seconds));
    Cost::between((likely * rates.0) as usize, (most * rates.1).ceil() as usize)
}

fn seconds(file: &[u8]) -> Option<f64> {
    let big = |at: usize| Some(f64::from(u32::from_be_bytes(*file.get(at..)?.first_chunk()?)));
    let little = |at: usize| Some(f64::from(u32::from_le_bytes(*file.get(at..)?.first_chunk()?)));
    match file.first_chunk::<8>()? {
        [b'R', b'I', b'F', b'F', ..] => {
            Some(file.len() as f64 / little(find(file, b"fmt ")? + 16)?)
        }
        [b'f', b'L', b'a', b'C', ..] => Some(big(22)? / (big(18)? / 4096.0).floor()),
        [b'O', b'g', b'g', b'S', ..] => {
            let vorbis = find(file, b"\x01vorbis").and_then(|at| little(at + 12));
            Some(little(rfind(file, b"OggS")? + 6)? / vorbis.unwrap_or(48_000.0))
        }
        [.., b'f', b't', b'y', b'p'] => match find(file, b"mvhd")? {
            at if *file.get(at + 4)? == 0 => Some(big(at + 20)? / big(at + 16)?),
            at => Some(big(at + 32)? / big(at + 24)?),
        },
        _ => mp3(file),
    }
    .filter(|&seconds| seconds > 0.0)
}

/// Walks the frames, since each may have a bit rate of its own.
fn mp3(file: &[u8]) -> Option<f64> {
    const KILOBITS: [[usize; 14]; 2] = [
        [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
        [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    ];
    let frame = |at: usize| {
        let &[0xFF, kind, rates] = file.get(at..)?.first_chunk()? else { return None };
        let (first_version, divisor) = match kind & 0xFE {
            0xFA => (true, 1),
            0xF2 => (false, 2),
            0xE2 => (false, 4),
            _ => return None,
        };
        let kilobits =
            KILOBITS[usize::from(first_version)].get(usize::from(rates >> 4).checked_sub(1)?)?;
        let hertz = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / divisor;
        let samples = if first_version { 1152 } else { 576 };
        let bytes = samples * kilobits * 125 / hertz + usize::from(rates >> 1 & 1);
        Some((bytes, samples as f64 / hertz as f64))
    };
    let start = match file {
        [b'I', b'D', b'3', ..] => {
            10 + file.get(6..10)?.iter().fold(0, |size, &byte| size << 7 | usize::from(byte & 0x7F))
        }
        _ => 0,
    };
    let (mut at, mut seconds) = (start, 0.0);
    while let Some((bytes, length)) = frame(at) {
        (at, seconds) = (at + bytes, seconds + length);
    }
    // Frames that could not be followed are taken to be like the rest.
    (at > start).then(|| seconds * (file.len() - start) as f64 / (at - start) as f64)
}
