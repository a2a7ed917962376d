//! Tests of auto_harness.
