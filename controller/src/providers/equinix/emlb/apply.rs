//! Carries out one action.

use futures::future::join_all;

use super::action::{Link, Listener, Route};
use super::routes::{pool_name, port_name};
use super::{Action, Managed, State};
use crate::providers::equinix::api::Error;
use crate::providers::equinix::api::lbaas::Kind;
use crate::providers::equinix::refusal;
use crate::providers::equinix::tags::Owner;
use crate::service::{Desired, Failure};

impl Managed<'_> {
    pub async fn apply(
        &self,
        desired: &Desired,
        owner: &Owner,
        action: Action,
        state: &mut State,
    ) -> Result<(), Failure> {
        if let Action::Enter(next) = action {
            *state = next;
            return Ok(());
        }
        if desired.service().is_none() && self.project.unclaimed([owner.clone()]).is_empty() {
            return Err(Failure::Stale);
        }
        self.listed.write(&owner.key(), self.write(action, state)).await
    }

    async fn write(&self, action: Action, state: &mut State) -> Result<(), Failure> {
        match action {
            Action::Enter(next) => *state = next,
            Action::Create { name, location } => {
                *state = State::Holding(self.api.create_balancer(&name, location.id).await.map_err(refusal)?);
            }
            Action::Rename { id, name } => self.api.rename(&id, &name).await.map_err(refusal)?,
            Action::Route(route) => self.build(&route).await.map_err(refusal)?,
            Action::Close { id, .. } => self.api.delete(Kind::Port, &id).await.map_err(refusal)?,
            Action::Detach { port, pools } => self.api.detach(&port, &pools).await?,
            Action::Remove(kind, ids) => {
                let deleted = join_all(ids.iter().map(|id| self.api.delete(kind, id))).await;
                deleted.into_iter().collect::<Result<(), _>>()?;
            }
            Action::Delete { id, seen, released } => self.delete(&id, &seen, &released).await?,
        }
        Ok(())
    }

    async fn build(&self, route: &Route) -> Result<(), Error> {
        let Listener { number, protocol, node_port } = route.listener;
        let pool = match &route.pool {
            Some(id) => id.clone(),
            None => self.api.create_pool(&pool_name(&route.prefix, number), protocol).await?,
        };
        let origins = route
            .origins
            .iter()
            .map(|(name, target)| self.api.create_origin(&pool, name, *target, node_port));
        let created = join_all(origins).await;
        // One Node that the API refuses must not keep the port from the others.
        if created.is_empty() || created.iter().any(Result::is_ok) {
            match &route.link {
                Link::Present => {}
                Link::Attach(port) => self.api.attach(port, &pool).await?,
                Link::NewPort => {
                    self.api
                        .create_port(&route.balancer, &port_name(&route.prefix, number), number, &pool)
                        .await?;
                }
            }
        }
        created.into_iter().try_for_each(|created| created.map(drop))
    }

    /// The new name goes first. A delete can land long after it timed out, and by then nobody, not even another
    /// replica, may have taken the load balancer up again.
    async fn delete(&self, id: &str, seen: &str, released: &str) -> Result<(), Failure> {
        let Some(balancer) = self.api.balancer(id).await? else { return Ok(()) };
        if balancer.name != seen && balancer.name != released {
            return Err(Failure::Stale);
        }
        self.releasing.lock().insert(id.into());
        if balancer.name != released {
            self.api.rename(id, released).await?;
        }
        Ok(self.api.delete(Kind::Balancer, id).await?)
    }
}
