//! The latest requests that changed something or met a fault, among which is the one that broke a check.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::journal::{Entry, Event, Request};
use crate::model::Violation;

const KEPT: usize = 200;

#[derive(Default)]
pub struct Suspects(VecDeque<Arc<Request>>);

impl Suspects {
    pub fn take_in(&mut self, entry: &Entry) {
        if let Event::Request(request) = &entry.event
            && (request.is_work() || request.fault.is_some())
        {
            self.0.push_front(request.clone());
            self.0.truncate(KEPT);
        }
    }

    /// The number of the request that the violation names, or else of the last that bears on its subject or, if it has
    /// none that any bears on, of the last of all.
    pub fn culprit(&self, Violation { about, is_inputs, .. }: &Violation) -> Option<usize> {
        let named = self.0.iter().find(|request| about.contains(&request.to_string()));
        let related = || self.0.iter().find(|request| request.mentions(about));
        named.or_else(related).or(self.0.front()).filter(|_| !is_inputs).map(|request| request.seq)
    }
}
