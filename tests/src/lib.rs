//! Helpers for the end-to-end and conformance tests.
