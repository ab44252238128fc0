//! Letting load balancers go. That needs their identity only, never valid settings.

use super::Decision;
use crate::providers::cloudscale::action::Action;
use crate::providers::cloudscale::desired::{is_zone_defaulted, keys, retired_balancers};
use crate::providers::cloudscale::observed::Surplus;
use crate::runtime::deletes::PendingDelete;
use crate::service::{Next, ORPHAN_TAG, OrphanMark, Service};

enum Fate<'a> {
    /// It was lent or an orphan, and never taken up.
    Untouched,
    HandOver(&'a std::sync::Arc<Service>),
    GiveBack,
    Delete,
}

impl Decision<'_> {
    pub(super) fn release(&mut self, service: &Service) -> Next {
        let observed = self.observed;
        for Surplus { balancer, delete, .. } in &observed.surplus {
            if balancer.is_marked_for(service) || delete.is_some() {
                continue;
            }
            // It is ours only if no other Service has a better right to it.
            self.plan.needs_all_services = true;
            // All that shows that upstream made it is the status, which is about to go.
            if balancer.marked_uid().is_none() && !balancer.is_lent(Some(service)) {
                self.plan
                    .act(Action::Tag(balancer.uuid, observed.installation.tags(service, Some(balancer))));
                return self.await_list();
            }
        }
        self.plan.publish(service, Vec::new());
        let next = self.retire(service);
        if next == Next::Done && !service.metadata.is_deleting() && is_zone_defaulted(service) {
            self.plan.annotate(service, &[(keys::ZONE, None)]);
        }
        next
    }

    /// Lets go of the surplus of a Service that still exists.
    pub(super) fn retire(&mut self, service: &Service) -> Next {
        let deleted = self.observed.surplus.iter().filter(|one| matches!(self.fate(one), Fate::Delete));
        let ids: Vec<_> = deleted.map(|one| one.balancer.uuid.to_string()).collect();
        // Deletion is final, but a Service that has only changed may change back.
        if !ids.is_empty() && !service.metadata.is_deleting() {
            self.plan.annotate(service, &[(keys::RETIRED, Some(&ids.join(",")))]);
        }
        self.let_go()
    }

    /// It is over only when a list shows that nothing is held.
    pub(super) fn let_go(&mut self) -> Next {
        let (observed, mut pending) = (self.observed, None);
        for surplus in &observed.surplus {
            let (balancer, id) = (&surplus.balancer, surplus.balancer.uuid);
            match self.fate(surplus) {
                Fate::Untouched => continue,
                // The API refuses to delete what it is still creating.
                _ if balancer.is_changing() => {}
                Fate::HandOver(to) => {
                    let tags = observed.installation.tags(to, Some(balancer));
                    self.plan.act(Action::HandOver(id, tags, to.clone()));
                }
                Fate::GiveBack if surplus.pools.is_empty() => {
                    self.plan.act(Action::GiveBack(id, balancer.foreign_tags()));
                }
                Fate::GiveBack => {
                    let is_due = |deleted: &_| PendingDelete::Accepted(*deleted).is_due(self.desired.now);
                    let due = surplus
                        .pools
                        .iter()
                        .filter(|pool| self.state.deleted.get(&pool.uuid).is_none_or(is_due));
                    due.for_each(|pool| self.plan.act(Action::Vacate(pool.into())));
                }
                Fate::Delete if surplus.delete.is_none_or(|delete| delete.is_due(self.desired.now)) => {
                    self.plan.act(Action::DeleteBalancer(id, balancer.name.clone()));
                }
                Fate::Delete => {}
            }
            pending = Some(balancer);
        }
        pending.map_or(Next::Done, |balancer| self.await_change(balancer))
    }

    fn fate<'s>(&self, Surplus { balancer, delete, new_owner, .. }: &'s Surplus) -> Fate<'s> {
        let service = self.desired.service().map(AsRef::as_ref);
        let is_retired = service.is_some_and(|service| retired_balancers(service).contains(&balancer.uuid));
        match (balancer.is_lent(service), new_owner) {
            (true, _) if !balancer.is_tagged() => Fate::Untouched,
            _ if balancer.is_tagged() && service.is_some_and(|own| !balancer.is_marked_for(own)) => {
                Fate::Untouched
            }
            (false, _) if is_retired || delete.is_some() => Fate::Delete,
            (_, Some(new_owner)) => Fate::HandOver(new_owner),
            (true, None) => Fate::GiveBack,
            (false, None) => Fate::Delete,
        }
    }

    pub(super) fn mark_orphans(&mut self, mark: OrphanMark) -> Next {
        for Surplus { balancer, .. } in &self.observed.surplus {
            // Only a more cautious mark replaces one, and none replaces an operator's.
            let stored = balancer.tag(ORPHAN_TAG).and_then(|stored| stored.parse::<OrphanMark>().ok());
            let is_due = stored.is_none_or(|stored| stored != OrphanMark::Release && stored < mark);
            if is_due && self.observed.installation.has_tagged(balancer) {
                let mut tags = balancer.tags.clone();
                tags.insert(ORPHAN_TAG.into(), mark.to_string());
                self.plan.act(Action::Tag(balancer.uuid, tags));
            }
        }
        Next::Done
    }
}
