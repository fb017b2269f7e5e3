//! What a model's name says about it. Provider rules and token prices both turn on this.

/// Who makes a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Claude,
    OpenAi,
    Gemini,
    Unknown,
}

/// A model's family and version. A name with no version is taken to be the newest of its family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lineage {
    pub family: Family,
    version: Option<(u32, u32)>,
    is_sonnet: bool,
}

impl Lineage {
    pub fn of(name: &str) -> Self {
        let id = Self::id(name);
        let reasoner = id.strip_prefix('o').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let family = match id.split('-').next().unwrap_or_default() {
            "claude" => Family::Claude,
            "gemini" => Family::Gemini,
            "gpt" | "chatgpt" => Family::OpenAi,
            _ if reasoner => Family::OpenAi,
            _ => Family::Unknown,
        };
        let mut numbers =
            id.split(['-', '.']).filter_map(|word| word.trim_end_matches('o').parse().ok());
        let minor = |minor: Option<u32>| minor.filter(|&n| n < 20).unwrap_or(0);
        let version = match family {
            Family::Unknown => None,
            _ if reasoner => Some((4, 9)),
            _ => numbers.next().map(|major| (major, minor(numbers.next()))),
        };
        Self { family, version, is_sonnet: id.contains("sonnet") }
    }

    /// The name without a gateway's prefix, a fine-tune's label, a date or a release channel.
    pub fn id(name: &str) -> String {
        let name = name.trim().to_ascii_lowercase();
        let name = name.rsplit('/').next().unwrap_or_default().trim_start_matches("ft:");
        let name = name.find("claude-").map_or(name.into(), |at| name[at..].replace('.', "-"));
        let is_suffix = |word: &str| {
            matches!(word, "latest" | "preview" | "exp" | "v1" | "v2")
                || (word.len() >= 4 && word.starts_with("20"))
        };
        let bare = name.split(['@', '[', ':']).next().unwrap_or_default();
        let words = bare.split('-').take_while(|word| !is_suffix(word));
        // A speech model has a far smaller window than the one that it is named after.
        let speech = bare.contains("-preview-tts").then_some("tts");
        let id = words.chain(speech).collect::<Vec<_>>().join("-");
        id.strip_suffix("-0").map_or(id.clone(), Into::into)
    }

    /// Whether the model is known to be older than this version.
    pub fn before(self, major: u32, minor: u32) -> bool {
        self.version.is_some_and(|version| version < (major, minor))
    }

    /// Whether the model is known to be of `family`, at this version or later.
    pub fn since(self, family: Family, major: u32, minor: u32) -> bool {
        self.family == family && self.version.is_some() && !self.before(major, minor)
    }

    /// Whether Anthropic lets the history end with the start of the model's reply.
    pub fn takes_prefill(self) -> bool {
        !self.since(Family::Claude, 4, 6)
    }

    /// Whether Anthropic takes a system message among the others.
    pub fn takes_system_messages(self) -> bool {
        let (major, minor) = if self.is_sonnet { (5, 1) } else { (4, 8) };
        !(self.family == Family::Claude && self.before(major, minor))
    }

    /// Whether an edit to the prefix may make the provider refuse later thinking.
    pub fn binds_thinking(self) -> bool {
        self.family == Family::Claude && !self.before(5, 1)
    }
}
