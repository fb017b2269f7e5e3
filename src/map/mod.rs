//! A ranked outline of a directory tree.
