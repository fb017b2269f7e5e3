//! Seeded texts that are hard on a splitter.

use fastrand::Rng;

const ASCII: &[&str] = &[
    "a",
    "b",
    "Z",
    "Q",
    "the",
    "The",
    "HTTP",
    "ing",
    "s",
    "S",
    "t",
    "re",
    "ll",
    "lL",
    "VE",
    "d",
    "m",
    "'",
    "'",
    "'s",
    "'ll",
    "'Re",
    "0",
    "7",
    "123",
    "20480",
    " ",
    " ",
    " ",
    "  ",
    "    ",
    "\t",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "\x0b",
    "\x0c",
    "\x1c",
    "\0",
    "\x7f",
    "/",
    "//",
    ".",
    ",",
    "(",
    "_",
    "-",
    "=",
    "\"",
    "@",
    "[",
    "`",
    "{",
    ":",
    "<|endoftext|>",
];

const WIDE: &[&str] = &[
    "é",
    "É",
    "ſ",
    "'ſ",
    "\u{212a}",
    "ǅ",
    "ʰ",
    "ª",
    "\u{301}",
    "\u{20dd}",
    "\u{93f}",
    "क",
    "я",
    "Я",
    "привет",
    "中",
    "文",
    "的",
    "我们",
    "中华人民共和国",
    "天天中彩票",
    "の",
    "ありがとうございます",
    "カ",
    "ー",
    "한",
    "습니다",
    "ภาษาไทย",
    "ก",
    "\u{e34}",
    "ქართული",
    "。",
    "，",
    "—",
    "─",
    "…",
    "’",
    "٣",
    "²",
    "Ⅷ",
    "１",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{3000}",
    "\u{200b}",
    "\u{200d}",
    "\u{feff}",
    "\u{fe0f}",
    "\u{fffd}",
    "😀",
    "🇫🇷",
    "𝐀",
    "𝐚",
    "𠀀",
    "𝟘",
    "\u{10ffff}",
];

/// Mostly short texts, with some that cross blocks, batches and merge windows.
pub fn texts(count: u64) -> impl Iterator<Item = String> {
    (0..count).map(|seed| text(&mut Rng::with_seed(seed)))
}

fn text(random: &mut Rng) -> String {
    // With few kinds of part in one text, each way for them to meet comes up often.
    let wide_share = [0.0, 0.0, 0.1, 0.5, 1.0][random.usize(..5)];
    let parts: Vec<_> = (0..random.usize(1..24)).map(|_| part(random, wide_share)).collect();
    let (len, run) = match random.u8(..100) {
        0..30 => (random.usize(..70), 4),
        30..92 => (random.usize(..300), 40),
        92..98 => (random.usize(3900..4300), 200),
        _ => (random.usize(..10_000), 5000),
    };
    let mut text = String::new();
    while text.len() < len {
        let times = if random.u8(..24) == 0 { random.usize(..run) } else { 1 };
        text += &parts[random.usize(..parts.len())].repeat(times);
    }
    text
}

fn part(random: &mut Rng, wide_share: f64) -> String {
    match (random.f64() < wide_share, random.u8(..12)) {
        (false, 0) => random.char('\0'..='\x7f').into(),
        (false, _) => ASCII[random.usize(..ASCII.len())].into(),
        (true, 0) => random.char(..).into(),
        (true, 1) => random.char(..'\u{20000}').into(),
        (true, 2) => random.char('\u{800}'..'\u{d7a4}').into(),
        (true, _) => WIDE[random.usize(..WIDE.len())].into(),
    }
}
