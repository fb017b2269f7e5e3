//! Patterns in which `*` spans anything.

/// Whether `pattern` spans all of `text`. The time is linear in both.
pub(super) fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let pass = |text| middle.split('*').try_fold(text, |text: &str, piece| after(text, piece));
    inside.and_then(pass).is_some()
}

fn after<'a>(text: &'a str, piece: &str) -> Option<&'a str> {
    Some(text.split_once(piece)?.1)
}

/// Stands for a `*` that is only a star. No command that holds it is parsed.
const STAR: &str = "\u{1}";

/// What stands in the brackets of a `Bash(…)` rule.
#[derive(Clone, Debug)]
pub(super) struct CommandPattern(String);

impl CommandPattern {
    pub fn new(specifier: &str) -> Self {
        let text = specifier.replace(r"\(", "(").replace(r"\)", ")").replace(r"\*", STAR);
        // A rule that was pasted from a page may hold no-break spaces.
        let text = text.replace('\u{a0}', " ");
        Self(text.strip_suffix(":*").map(|start| format!("{} *", start.trim_end())).unwrap_or(text))
    }

    /// The same, for text whose words have one space between them.
    pub fn respaced(self) -> Self {
        Self(self.0.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn is_exact(&self) -> bool {
        !self.0.contains('*')
    }

    /// Whether what it matches may take more words.
    pub fn is_open_ended(&self) -> bool {
        self.0.ends_with('*')
    }

    /// Whether it holds an operator that joins commands, or a redirect.
    pub fn spans_parts(&self) -> bool {
        self.0.contains(['|', ';', '&', '>', '<'])
    }

    /// `ls *` matches `ls` too.
    pub fn matches(&self, command: &str) -> bool {
        let starred = self.0.contains(STAR).then(|| command.replace('*', STAR));
        let command = starred.as_deref().unwrap_or(command);
        wildcard(&self.0, command) || self.0.strip_suffix(" *") == Some(command)
    }

    /// Whether it matches some command that begins with `start`.
    pub fn may_match(&self, start: &str) -> bool {
        match self.0.split_once('*') {
            Some((head, _)) => head.starts_with(start) || start.starts_with(head),
            None => self.0.starts_with(start) || self.0 == start.trim_end(),
        }
    }
}
