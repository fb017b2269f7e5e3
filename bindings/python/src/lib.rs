//! `ctxfold._native`, on which the package's Python modules are built.

mod writer;

use std::ffi::OsString;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ctxfold_shared::{self as shared, Failure, Host, list_key};
use pyo3::prelude::*;
use pyo3::types::PyString;

use writer::Writer;

/// Counting a shorter text takes less time than getting the GIL back may.
const SHORT_TEXT: usize = 16 << 10;

fn raise(failure: Failure) -> PyErr {
    Python::attach(|py| {
        let errors = py.import("ctxfold._errors");
        let made = errors.and_then(|errors| errors.call_method1("from_native", (failure.json(),)));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn host(function: Option<Py<PyAny>>) -> Option<Host> {
    let function = function?;
    Some(Host::new(move |arguments, reply| {
        // A function that raises has dropped its reply, which the core hears as a failure.
        Python::attach(|py| _ = function.call1(py, (arguments, Reply(Mutex::new(Some(reply))))));
    }))
}

/// `value` as JSON. A `str` is JSON already.
fn json(value: &Bound<'_, PyAny>) -> PyResult<String> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(text.to_string_lossy().into());
    }
    let mut writer = Writer::default();
    writer.write(value)?;
    Ok(writer.json().into())
}

#[pyclass(frozen, module = "ctxfold._native")]
struct Reply(Mutex<Option<shared::Reply>>);

#[pymethods]
impl Reply {
    fn send(&self, answer: &Bound<'_, PyAny>) -> PyResult<()> {
        let answer = json(answer)?;
        if let Some(reply) = lock(&self.0).take() {
            reply.send(Ok(answer));
        }
        Ok(())
    }

    fn fail(&self, why: &Bound<'_, PyString>) {
        if let Some(reply) = lock(&self.0).take() {
            reply.send(Err(why.to_string_lossy().into()));
        }
    }

    fn abandon(&self) {
        lock(&self.0).take().into_iter().for_each(shared::Reply::abandon);
    }
}

#[pyclass(frozen, module = "ctxfold._native")]
struct Engine {
    engine: shared::Engine,
    /// The last request. A fit takes it out, so that fits on other threads never wait for it.
    last: Mutex<Writer>,
}

impl Engine {
    fn with_json<T: Send>(
        &self,
        request: &Bound<'_, PyAny>,
        then: impl FnOnce(&Writer) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        let mut writer = std::mem::take(&mut *lock(&self.last));
        writer.write(request)?;
        let result = request.py().detach(|| then(&writer));
        // Dropping Python objects can run any code, so it must not happen under the lock.
        std::mem::swap(&mut writer, &mut lock(&self.last));
        result.map_err(raise)
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(options: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, options) = (options.py(), json(options)?);
        let engine = py.detach(|| shared::Engine::new(&options)).map_err(raise)?;
        Ok(Self { engine, last: Mutex::default() })
    }

    /// Returns the new body for JSON text, a patch for objects, and `None` if nothing changed.
    fn fit(
        &self,
        request: &Bound<'_, PyAny>,
        summarizer: Option<Py<PyAny>>,
    ) -> PyResult<(Outcome, Option<String>)> {
        let Ok(text) = request.cast::<PyString>() else {
            return self.with_json(request, |writer| {
                let outcome = self.engine.fit(writer.json(), host(summarizer))?;
                let patch = outcome.patch(writer.json(), |it| writer.elements(list_key(it)));
                Ok((Outcome(outcome), patch))
            });
        };
        let text = text.to_string_lossy();
        let outcome = request.py().detach(|| self.engine.fit(&text, host(summarizer)));
        let outcome = outcome.map_err(raise)?;
        let body = (outcome.body() != text).then(|| outcome.body().into());
        Ok((Outcome(outcome), body))
    }

    fn fit_bridged(
        &self,
        request: &Bound<'_, PyAny>,
        summarizer: Option<Py<PyAny>>,
    ) -> PyResult<(Outcome, String)> {
        self.with_json(request, |writer| {
            let (outcome, edits) = self.engine.fit_bridged(writer.json(), host(summarizer))?;
            Ok((Outcome(outcome), edits))
        })
    }

    fn call(
        &self,
        call: &Bound<'_, PyAny>,
        texts: Vec<Bound<'_, PyAny>>,
        function: Option<Py<PyAny>>,
    ) -> PyResult<String> {
        let (py, call) = (call.py(), json(call)?);
        let texts: Vec<_> = texts.iter().map(json).collect::<PyResult<_>>()?;
        py.detach(|| self.engine.call(&call, &texts, host(function))).map_err(raise)
    }
}

#[pyclass(frozen, module = "ctxfold._native")]
struct Outcome(shared::Outcome);

#[pymethods]
impl Outcome {
    fn summary(&self) -> String {
        self.0.summary()
    }

    fn ledger(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.ledger())
    }

    fn observe(&self, reply: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (py, reply) = (reply.py(), json(reply)?);
        py.detach(|| self.0.observe(&reply)).map_err(raise)
    }

    fn observe_error(&self, error: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (py, error) = (error.py(), json(error)?);
        py.detach(|| self.0.observe_error(&error)).map_err(raise)
    }
}

#[pyclass(frozen, module = "ctxfold._native")]
struct Tools(shared::Tools);

#[pymethods]
impl Tools {
    #[new]
    fn new(tools: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, tools) = (tools.py(), json(tools)?);
        py.detach(|| shared::Tools::new(&tools)).map(Self).map_err(raise)
    }

    fn search(&self, query: &Bound<'_, PyString>, limit: usize) -> Vec<String> {
        let (py, query) = (query.py(), query.to_string_lossy());
        py.detach(|| self.0.search(&query, limit))
    }
}

/// The tokens of `text`, by `tokenizer` (a name or the path of a tokenizer.json), or else by the
/// tokenizer of `model`, or else by o200k_base.
#[pyfunction]
#[pyo3(signature = (text, *, model=None, tokenizer=None))]
fn count(
    text: &Bound<'_, PyString>,
    model: Option<&str>,
    tokenizer: Option<&Bound<'_, PyAny>>,
) -> PyResult<usize> {
    let tokenizer = tokenizer.map(|name| name.str()).transpose()?;
    let tokenizer = tokenizer.as_ref().map(|name| name.to_str()).transpose()?;
    let (py, text) = (text.py(), text.to_string_lossy());
    let count = || shared::counter(model, tokenizer).map(|counter| counter.count(&text));
    if text.len() < SHORT_TEXT { count() } else { py.detach(count) }.map_err(raise)
}

#[pyfunction]
fn run(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ctxfold::cli::run(arguments))
}

#[pyfunction]
fn close_archives(py: Python<'_>) {
    py.detach(shared::close_archives);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Engine, Outcome, Reply, Tools, close_archives, count, run};
}
