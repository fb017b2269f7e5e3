//! Fitting and checking real sessions and requests.
