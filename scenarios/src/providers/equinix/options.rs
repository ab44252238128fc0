//! The keys under `cloud` that only Equinix Metal reads.

use crate::model::{CloudOption, Takes};

pub const MAX_PREFIX: &str = "max-prefix";
pub const BGP_UNDER_REVIEW: &str = "bgp-under-review";
pub const METALLB_BACKEND: &str = "metallb-backend";
pub const SPEAKERS_ONLY: &str = "speakers-only";

pub const OLD_FRR: &str = "frr-0.15";
pub const NATIVE: &str = "native";

pub const ALL: &[CloudOption] = &[
    CloudOption {
        key: MAX_PREFIX,
        doc: "How many prefixes a BGP session may announce (10).",
        takes: Takes::Number,
    },
    CloudOption {
        key: BGP_UNDER_REVIEW,
        doc: "Whether the project's BGP awaits review, so that no session opens (false).",
        takes: Takes::Flag,
    },
    CloudOption {
        key: METALLB_BACKEND,
        doc: "How MetalLB with custom resources speaks BGP (frr).",
        takes: Takes::Word("backend", &["frr", OLD_FRR, NATIVE]),
    },
    CloudOption {
        key: SPEAKERS_ONLY,
        doc: "Whether MetalLB or kube-vip only announces, and writes no status (false).",
        takes: Takes::Flag,
    },
];
