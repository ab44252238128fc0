//! The Normal Events that frame a change.

use crate::runtime::events::Event;

pub(super) const COMPONENT: &str = "service-controller";

/// A run of reconciles that changes something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Ensure,
    FollowNodes,
    Delete,
}

impl Operation {
    pub fn start_event(self) -> Option<Event> {
        match self {
            Self::Ensure => Some(Event::normal("EnsuringLoadBalancer", "Ensuring load balancer")),
            Self::FollowNodes => None,
            Self::Delete => Some(Event::normal("DeletingLoadBalancer", "Deleting load balancer")),
        }
    }

    pub fn end_event(self) -> Event {
        match self {
            Self::Ensure => Event::normal("EnsuredLoadBalancer", "Ensured load balancer"),
            Self::FollowNodes => Event::normal("UpdatedLoadBalancer", "Updated load balancer with new hosts"),
            Self::Delete => Event::normal("DeletedLoadBalancer", "Deleted load balancer"),
        }
    }
}
