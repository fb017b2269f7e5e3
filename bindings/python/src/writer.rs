//! Writes Python objects as JSON, and skips what the last request had too.
//!
//! An agent sends the same history again with a little more. The writer keeps its last text with
//! the tokens that made it, and walks every container anew. As long as it meets the same immutable
//! values in the same places, the text there is right already; from the first that differs it
//! writes. A message that was changed in place can therefore never be missed.

use std::io::Write;
use std::ops::Range;

use ctxfold_shared::Failure;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::raise;

/// The core reads nothing deeper.
const MAX_DEPTH: usize = 512;

struct Token {
    /// The separator before it and the bracket that it is, each 0 if there is none.
    marks: [u8; 2],
    /// Holding the value keeps its address from being used again.
    value: Option<Py<PyAny>>,
    /// Where its text ends.
    end: usize,
}

#[derive(Default)]
pub struct Writer {
    json: Vec<u8>,
    tokens: Vec<Token>,
    /// How many tokens belong to the value being written.
    done: usize,
    /// The top-level lists by their keys, with the place of each element. A bare list has no key.
    lists: Vec<(Option<String>, Vec<Range<usize>>)>,
}

/// An error, with the steps to its place from the inside out.
struct Fault(PyErr, Vec<String>);

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self(error, Vec::new())
    }
}

impl Fault {
    fn within(mut self, step: String) -> Self {
        self.1.push(step);
        self
    }
}

impl Writer {
    /// Writes `value`. A `str` is taken to be JSON already, and is not for this.
    pub fn write(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.done = 0;
        self.lists.clear();
        let written = plain(value.clone()).map_err(Fault::from).and_then(|value| {
            self.lists.extend(value.is_instance_of::<PyList>().then(Default::default));
            self.value(0, &value, 0, !self.lists.is_empty())
        });
        self.cut();
        written.map_err(|Fault(error, steps)| {
            let py = value.py();
            if !error.is_instance_of::<pyo3::exceptions::PyTypeError>(py) {
                return error;
            }
            let place: String = steps.into_iter().rev().take(8).collect();
            let place = if place.is_empty() { "top level" } else { place.trim_start_matches('.') };
            raise(Failure::input(format!("{place}: {}", error.value(py))))
        })
    }

    pub fn json(&self) -> &str {
        // SAFETY: only whole `str`s and ASCII were appended, and each cut was at the end of one.
        unsafe { std::str::from_utf8_unchecked(&self.json) }
    }

    /// The JSON of each element of the list under `key`, or of the bare list.
    pub fn elements(&self, key: &str) -> Vec<&str> {
        let list = self.lists.iter().find(|list| list.0.as_deref().is_none_or(|own| own == key));
        list.iter().flat_map(|list| &list.1).map(|place| &self.json()[place.clone()]).collect()
    }

    fn end(&self) -> usize {
        self.done.checked_sub(1).map_or(0, |last| self.tokens[last].end)
    }

    fn cut(&mut self) {
        self.json.truncate(self.end());
        self.tokens.truncate(self.done);
    }

    /// `lists` says whether to note the places of the elements, if `value` is a list.
    fn value(
        &mut self,
        separator: u8,
        value: &Bound<'_, PyAny>,
        depth: usize,
        lists: bool,
    ) -> Result<(), Fault> {
        if depth > MAX_DEPTH {
            let cause = "it is nested over 512 deep, or holds itself";
            return Err(pyo3::exceptions::PyTypeError::new_err(cause).into());
        }
        if let Ok(fields) = value.cast_exact::<PyDict>() {
            self.token([separator, b'{'], None)?;
            let mut separator = 0;
            for (key, field) in fields {
                let place = || format!(".{key}");
                let field = plain(field).map_err(|error| Fault::from(error).within(place()))?;
                if field.is(field.py().Ellipsis()) {
                    continue;
                }
                let name = key.clone().cast_into::<PyString>().or_else(|_| key.str())?;
                let lists = depth == 0 && field.is_exact_instance_of::<PyList>();
                self.lists.extend(lists.then(|| (Some(name.to_string_lossy().into()), Vec::new())));
                self.token([separator, 0], Some(&name))?;
                self.value(b':', &field, depth + 1, lists).map_err(|it| it.within(place()))?;
                separator = b',';
            }
            Ok(self.token([0, b'}'], None)?)
        } else if let Ok(items) = value.cast_exact::<PyList>() {
            self.token([separator, b'['], None)?;
            for (at, item) in items.iter().enumerate() {
                let (separator, start) =
                    if at == 0 { (0, self.end()) } else { (b',', self.end() + 1) };
                (plain(item).map_err(Fault::from))
                    .and_then(|item| self.value(separator, &item, depth + 1, false))
                    .map_err(|fault| fault.within(format!("[{at}]")))?;
                let place = start..self.end();
                if let Some((_, places)) = self.lists.last_mut().filter(|_| lists) {
                    places.push(place);
                }
            }
            Ok(self.token([0, b']'], None)?)
        } else {
            Ok(self.token([separator, 0], Some(value))?)
        }
    }

    fn token(&mut self, marks: [u8; 2], value: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let is_known = self.tokens.get(self.done).is_some_and(|known| {
            known.marks == marks
                && value.zip(known.value.as_ref()).is_none_or(|(new, old)| same(new, old))
        });
        if !is_known {
            self.cut();
            self.json.extend(marks.into_iter().filter(|&mark| mark != 0));
            value.map_or(Ok(()), |value| scalar(value, &mut self.json))?;
            let value = value.map(|value| value.clone().unbind());
            self.tokens.push(Token { marks, value, end: self.json.len() });
        }
        self.done += 1;
        Ok(())
    }
}

/// Hosts that rebuild their messages make equal values anew. `1`, `1.0` and `True` differ here.
fn same(new: &Bound<'_, PyAny>, old: &Py<PyAny>) -> bool {
    let old = old.bind(new.py());
    let both = |test: fn(&Bound<'_, PyAny>) -> bool| test(new) && test(old);
    new.is(old)
        || (both(|it| it.is_exact_instance_of::<PyString>())
            || both(|it| it.is_exact_instance_of::<PyInt>()))
            && new.eq(old).unwrap_or(false)
}

/// `value` as one of JSON's own types, or `...` for a field to leave out.
fn plain(value: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    let is_plain = value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyDict>()
        || value.is_exact_instance_of::<PyList>()
        || value.is_none()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>();
    if is_plain {
        return Ok(value);
    }
    static PLAIN: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
    PLAIN.import(value.py(), "ctxfold._objects", "plain")?.call1((value,))
}

fn scalar(value: &Bound<'_, PyAny>, json: &mut Vec<u8>) -> PyResult<()> {
    if let Ok(Ok(text)) = value.cast::<PyString>().map(|text| text.to_str()) {
        json_escape_simd::escape_into(text, json);
    } else if let Ok(truth) = value.cast::<PyBool>() {
        write!(json, "{}", truth.is_true())?;
    } else if value.is_none() || value.cast::<PyFloat>().is_ok_and(|it| !it.value().is_finite()) {
        json.extend(b"null");
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        json.extend(value.repr()?.to_str()?.as_bytes());
    } else {
        // Half a surrogate pair has no UTF-8, but JSON can escape it.
        let escaped = value.py().import("json")?.call_method1("dumps", (value,))?;
        json.extend(escaped.cast::<PyString>()?.to_str()?.as_bytes());
    }
    Ok(())
}
