//! `lbsim bench`: one workload for any controller, measured from the journal and from the outside of its process.

mod figures;
mod play;
mod table;
mod usage;
mod workload;

pub use figures::Figures;
pub use play::Bench;
pub use table::table;
pub use workload::{CompanionLoad, Phase, Workload, service};
