//! Whole-request counts against providers' own.
