//! Scores compactors, the host's own functions among them, and returns flat rows.

use std::num::NonZeroUsize;

use ctxfold::Format;
use ctxfold::eval::{
    Compactor, CompactorError, Contender, Cost, Footing, LaterUse, Needles, Session, Topic,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::input::Source;
use crate::{Engine, Failure, Host, list_key};

/// The largest budget for needles, whose haystacks are many budgets long.
const MOST_NEEDLE_BUDGET: usize = 1_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Evaluation {
    measure: Measure,
    sessions: Vec<Source>,
    compactors: Vec<Entrant>,
    budget: NonZeroUsize,
    footing: Option<Footing>,
    model: Option<String>,
    #[serde(default)]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Measure {
    LaterUse,
    Cost,
    Needles,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum BuiltIn {
    Ctxfold,
    None,
    Sliding,
    Clearing,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entrant {
    BuiltIn(BuiltIn),
    /// A window with these options, which name no archive.
    Window {
        name: String,
        options: Value,
    },
    /// The host's function of this name.
    Function(String),
}

struct Function {
    name: String,
    host: Option<Host>,
}

impl Compactor for Function {
    fn compact(
        &mut self,
        request: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError> {
        let host = self.host.as_ref().ok_or("there is no function to call")?;
        let list = list_key(format);
        let call = json!({"name": self.name, "request": request, "budget": budget, "list": list});
        futures_lite::future::block_on(host.ask(call))
    }
}

impl Entrant {
    fn contender(self, host: Option<Host>) -> Result<Contender, Failure> {
        Ok(match self {
            Self::BuiltIn(BuiltIn::Ctxfold) => Contender::ctxfold(Default::default())?,
            Self::BuiltIn(BuiltIn::None) => Contender::none(),
            Self::BuiltIn(BuiltIn::Sliding) => Contender::sliding(),
            Self::BuiltIn(BuiltIn::Clearing) => Contender::clearing(),
            Self::Window { name, mut options } => {
                // Each replay starts with an empty archive of its own.
                options["archive"] = Value::Null;
                let options = options.to_string();
                Engine::new(&options)?;
                let window = move || Engine::new(&options).map(|it| it.window).unwrap_or_default();
                Contender::new(&name, window)
            }
            Self::Function(name) => Contender::new(&name.clone(), move || Function {
                name: name.clone(),
                host: host.clone(),
            }),
        })
    }
}

impl Evaluation {
    pub fn run(self, texts: &[String], host: Option<Host>) -> Result<Value, Failure> {
        // The threads wait for the host's functions, which may need the usual pool themselves.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(Failure::settings)?;
        let mut report = pool.install(|| self.report(texts, host))?;
        for key in ["results", "rows"] {
            report[key].as_array_mut().into_iter().flatten().for_each(flatten);
        }
        Ok(report)
    }

    fn report(self, texts: &[String], host: Option<Host>) -> Result<Value, Failure> {
        let Self { measure, budget, seed, .. } = self;
        let (budget, mut sessions) = (budget.get(), self.sessions(texts)?);
        let contenders = self.compactors.into_iter().map(|it| it.contender(host.clone()));
        let contenders: Vec<_> = contenders.collect::<Result<_, _>>()?;
        let quiet = &|_, _| ();
        Ok(match measure {
            _ if contenders.is_empty() => return Err(Failure::settings("give a compactor")),
            Measure::Needles if budget > MOST_NEEDLE_BUDGET => {
                return Err(Failure::settings("the budget for needles may be a million at most"));
            }
            Measure::Needles => {
                let mut needles = Needles::new(budget);
                needles.seed = seed;
                if sessions.is_empty() {
                    let longest = needles.lengths.iter().copied().max().unwrap_or_default();
                    let topics = (0..4).zip([Topic::Code, Topic::Office].into_iter().cycle());
                    sessions.extend(topics.map(|(number, topic)| {
                        Session::generated(
                            topic,
                            longest,
                            seed.wrapping_mul(1000).wrapping_add(number),
                        )
                    }));
                }
                json!(needles.run(&sessions, &contenders, quiet))
            }
            _ if sessions.is_empty() => return Err(Failure::settings("give a session")),
            Measure::LaterUse => {
                let mut later = LaterUse::new(vec![budget]);
                later.seed = seed;
                json!(later.run(&sessions, &contenders, quiet))
            }
            Measure::Cost => {
                let mut cost = Cost::new(vec![budget]);
                cost.seed = seed;
                json!(cost.run(&sessions, &contenders, quiet))
            }
        })
    }

    fn sessions(&self, texts: &[String]) -> Result<Vec<Session>, Failure> {
        let usual = if self.measure == Measure::Cost { Footing::Native } else { Footing::Chat };
        let (footing, model) = (self.footing.unwrap_or(usual), self.model.as_deref());
        let read = |(at, source): (usize, &Source)| {
            let name = source.path.clone().unwrap_or_else(|| at.to_string());
            source.read(texts, |input| Ok(Session::new(&name, &input, footing, model)?))
        };
        self.sessions.iter().enumerate().map(read).collect()
    }
}

/// Gives each nested field a column of its own: `later_terms.kept` becomes `later_terms_kept`.
fn flatten(row: &mut Value) {
    fn add(columns: &mut Map<String, Value>, name: String, value: Value) {
        let Value::Object(fields) = value else { return drop(columns.insert(name, value)) };
        for (key, field) in fields {
            let is_top = name.is_empty() || name == "intervals";
            add(columns, if is_top { key } else { format!("{name}_{key}") }, field);
        }
    }
    let mut columns = Map::new();
    add(&mut columns, String::new(), row.take());
    *row = columns.into();
}
