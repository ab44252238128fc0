//! What the page shows, for the live demo and for HTML reports alike.
//!
//! ```text
//! journal -> model -> buffer (bounded items, as JSON) -> the page, which folds them up to any moment
//!               \-> diagram (Services, fronts, nodes), verdicts (checks)
//! ```
//!
//! The JSON is private to lbsim: the page that reads it always comes from the same build. Its types are in
//! `assets/types.js`.

mod buffer;
mod controls;
mod diagram;
mod front;
mod items;
mod model;
mod page;
mod report;
mod suspects;
mod verdicts;

pub use controls::{Controls, Offer, Playing, Socket};
pub use front::{DiagramSource, Diagrams, Front, Listener, Target};
pub use model::ReportModel;
pub use page::{content_security_policy, live_page, report_page};
pub use report::{HtmlReport, ReportEntry};
