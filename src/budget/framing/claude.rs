//! Claude reads definitions as JSON, and calls as one tagged element for each argument.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::schema::{as_json, parsed, spaced};
use super::{Cost, Framing, Meter, Model};
use crate::conversation::{
    Call, Content, Conversation, Lineage, Message, Part, Thinking, Tool, ToolChoice, ToolResult,
};
use crate::json::Value;

/// The instructions for citing. They come once in a request, but a message must carry its own cost.
const CITING: usize = 535;
/// The tags around each sentence that can be cited.
const CITABLE_SENTENCE: usize = 20;
/// Room for the tags around a search result, which no recording shows.
const SEARCH_RESULT: usize = 60;

pub(super) struct Claude {
    lineage: Lineage,
    /// From 4.7, with the tokenizer that splits text more finely.
    fine: bool,
    /// The instructions for tools where the model may answer in words, and where it must call one.
    preamble: (usize, usize),
}

impl Claude {
    pub fn new(model: &Model) -> Self {
        let lineage = model.lineage();
        let is = |size: &str| Lineage::id(model.name()).contains(size);
        // Anthropic's price list gives these.
        let preamble = match () {
            () if lineage.before(3, 5) && is("opus") => (530, 281),
            () if lineage.before(4, 0) && is("haiku") => (264, 355),
            () if lineage.before(4, 5) => (313, 315),
            () if lineage.before(4, 7) => (496, 588),
            () if lineage.before(4, 8) => (675, 804),
            () if lineage.before(5, 5) && is("sonnet") => (354, 474),
            () => (286, 406),
        };
        Self { lineage, fine: !lineage.before(4, 7), preamble }
    }
}

impl Framing for Claude {
    fn message(&self) -> usize {
        if self.fine { 2 } else { 3 }
    }

    fn surcharge(&self, message: &Message<'_>, _: &Meter) -> Cost {
        static SOURCE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\"search_result\""));
        let parallel = if message.calls().count() > 1 { (27, 45) } else { (0, 0) };
        let cited = message.leaves().filter(
            |part| matches!(&part.content, Content::Media(media) if media.detail == "citations"),
        );
        let sources =
            message.parts.iter().map(|part| SOURCE.find_iter(part.raw.as_bytes()).count());
        let searched = match sources.sum::<usize>() {
            0 => 0,
            sources => CITING + sources * SEARCH_RESULT,
        };
        Cost::between(parallel.0, parallel.1 + searched)
            + Cost::with_margin(cited.count() * CITING, 0.1)
    }

    fn wrapping(&self, text: &Part<'_>) -> Cost {
        let has = |word: &str| text.beside_slot().iter().any(|side| side.contains(word));
        if !has("\"document\"") {
            return Cost::default();
        }
        let sentences =
            || text.as_text().unwrap_or_default().matches(['.', '?', '!', '。']).count();
        let cited = has("\"enabled\"") && has("true");
        Cost::with_margin(43 + if cited { CITING + CITABLE_SENTENCE * sentences() } else { 0 }, 0.3)
    }

    fn call(&self, call: &Call<'_>, meter: &Meter) -> Cost {
        let (tags, argument_tags) = match self.fine {
            false => (25, 13),
            true if self.lineage.before(4, 8) => (30, 20),
            true => (22, 19),
        };
        let count = |text: &str| meter.counter.count(text);
        let argument = |value: Value<'_, '_>| match value.str() {
            Some(text) => count(&text),
            None => count(&spaced(&value.compact())),
        };
        let arguments = parsed(&call.arguments, |input| {
            let each =
                input.fields().map(|(key, value)| argument_tags + count(&key) + argument(value));
            input.is_object().then(|| each.sum())
        });
        let arguments =
            arguments.flatten().unwrap_or_else(|| argument_tags + count(&call.arguments));
        meter.counted(tags + count(&call.name) + arguments)
    }

    fn result(&self, _: &ToolResult<'_>, meter: &Meter) -> Cost {
        meter.counted(18)
    }

    fn tool(&self, tool: &Tool<'_>, meter: &Meter) -> Cost {
        meter.counted(6 + meter.counter.count(&as_json(tool)))
    }

    fn own_tool(&self, tool: &Tool<'_>) -> Cost {
        match tool.kind.split('_').next() {
            Some("bash") => Cost::between(245, 330),
            Some("text") => Cost::between(700, 1000),
            Some("tool") => Cost::between(200, 500),
            _ => Cost::between(1500, 4500),
        }
    }

    fn opaque(&self, length: usize) -> Cost {
        // A signature is the reasoning, encrypted, after a header.
        let per_character = if self.fine { 0.29 } else { 0.205 };
        Cost::with_margin((length.saturating_sub(230) as f64 * per_character) as usize, 0.12)
    }

    fn thinking(&self) -> usize {
        20
    }

    fn envelope(&self, conversation: &Conversation<'_>, meter: &Meter) -> Cost {
        let options = &conversation.options;
        let thinking = if options.thinking == Thinking::Required { 29 } else { 0 };
        let schema = options.output_schema.as_deref().map_or(0, |schema| {
            102 + (1.42 * meter.counter.count(&spaced(schema)) as f64) as usize
        });
        let own = if self.fine { 5 } else { 4 } + thinking;
        // Settings such as a task budget add a sentence to the prompt.
        Cost::between(own, own + 60) + Cost::with_margin(schema, 0.15)
    }

    fn tool_preamble(&self, conversation: &Conversation<'_>, _: &Meter) -> Cost {
        let (free, forced) = self.preamble;
        let choice = match conversation.options.tool_choice {
            ToolChoice::Auto | ToolChoice::None => free,
            ToolChoice::Any => forced + 6,
            ToolChoice::Named(_) if self.lineage.before(4, 5) => forced - 25,
            ToolChoice::Named(_) => forced + 18,
        };
        let defers = self.fine && conversation.tools.iter().any(|tool| tool.deferred);
        let tokens = choice + if defers { 97 } else { 0 };
        // Turning parallel calls off, for one, changes the wording.
        Cost::between(tokens, tokens + 120)
    }
}
