//! OpenAI's models read definitions as TypeScript types, and a call as a message to a function.

use super::schema::{Walk, branches, parsed};
use super::{Cost, Framing, Meter, Model};
use crate::conversation::{
    Call, Content, Conversation, Message, Role, Tool, ToolChoice, ToolResult,
};
use crate::json::{Object, Value, array};
use crate::wire::Format;

const MESSAGE: usize = 4;

pub(super) struct OpenAi {
    /// The o-series, and GPT-5 on: their messages have channels.
    reasons: bool,
    /// Chat Completions, which words its prompt a little differently from Responses.
    chat: bool,
}

impl OpenAi {
    pub fn new(model: &Model, format: Format) -> Self {
        Self { reasons: !model.lineage().before(4, 9), chat: format != Format::OpenAiResponses }
    }

    /// What it costs to open a system message for the provider's own additions.
    fn own_section(&self, conversation: &Conversation<'_>) -> usize {
        let shared = conversation.messages.first().is_some_and(|first| first.role == Role::System);
        match (self.chat, self.reasons, shared) {
            (false, ..) | (true, true, true) => 0,
            (true, true, false) => 1,
            (true, false, true) => 2,
            (true, false, false) => 2 + MESSAGE,
        }
    }
}

impl Framing for OpenAi {
    fn message(&self) -> usize {
        MESSAGE
    }

    fn surcharge(&self, message: &Message<'_>, meter: &Meter) -> Cost {
        let calls = message.calls().count();
        let speaks = message.role == Role::Assistant
            && message.has(|content| matches!(content, Content::Text(text) if !text.is_empty()));
        let channel = if speaks && self.reasons && !self.chat { 2 } else { 0 };
        // Words and calls are separate messages in the prompt.
        let second = if speaks && calls > 0 { MESSAGE } else { 0 };
        // Parallel calls become the arguments of one call, and their results lose their names.
        let wrapped = message.calls().filter(|_| calls > 1);
        let parallel: usize =
            wrapped.map(|call| 10usize.saturating_sub(meter.counter.count(&call.name))).sum();
        let tools = message.parts.iter().find_map(|part| match &part.content {
            // A fold may have to put a note between two changes of settings.
            Content::Tools(tools) if tools.is_empty() => Some(Cost::between(0, 30)),
            Content::Tools(_) => Some(Cost::with_margin(85, 0.3)),
            _ => None,
        });
        meter.counted(channel + second)
            + Cost::with_margin(parallel, 0.3)
            + tools.unwrap_or_default()
    }

    /// The name counts twice because the result, which does not give it, is sent under it.
    fn call(&self, call: &Call<'_>, meter: &Meter) -> Cost {
        let (address, doubt) = match (self.reasons, self.chat) {
            (false, true) => (5, 0),
            (true, true) => (11, 0),
            // An item does not show whether it was one of several parallel calls.
            (false, false) => (3, 3),
            (true, false) => (12, 5),
        };
        meter.counted(
            address + 2 * meter.counter.count(&call.name) + meter.counter.count(&call.arguments),
        ) + Cost::between(0, doubt)
    }

    fn result(&self, _: &ToolResult<'_>, _: &Meter) -> Cost {
        Cost::default()
    }

    fn tool(&self, tool: &Tool<'_>, meter: &Meter) -> Cost {
        let mut text = match &*tool.description {
            "" => String::new(),
            words if self.reasons => words.lines().map(|line| format!("// {line}\n")).collect(),
            words => format!("// {words}\n"),
        };
        text.extend(["type ", &tool.name, " = ("]);
        parsed(tool.schema.as_deref().unwrap_or_default(), |root| {
            if root.get("properties").fields().next().is_some() || branches(root).next().is_some() {
                text.push_str("_: ");
                comment(root.get("description"), &mut text);
                write_type(&mut Walk::new(root), root, &mut text);
            }
        });
        text.push_str(") => any;\n\n");
        let merged = 1 + usize::from(!self.reasons && !tool.description.is_empty());
        let tokens = meter.counter.count(&text).saturating_sub(merged);
        Cost::with_margin(tokens, meter.margin + 0.05)
    }

    fn own_tool(&self, _: &Tool<'_>) -> Cost {
        if self.reasons { Cost::between(1000, 4500) } else { Cost::between(300, 1000) }
    }

    fn opaque(&self, length: usize) -> Cost {
        if length == 0 {
            return Cost::default();
        }
        // About a thousand characters of the ciphertext are not reasoning.
        let tokens = (length.saturating_sub(1000) as f64 * 0.161) as usize;
        Cost::with_margin(tokens, 0.3) + Cost::between(0, 30)
    }

    fn envelope(&self, conversation: &Conversation<'_>, meter: &Meter) -> Cost {
        let options = &conversation.options;
        let reply = if self.reasons { 2 } else { 3 };
        let instructed = conversation.system.iter().any(|part| part.as_text() != Some(""));
        let own = reply + if instructed { MESSAGE } else { 0 };
        let schema = options.output_schema.as_deref().map_or(0, |schema| {
            let shown = parsed(schema, without_constraints).unwrap_or_default();
            let section =
                if conversation.tools.is_empty() { self.own_section(conversation) } else { 0 };
            let heading = if self.reasons { 6 } else { 7 };
            section
                + heading
                + meter.counter.count(&options.output_label)
                + meter.counter.count(&shown)
        });
        Cost::between(own, own + 8) + Cost::with_margin(schema, meter.margin + 0.15)
    }

    fn tool_preamble(&self, conversation: &Conversation<'_>, meter: &Meter) -> Cost {
        let (namespace, doubt) = match (self.reasons, self.chat) {
            (false, true) => (11, 10),
            (true, true) => (97, 10),
            (true, false) => (16, 90),
            // Responses has at times billed the definition of its tool for parallel calls.
            (false, false) => (11, 240),
        };
        let forced = match &conversation.options.tool_choice {
            ToolChoice::Named(name) if !self.reasons => 7 + meter.counter.count(name),
            _ => 0,
        };
        let tokens = namespace + forced + self.own_section(conversation);
        Cost::between(tokens, tokens + doubt)
    }
}

fn comment(text: Value<'_, '_>, out: &mut String) {
    if let Some(text) = text.str().filter(|text| !text.is_empty()) {
        out.extend(["// ", &text, "\n"]);
    }
}

fn write_type<'d, 'a>(walk: &mut Walk<'d, 'a>, node: Value<'d, 'a>, out: &mut String) {
    let written = walk.enter(node, |walk, node| {
        let (kind, start) = (node.get("type"), out.len());
        let separate = |out: &mut String| out.push_str(if out.len() > start { " | " } else { "" });
        for value in
            node.get("enum").items().chain(Some(node.get("const")).filter(|one| one.exists()))
        {
            separate(out);
            out.push_str(value.raw());
        }
        for branch in branches(node) {
            separate(out);
            write_type(walk, branch, out);
        }
        if out.len() > start {
            return;
        }
        let (mut has_object, mut has_array) = (false, false);
        for name in kind.items().chain((!kind.is_array()).then_some(kind)) {
            separate(out);
            match &*name.text() {
                "object" | "" if node.get("properties").exists() && !has_object => {
                    has_object = true;
                    write_object(walk, node, out);
                }
                "array" if !has_array => {
                    has_array = true;
                    write_type(walk, node.get("items"), out);
                    out.push_str("[]");
                }
                "integer" => out.push_str("number"),
                "" => out.push_str("any"),
                name => out.push_str(name),
            }
        }
    });
    if written.is_none() {
        out.push_str(node.raw());
    }
}

/// An object takes one line unless its properties have comments.
fn write_object<'d, 'a>(walk: &mut Walk<'d, 'a>, node: Value<'d, 'a>, out: &mut String) {
    let properties = node.get("properties");
    let required: foldhash::HashSet<_> = node.get("required").items().map(Value::text).collect();
    let remarks = ["title", "description", "default"];
    let tall = properties.fields().any(|(_, property)| property.any(&remarks).exists());
    out.push_str(if tall { "{\n" } else { "{" });
    for (index, (name, property)) in properties.fields().enumerate() {
        if !tall {
            out.push_str(if index == 0 { " " } else { ", " });
        }
        comment(property.get("title"), out);
        comment(property.get("description"), out);
        out.extend([&*name, if required.contains(&name) { ": " } else { "?: " }]);
        write_type(walk, property, out);
        match property.get("default") {
            value if value.exists() => {
                out.extend([", // default: ", &value.str().unwrap_or(value.raw().into()), "\n"])
            }
            _ if tall => out.push_str(",\n"),
            _ => {}
        }
    }
    out.push_str(if tall { "}" } else { " }" });
}

/// A reply's schema as the model sees it. What is left out is enforced in decoding.
fn without_constraints(node: Value<'_, '_>) -> String {
    if node.is_array() {
        return array(node.items().map(without_constraints));
    }
    if !node.is_object() {
        return node.raw().into();
    }
    let shown = node.fields().filter(|(key, value)| {
        value.is_object() || !matches!(&**key, "required" | "additionalProperties")
    });
    shown.fold(Object::new(), |all, (key, value)| all.raw(&key, without_constraints(value))).end()
}
