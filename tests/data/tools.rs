//! Tool search and deferral on real catalogues.
