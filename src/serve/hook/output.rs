//! Slices a tool's oversized output, in the tool's own shape.

use std::path::Path;

use serde_json::{Value, json};

use super::{HookError, RECALL_TOOL};
use crate::budget::{Claim, Limit, Model, allocate};
use crate::conversation::{Action, Call, Cut};
use crate::gate::read_up_to;
use crate::serve::Project;
use crate::slice::Slicer;
use crate::tokens::{Counter, Tokenizer};

/// Where Bash says that it has put an output which is too long to show.
const PERSISTED: [&str; 2] = ["persistedOutputPath", "persistedOutputSize"];
const LARGEST_PERSISTED: u64 = 64 << 20;
/// The arguments that say what a call was looking for.
const PURPOSE: [&str; 4] = ["description", "pattern", "prompt", "query"];
/// Enough tokens for a mark. A text that is no longer than two of them is not worth cutting.
const MARK: usize = 100;

/// An output that is over its budget.
pub(super) struct Oversized {
    counter: Tokenizer,
    budget: usize,
}

impl Oversized {
    pub fn find(event: &Value, budget: usize) -> Option<Self> {
        let (tool, output) = (event["tool_name"].as_str()?, &event["tool_response"]);
        let places = places(tool, output);
        let model = event["model"].as_str().and_then(Model::named);
        let counter = model.map_or(Tokenizer::Claude47, |model| model.tokenizer());
        let mut texts = places.iter().filter_map(|place| output.pointer(place)?.as_str());
        let left =
            texts.try_fold(budget, |left, text| Some(left - counter.count_up_to(text, left)?));
        (left.is_none() && !asks_for_lines(tool, &event["tool_input"]))
            .then_some(Self { counter, budget })
    }

    /// The output with each of its long texts archived and sliced.
    pub fn slice(
        &self,
        project: &Project,
        session: &str,
        event: &Value,
    ) -> Result<Value, HookError> {
        let (tool, input) = (event["tool_name"].as_str().unwrap_or_default(), &event["tool_input"]);
        let mut output = event["tool_response"].clone();
        if let Some(path) = output[PERSISTED[0]].as_str().filter(|_| tool == "Bash") {
            // With the path in it, Claude Code shows the start of the file and not our slice.
            let whole = read_up_to(Path::new(path), LARGEST_PERSISTED)?;
            output["stdout"] = whole.ok_or(HookError::Missing("persisted output"))?.into();
            output
                .as_object_mut()
                .into_iter()
                .for_each(|it| it.retain(|key, _| !PERSISTED.contains(&&**key)));
        }
        if let Value::Array(blocks) = &mut output
            && blocks.len() * 2 * MARK > self.budget
        {
            // So many blocks could not each have a mark, so their texts become one.
            let texts: Vec<_> = blocks.extract_if(.., |block| block["type"] == "text").collect();
            let texts: Vec<_> = texts.iter().filter_map(|block| block["text"].as_str()).collect();
            blocks.insert(0, json!({"type": "text", "text": texts.join("\n")}));
        }
        let places = places(tool, &output);
        let file = input["file_path"].as_str().unwrap_or_default();
        let purpose = PURPOSE.iter().filter_map(|&key| input[key].as_str());
        let slicer = purpose.fold(Slicer::new(&self.counter).name(file), Slicer::query);
        let about = ["command", "pattern", "url"].iter().find_map(|&key| input[key].as_str());
        let about = about.unwrap_or(file).lines().next().unwrap_or_default();
        let source = format!("{tool} {}", &about[..about.floor_char_boundary(120)]);

        let claim = |place: &String| {
            let text = output.pointer(place).and_then(Value::as_str).unwrap_or_default();
            let want = self.counter.count_up_to(text, self.budget).unwrap_or(self.budget + 1);
            Claim { want, limit: Limit::default() }
        };
        let claims: Vec<_> = places.iter().map(claim).collect();
        let shares = allocate(self.budget, &claims);
        for ((place, claim), share) in places.iter().zip(&claims).zip(shares) {
            let Some(Value::String(text)) = output.pointer_mut(place) else { continue };
            if claim.want <= share.max(2 * MARK) {
                continue;
            }
            let handle = project.window.archive_text(session, source.trim_end(), text)?;
            let mut what = format!("from {} lines, {} bytes", text.lines().count(), text.len());
            if tool == "Read" {
                what += "; the second number is the line in the file; read a range to see it whole";
            }
            let slice = slicer.slice(text, share.saturating_sub(MARK)).text;
            *text =
                format!("{}\n{}", Cut::mark(&what, handle, Some(RECALL_TOOL)), slice.trim_end());
        }
        if let Some(holder) = output.pointer_mut(if tool == "Read" { "/file" } else { "" })
            && let (Some(text), true) = (holder["content"].as_str(), holder["numLines"].is_number())
        {
            holder["numLines"] = text.lines().count().into();
        }
        Ok(output)
    }
}

/// The JSON pointer of each text, in the outputs whose shape is known.
fn places(tool: &str, output: &Value) -> Vec<String> {
    let known: &[&str] = match tool {
        "Bash" | "PowerShell" if output["isImage"] != true => &["/stdout", "/stderr"],
        "Read" if output["type"] == "text" => &["/file/content"],
        "Grep" => &["/content"],
        "WebFetch" => &["/result"],
        // What our own tools return is what was asked for, within a budget.
        _ if !tool.starts_with("mcp__") || tool.contains("ctxfold__") => &[],
        _ if output.is_string() => &[""],
        _ => {
            let blocks = output.as_array().into_iter().flatten().enumerate();
            let texts = blocks.filter(|(_, block)| block["type"] == "text");
            return texts.map(|(at, _)| format!("/{at}/text")).collect();
        }
    };
    known.iter().map(|&place| place.into()).collect()
}

fn asks_for_lines(tool: &str, input: &Value) -> bool {
    let call = Call { name: tool.into(), arguments: input.to_string().into(), ..Call::default() };
    matches!(Action::of(&call).shows(), Some((_, false)))
}
