//! Searches tool definitions, and plans which of them a request can do without.
//!
//! ```
//! use ctxfold::tools::Catalog;
//!
//! let catalog = Catalog::from_json(r#"[
//!     {"name": "delete_branch", "description": "Deletes a git branch"},
//!     {"name": "get_forecast", "description": "The weather for a city"}
//! ]"#)?;
//! assert_eq!(catalog.search("remove my old branches", 5)[0].name, "delete_branch");
//! # Ok::<(), ctxfold::tools::CatalogError>(())
//! ```

mod catalog;
mod defer;
mod rank;
mod vocabulary;

pub use catalog::{Catalog, CatalogError, Definition, Ranker};
pub use defer::Deferral;
pub(crate) use defer::{Loads, SEARCH_SCHEMA, loaded_text, search_description};
