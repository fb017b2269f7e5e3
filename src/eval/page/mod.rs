//! Reports as one self-contained HTML page.

mod axis;
mod heat;
mod scatter;
mod stack;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Deserialize;
use serde_json::Value;

use super::Timeline;

/// Why a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PageError {
    /// The text is not the JSON of an evaluation.
    #[error("not the JSON report of an evaluation: {0}")]
    Report(#[from] serde_json::Error),
    /// No report has both retention and cost.
    #[error("the picture needs a later-use report that measured cost")]
    NoPoints,
    /// A report holds a value that cannot be shown.
    #[error("a report cannot be shown: {0}")]
    Render(String),
}

#[derive(Deserialize)]
#[serde(tag = "evaluation", rename_all = "kebab-case")]
enum Report {
    Needles { budget: usize, results: Vec<Value>, rows: Vec<heat::Row> },
    LaterUse { results: Vec<Value> },
    Cost { results: Vec<Value> },
}

/// A page that needs no script and loads nothing. All names in it are escaped.
#[derive(Default)]
pub struct Page {
    needles: Vec<Value>,
    later_use: Vec<Value>,
    points: Vec<scatter::Point>,
    costs: Vec<Value>,
    timelines: Vec<Value>,
}

impl Page {
    /// Adds any evaluation's report, given as JSON, so that runs made apart can share a page.
    pub fn add_report(&mut self, json: &str) -> Result<(), PageError> {
        match serde_json::from_str(json.trim_start_matches('\u{feff}'))? {
            Report::Needles { budget, results, rows } => {
                let maps = heat::maps(&rows);
                self.needles.push(
                    serde_json::json!({ "budget": budget, "results": results, "maps": maps }),
                );
            }
            Report::LaterUse { results } => {
                let points: Result<Vec<_>, _> =
                    results.iter().map(scatter::Point::deserialize).collect();
                self.points.extend(points?);
                self.later_use.extend(results);
            }
            Report::Cost { results } => self.costs.extend(results),
        }
        Ok(())
    }

    /// Adds a session's context over time.
    pub fn add_timeline(&mut self, timeline: &Timeline) {
        self.timelines.push(stack::chart(timeline));
    }

    /// The page.
    pub fn html(&self) -> Result<String, PageError> {
        self.render("page.html")
    }

    /// The picture of retention against cost, alone.
    pub fn svg(&self) -> Result<String, PageError> {
        scatter::chart(&self.points)
            .ok_or(PageError::NoPoints)
            .and_then(|_| self.render("scatter.html"))
    }

    fn render(&self, name: &str) -> Result<String, PageError> {
        let render = || {
            // The names end in .html, which turns escaping on.
            let mut templates = Environment::new();
            templates.add_template("page.html", include_str!("page.html"))?;
            templates.add_template("scatter.html", include_str!("scatter.svg"))?;
            templates.add_template("stack.html", include_str!("stack.svg"))?;
            templates.add_filter("fixed", |value: f64, places: usize| format!("{value:.places$}"));
            templates.add_filter("short", axis::short);
            templates.get_template(name)?.render(context! {
                needles => Serde(&self.needles),
                later_use => Serde(&self.later_use),
                scatter => Serde(scatter::chart(&self.points)),
                costs => Serde(&self.costs),
                timelines => Serde(&self.timelines),
            })
        };
        render().map(|page| page + "\n").map_err(|error| PageError::Render(error.to_string()))
    }
}
