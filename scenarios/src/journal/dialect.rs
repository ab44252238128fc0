//! What the journal has to be told of a provider, to read its objects and requests.

use lbsim_fakecloud::faults::Sent;
use lbsim_fakecloud::model::document::Document;
use serde_json::Value;

pub trait Dialect: Sync {
    /// Whether an object is configuration, so that an edit of it is drift.
    fn role_of(&self, _object: &Value) -> Option<Configuration> {
        None
    }
    /// What the view is to keep in place of a resource, of which there are too many to keep each whole.
    fn abridge(&self, _collection: &str, _resource: &Document) -> Option<Document> {
        None
    }
    /// Whether a POST only asks, as for a token.
    fn is_question(&self, _request: &Sent<'_>) -> bool {
        false
    }
    /// For a server that cannot be read back: the thing that this write is about. A write with the same body as
    /// the last one about it is a repeat, which does not keep things from settling, and may happen once in each resync period.
    fn subject_of_push(&self, _request: &Sent<'_>) -> Option<String> {
        None
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Configuration {
    Watched,
    /// Like the cloud, it is read at each resync.
    Polled,
}
