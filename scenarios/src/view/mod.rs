//! What the page shows, for the live demo and for HTML reports alike.
//!
//! ```text
//! journal -> film -> reel (bounded items, as JSON) -> the page, which folds them up to any moment
//!              \-> diagram (Services, fronts, nodes), verdicts (checks)
//! ```
//!
//! The JSON is private to lbsim: the page that reads it always comes from the same build. Its types are in
//! `assets/types.js`.

mod controls;
mod diagram;
mod film;
mod front;
mod items;
mod page;
mod reel;
mod verdicts;

pub use controls::{Controls, Offer, Playing, Socket};
pub use film::Film;
pub use front::{Front, Listener, Painter, Target};
pub use page::{content_security_policy, live_page, report_page};
