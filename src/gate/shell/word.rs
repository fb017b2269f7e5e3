//! One word of a command, as the shell will read it.

/// How much of a word's value its text tells, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    Known,
    /// The names of the files that match it.
    Glob,
    /// One quoted word that starts with text and then takes in a command's output, or the words
    /// that `xargs` adds.
    Filled,
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    /// As it is written.
    pub raw: String,
    /// Without its quotes and escapes, up to the first expansion, and from there as it is written.
    pub text: String,
    pub value: Value,
    /// How many bytes of `text` are certain.
    pub certain: usize,
}

impl Word {
    pub fn known(text: &str) -> Self {
        Self { raw: text.into(), text: text.into(), value: Value::Known, certain: text.len() }
    }

    /// Words that are not in the command's text.
    pub fn unseen(value: Value) -> Self {
        Self { value, certain: 0, ..Self::known("…") }
    }

    /// `None` if the shell would not take `raw` as one word.
    pub fn read(raw: &str) -> Option<Self> {
        let mut word = Self { raw: raw.into(), ..Self::known("") };
        let (mut chars, mut quote) = (raw.char_indices(), None);
        // Where the open double quote's text starts.
        let mut opened = 0;
        while let Some((at, c)) = chars.next() {
            let rest = &raw[at + c.len_utf8()..];
            let unknown = match (quote, c) {
                (Some(open), _) if c == open => {
                    quote = None;
                    continue;
                }
                (Some('\''), _) => false,
                (None, '\'' | '"') => {
                    (quote, opened) = (Some(c), word.text.len());
                    continue;
                }
                (_, '\\') if quote.is_none() || rest.starts_with(['$', '`', '"', '\\', '\n']) => {
                    word.text.extend(chars.next().map(|(_, c)| c).filter(|&c| c != '\n'));
                    continue;
                }
                (Some(_), '$') => !rest.starts_with([' ', '"', '/', '|', ')', '.', '\'', '\\']),
                (None, '$') => !rest.is_empty(),
                (_, '`') => true,
                (Some(_), _) => false,
                (None, '<' | '>') if rest.starts_with('(') => true,
                (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => return None,
                (None, '{') => {
                    !rest.starts_with('}') && (rest.contains(',') || rest.contains(".."))
                }
                (None, '~') => at == 0 && !rest.is_empty() && !rest.starts_with('/'),
                // Zsh expands `=name` to a program's path, and `**` to any depth.
                (None, '=') => at == 0 && rest.starts_with(char::is_alphanumeric),
                (None, '*') if rest.starts_with('*') => true,
                (None, '*' | '?' | '[') if c != '[' || rest.contains(']') => {
                    word.doubt(Value::Glob);
                    false
                }
                (None, _) => false,
            };
            if unknown {
                let has_start = word.text.len() > opened && !word.text.starts_with('-');
                let is_filled = quote.is_some() && has_start && raw[at..].starts_with("$(");
                word.doubt(if is_filled { Value::Filled } else { Value::Unknown });
                word.text.push_str(&raw[at..].replace('"', ""));
                return Some(word);
            }
            word.text.push(c);
        }
        if word.value == Value::Known {
            word.certain = word.text.len();
        }
        quote.is_none().then_some(word)
    }

    fn doubt(&mut self, value: Value) {
        if self.value == Value::Known {
            self.certain = self.text.len();
        }
        self.value = self.value.max(value);
    }

    pub fn is_known(&self) -> bool {
        self.value == Value::Known
    }

    /// Whether it stands for the words that `xargs` adds.
    pub fn is_fed(&self) -> bool {
        self.raw.is_empty()
    }

    pub fn is_flag(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('-')
    }

    /// Whether it is a group of short flags with one of `letters` in it.
    pub fn has_short(&self, letters: &str) -> bool {
        self.is_flag()
            && !self.text.starts_with("--")
            && self.text.contains(|c| letters.contains(c))
    }

    /// Whether it is the long flag `name`, or a start of it, which many programs accept.
    pub fn is_long(&self, name: &str) -> bool {
        let flag = self.text.split('=').next().unwrap_or_default();
        flag.len() > 2 && name.starts_with(flag)
    }

    /// The variable that it sets, if it has the form of an assignment.
    pub fn assigns(&self) -> Option<&str> {
        let (name, _) = self.text.split_once('=')?;
        name.chars().all(|c| c.is_ascii_alphanumeric() || "_+[]".contains(c)).then_some(name)
    }

    /// The program that it names, wherever that lies and in whatever letter case.
    pub fn program(&self) -> String {
        self.text.rsplit('/').next().unwrap_or_default().to_lowercase()
    }
}

/// The words as they are written, with one space between them.
pub(super) fn written(words: &[Word]) -> String {
    words.iter().map(|word| &*word.raw).filter(|raw| !raw.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether `name` is in a list with spaces between its items.
pub(super) fn among(list: &str, name: &str) -> bool {
    list.split(' ').any(|item| item == name)
}
