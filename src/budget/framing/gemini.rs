//! Gemini reads a schema's names, types and descriptions, with little punctuation between them.

use super::schema::{Walk, branches, parsed};
use super::{Cost, Framing, Meter, Model};
use crate::conversation::{Call, Conversation, Lineage, Part, Tool, ToolResult};
use crate::json::Value;

/// The tokens around each thing, apart from its own text.
struct Punctuation {
    message: usize,
    call: usize,
    tool: usize,
    /// A tool's description.
    summary: usize,
    /// A schema inside another, with its type.
    node: usize,
    description: usize,
    /// A list of properties, of required ones or of values.
    list: usize,
    /// One required name or allowed value.
    entry: usize,
}

#[rustfmt::skip]
const BY_GENERATION: [Punctuation; 3] = [
    Punctuation { message: 0, call: 0, tool: 1, summary: 0, node: 1, description: 0, list: 0, entry: 0 },
    Punctuation { message: 1, call: 16, tool: 18, summary: 1, node: 5, description: 4, list: 1, entry: 2 },
    Punctuation { message: 1, call: 18, tool: 13, summary: 5, node: 7, description: 5, list: 2, entry: 3 },
];

pub(super) struct Gemini {
    lineage: Lineage,
    around: &'static Punctuation,
}

impl Gemini {
    pub fn new(model: &Model) -> Self {
        let lineage = model.lineage();
        let generation = usize::from(!lineage.before(2, 5)) + usize::from(!lineage.before(3, 0));
        Self { lineage, around: &BY_GENERATION[generation] }
    }

    fn schema<'d, 'a>(&self, walk: &mut Walk<'d, 'a>, node: Value<'d, 'a>, meter: &Meter) -> usize {
        let (around, count) = (self.around, |text: &str| meter.counter.count(text));
        let described = node.get("description").str();
        let inside = walk.enter(node, |walk, node| {
            let description = described.or(node.get("description").str());
            let mut tokens = description.map_or(0, |text| around.description + count(&text));
            for list in ["properties", "required", "enum"].map(|key| node.get(key)) {
                let filled = list.fields().next().is_some() || list.items().next().is_some();
                tokens += if filled { around.list } else { 0 };
                tokens += list
                    .items()
                    .map(|entry| around.entry + count(&entry.text()).max(1))
                    .sum::<usize>();
            }
            let unnamed = branches(node).chain(Some(node.get("items")).filter(|one| one.exists()));
            let children =
                node.get("properties").fields().map(|(name, child)| (count(&name), child));
            for (name, child) in children.chain(unnamed.map(|child| (1, child))) {
                tokens += name + around.node + self.schema(walk, child, meter);
            }
            tokens
        });
        inside.unwrap_or_else(|| count(node.raw()))
    }
}

impl Framing for Gemini {
    fn message(&self) -> usize {
        self.around.message
    }

    /// A text can carry the signature of the reasoning that led to it.
    fn wrapping(&self, text: &Part<'_>) -> Cost {
        let signed = text.beside_slot().into_iter().find(|side| side.contains("ignature\""));
        let longest = signed.and_then(|side| side.split('"').map(str::len).max());
        self.opaque(longest.unwrap_or(0))
    }

    fn call(&self, call: &Call<'_>, meter: &Meter) -> Cost {
        meter.counted(
            self.around.call / 2
                + meter.counter.count(&call.name)
                + meter.counter.count(&call.arguments),
        )
    }

    fn result(&self, result: &ToolResult<'_>, meter: &Meter) -> Cost {
        let tokens = self.around.call / 2 + meter.counter.count(&result.name);
        Cost::between(tokens, tokens + 6)
    }

    fn tool(&self, tool: &Tool<'_>, meter: &Meter) -> Cost {
        let json = tool.schema.as_deref().unwrap_or_default();
        let schema = parsed(json, |root| self.schema(&mut Walk::new(root), root, meter));
        let summary = if tool.description.is_empty() { 0 } else { self.around.summary };
        let words = meter.counter.count(&tool.name) + meter.counter.count(&tool.description);
        // Keywords that the walk passes over, such as bounds and defaults, may be shown too.
        meter.counted(words)
            + Cost::with_margin(self.around.tool + summary + schema.unwrap_or(0), 0.4)
    }

    /// Gemini bills what its own tools read apart from the prompt.
    fn own_tool(&self, _: &Tool<'_>) -> Cost {
        Cost::between(0, 200)
    }

    fn opaque(&self, length: usize) -> Cost {
        let cost = Cost::with_margin((length.saturating_sub(130) as f64 * 0.214) as usize, 0.12);
        // Before Gemini 3 the reasoning is seldom put back, and the request does not say when.
        if self.lineage.before(3, 0) { Cost::between(0, cost.bound) } else { cost }
    }

    fn envelope(&self, conversation: &Conversation<'_>, meter: &Meter) -> Cost {
        let system = if conversation.system.is_empty() { 0 } else { self.around.message };
        // The reply's schema mostly steers decoding without entering the prompt.
        let schema = meter.text(conversation.options.output_schema.as_deref().unwrap_or_default());
        Cost::between(system, system + 10 + schema.bound)
    }

    fn tool_preamble(&self, _: &Conversation<'_>, _: &Meter) -> Cost {
        Cost::between(0, 60)
    }
}
