//! What the testbed knows about the nodeport updater, which runs beside any provider's controller.

mod generate;
mod settled;
mod wanted;
mod writes;

pub use generate::Story;
pub use wanted::{DEFAULT_KEY, Settings};
pub use writes::Writes;
