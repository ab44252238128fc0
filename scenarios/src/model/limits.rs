//! Bounds on a file, each far above real use.

use std::time::Duration;

pub const FILE_BYTES: usize = 16 << 20;
pub const DEPTH: usize = 100;
/// Keys, values, lists and maps in one file, with every alias expanded.
pub const VALUES: usize = 2_000_000;
/// Text in one file, with every alias expanded.
pub const EXPANDED_BYTES: usize = 64 << 20;
/// Over all that one file applies, includes and repeats, in all of its cases.
pub const APPLIED_VALUES: usize = 2 * VALUES;
pub const STEPS: usize = 100_000;
/// Of one matrix.
pub const CASES: usize = 256;
/// Of `include` and `repeat` within each other.
pub const NESTING: usize = 8;
/// Of one application.
pub const OBJECTS: usize = 10_000;
pub const NODES: usize = 5_000;
/// Of one workload.
pub const PODS: usize = 1_000;
pub const PRIVATE_NETWORKS: usize = 8;
pub const REPLICAS: usize = 10;
pub const DURATION: Duration = Duration::from_secs(24 * 3600);
