//! An image costs by its dimensions, whatever the size of its file.

use super::decode;
use crate::budget::{Cost, Model};
use crate::conversation::{Family, Lineage};

/// The size taken for an image that cannot be measured, and the sizes that bound its cost.
const USUAL: Size = Size(1024.0, 1024.0);
const COSTLIEST: [Size; 2] = [Size(2560.0, 2560.0), Size(2048.0, 768.0)];

/// Width and height in pixels.
#[derive(Clone, Copy)]
pub(super) struct Size(f64, f64);

/// Decodes only as far as the dimensions, which a JPEG can put after long metadata.
pub(super) fn size(base64: &str) -> Option<Size> {
    let limits = std::iter::successors(Some(256usize), |&limit| {
        (limit < base64.len()).then(|| limit.saturating_mul(8))
    });
    let size =
        limits.into_iter().find_map(|limit| imagesize::blob_size(&decode(base64, limit)).ok())?;
    (size.width > 0 && size.height > 0).then_some(Size(size.width as f64, size.height as f64))
}

pub(super) fn cost(size: Option<Size>, detail: &str, model: &Model) -> Cost {
    let lineage = model.lineage();
    let price = |size| match lineage.family {
        Family::Claude => claude(size, lineage),
        Family::Gemini => gemini(size, detail, lineage),
        Family::OpenAi | Family::Unknown => openai(size, detail, model),
    };
    size.map_or_else(
        || {
            let bound = COSTLIEST.map(|size| price(size).bound).into_iter().max();
            Cost::between(price(USUAL).tokens, bound.unwrap_or_default())
        },
        price,
    )
}

impl Size {
    /// How many squares of `side` pixels cover the image.
    fn squares(self, side: f64) -> f64 {
        (self.0 / side).ceil() * (self.1 / side).ceil()
    }

    fn scaled(self, scale: f64) -> Self {
        Self((self.0 * scale).round().max(1.0), (self.1 * scale).round().max(1.0))
    }

    /// The patches of the largest copy that has at most `most`, and no edge over `longest`.
    fn patches(self, side: f64, longest: f64, most: f64) -> f64 {
        let edge = self.0.max(self.1);
        let at = |length: f64| self.scaled(length / edge).squares(side);
        let (mut fits, mut over) = (1.0, edge.min(longest).min(most * side) + 1.0);
        while over - fits > 1.0 {
            let middle = ((fits + over) / 2.0).floor();
            *(if at(middle) <= most { &mut fits } else { &mut over }) = middle;
        }
        at(fits)
    }
}

/// A published formula, with room for a provider that rounds a resized edge the other way.
fn published(tokens: f64) -> Cost {
    Cost::with_margin(tokens.ceil() as usize, 0.03) + Cost::between(0, 6)
}

fn claude(size: Size, model: Lineage) -> Cost {
    let (longest, most) = if model.before(4, 7) { (1568.0, 1568.0) } else { (2576.0, 4784.0) };
    published(size.patches(28.0, longest, most))
}

fn gemini(size: Size, detail: &str, model: Lineage) -> Cost {
    let Size(width, height) = size;
    if model.before(3, 0) {
        // A large image may be cut into tiles, which are shown beside the whole.
        let tile = (width.min(height) / 1.5).clamp(256.0, 768.0);
        let shrunk = size.scaled((3072.0 / width.max(height)).min(1.0));
        let tiles = if width.max(height) <= 384.0 { 0 } else { shrunk.squares(tile) as usize };
        let tiled = 258 * (1 + tiles);
        let cuts = model.before(2, 5) && !model.before(2, 0);
        return Cost::between(if cuts { tiled } else { 258 }, tiled + 2);
    }
    let most: f64 = match detail {
        "low" => 280.0,
        "medium" => 560.0,
        "ultra_high" => 2240.0,
        tokens => tokens.parse().map_or(1120.0, |tokens: u16| tokens.max(1).into()),
    };
    // The image is scaled, up or down, to the largest grid of its shape within the allowance.
    let along = |ratio: f64| (most * ratio).sqrt().floor().clamp(1.0, most);
    Cost::between((along(width / height) * along(height / width)) as usize, most as usize + 2)
}

fn openai(size: Size, detail: &str, model: &Model) -> Cost {
    let (lineage, id) = (model.lineage(), Lineage::id(model.name()));
    let tiles = |base: f64, tile: f64| {
        let scale = (2048.0 / size.0.max(size.1)).min(768.0 / size.0.min(size.1)).min(1.0);
        published(
            base + if detail == "low" { 0.0 } else { tile * size.scaled(scale).squares(512.0) },
        )
    };
    let patches = |weight: f64, most: f64| published(weight * size.patches(32.0, f64::MAX, most));
    let original = detail == "original" || (matches!(detail, "" | "auto") && !lineage.before(5, 5));
    match &*id {
        _ if !lineage.before(5, 4) && !original => patches(1.2, 2500.0),
        _ if !lineage.before(5, 6) => patches(1.2, 30_000.0),
        _ if !lineage.before(5, 4) => patches(1.2, 10_000.0),
        id if id.starts_with("gpt-4o-mini") => tiles(2833.0, 5667.0),
        id if id.starts_with("o4-mini") => patches(1.72, 1536.0),
        id if id.contains("-mini") => patches(1.62, 1536.0),
        id if id.contains("-nano") => patches(2.46, 1536.0),
        id if id.starts_with('o') => tiles(75.0, 150.0),
        _ if lineage.before(5, 0) => tiles(85.0, 170.0),
        _ if lineage.before(5, 2) => tiles(70.0, 140.0),
        // These models stand between the two schemes.
        _ => {
            let tiled = tiles(70.0, 140.0);
            Cost::between(tiled.tokens, tiled.bound.max(patches(1.2, 2500.0).bound))
        }
    }
}
