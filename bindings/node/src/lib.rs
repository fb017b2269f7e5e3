//! The addon on which the package's TypeScript modules are built.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ctxfold_shared::{self as shared, Failure, Host};
use napi::bindgen_prelude::*;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;

type Arguments = FnArgs<(String, Reply)>;
type Callback = ThreadsafeFunction<Arguments, (), Arguments, Status, false>;
type Attempt<T> = std::result::Result<T, Failure>;

/// An error whose message is the failure's JSON, from which TypeScript makes a typed one.
fn throw(failure: Failure) -> Error {
    Error::from_reason(failure.json())
}

fn host(callback: Option<Callback>) -> Option<Host> {
    let callback = callback?;
    Some(Host::new(move |arguments, reply| {
        let arguments = (arguments, Reply(Some(reply))).into();
        callback.call(arguments, ThreadsafeFunctionCallMode::NonBlocking);
    }))
}

/// A promise of `work`, done on a thread of its own. It may wait for a summary, which in libuv's
/// small pool could starve the very look-up of the model's address.
fn promise<T: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl FnOnce() -> Attempt<T> + Send + 'static,
) -> Result<Object<'_>> {
    let (deferred, promise) = env.create_deferred()?;
    std::thread::Builder::new().spawn(move || match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => deferred.resolve(move |_| result.map_err(throw)),
        Err(_) => deferred.reject(Error::from_reason("ctxfold panicked")),
    })?;
    Ok(promise)
}

#[napi]
pub struct Reply(Option<shared::Reply>);

#[napi]
impl Reply {
    #[napi]
    pub fn send(&mut self, text: String, failed: bool) {
        if let Some(reply) = self.0.take() {
            reply.send(if failed { Err(text) } else { Ok(text) });
        }
    }
}

#[napi]
pub struct Engine(Arc<shared::Engine>);

/// `form` is `text`, `objects` or `bridged`, and decides what the outcome's `change` holds.
fn fit(engine: &shared::Engine, request: &str, form: &str, host: Option<Host>) -> Attempt<Outcome> {
    if form == "bridged" {
        let (outcome, edits) = engine.fit_bridged(request, host)?;
        return Ok(Outcome { outcome, change: Some(edits) });
    }
    let outcome = engine.fit(request, host)?;
    let change = match form {
        "text" => (outcome.body() != request).then(|| outcome.body().into()),
        _ => outcome.patch(request, |_| shared::messages(request)),
    };
    Ok(Outcome { outcome, change })
}

#[napi]
impl Engine {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: String) -> Result<Self> {
        Ok(Self(Arc::new(shared::Engine::new(&options).map_err(throw)?)))
    }

    #[napi(catch_unwind)]
    pub fn fit_sync(&self, request: String, form: String) -> Result<Outcome> {
        fit(&self.0, &request, &form, None).map_err(throw)
    }

    #[napi]
    pub fn fit<'e>(
        &self,
        env: &'e Env,
        request: String,
        form: String,
        summarizer: Option<Callback>,
    ) -> Result<Object<'e>> {
        let engine = self.0.clone();
        promise(env, move || fit(&engine, &request, &form, host(summarizer)))
    }

    #[napi(catch_unwind)]
    pub fn call_sync(&self, call: String, texts: Vec<String>) -> Result<String> {
        self.0.call(&call, &texts, None).map_err(throw)
    }

    #[napi]
    pub fn call<'e>(
        &self,
        env: &'e Env,
        call: String,
        texts: Vec<String>,
        function: Option<Callback>,
    ) -> Result<Object<'e>> {
        let engine = self.0.clone();
        promise(env, move || engine.call(&call, &texts, host(function)))
    }
}

#[napi(custom_finalize)]
pub struct Outcome {
    outcome: shared::Outcome,
    change: Option<String>,
}

#[napi]
impl Outcome {
    #[napi]
    pub fn take_change(&mut self) -> Option<String> {
        self.change.take()
    }

    /// Tells the garbage collector about the body, which it cannot see.
    #[napi]
    pub fn summary(&self, env: &Env) -> Result<String> {
        env.adjust_external_memory(self.outcome.body().len() as i64)?;
        Ok(self.outcome.summary())
    }

    #[napi(catch_unwind)]
    pub fn ledger(&self) -> String {
        self.outcome.ledger()
    }

    #[napi(catch_unwind)]
    pub fn observe(&self, reply: String) -> Result<bool> {
        self.outcome.observe(&reply).map_err(throw)
    }

    #[napi(catch_unwind)]
    pub fn observe_error(&self, error: String) -> Result<bool> {
        self.outcome.observe_error(&error).map_err(throw)
    }
}

impl ObjectFinalize for Outcome {
    fn finalize(self, env: Env) -> Result<()> {
        env.adjust_external_memory(-(self.outcome.body().len() as i64)).map(drop)
    }
}

#[napi]
pub struct Tools(shared::Tools);

#[napi]
impl Tools {
    #[napi(constructor, catch_unwind)]
    pub fn new(tools: String) -> Result<Self> {
        shared::Tools::new(&tools).map(Self).map_err(throw)
    }

    #[napi(catch_unwind)]
    pub fn search(&self, query: String, limit: u32) -> Vec<String> {
        self.0.search(&query, limit as usize)
    }
}

fn tokens(text: &str, model: Option<String>, tokenizer: Option<String>) -> Attempt<u32> {
    Ok(shared::counter(model.as_deref(), tokenizer.as_deref())?.count(text) as u32)
}

#[napi(catch_unwind)]
pub fn count(text: String, model: Option<String>, tokenizer: Option<String>) -> Result<u32> {
    tokens(&text, model, tokenizer).map_err(throw)
}

#[napi]
pub fn count_async(
    env: &Env,
    text: String,
    model: Option<String>,
    tokenizer: Option<String>,
) -> Result<Object<'_>> {
    promise(env, move || tokens(&text, model, tokenizer))
}

#[napi(catch_unwind)]
pub fn run(arguments: Vec<String>) -> u8 {
    ctxfold::cli::run(arguments.into_iter().map(Into::into))
}
