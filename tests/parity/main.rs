//! Tests of the parity.
