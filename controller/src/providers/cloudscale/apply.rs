//! The request behind each action, and what it teaches the state.

use ipnet::IpNet;
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::action::{Action, PoolRef, Subject};
use super::api::{Collection, Error};
use super::provider::Cloudscale;
use super::state::{Accuracy, Backend, Children, Creation, Known, State};
use super::wire::{Balancer, Pool};
use crate::runtime::moment::Moment;
use crate::service::{Desired, Failure};

impl Cloudscale<'_> {
    pub async fn write(&self, desired: &Desired, action: Action, state: &mut State) -> Result<(), Failure> {
        let owner = &desired.owner;
        match action {
            Action::CreateBalancer(body) => self.create_balancer(owner, &body, state).await,
            Action::Adopt(id, tags) | Action::Tag(id, tags) => {
                // It may have been given up as an orphan since the plan was made.
                if self.deletes.get(&id).is_some() {
                    return Err(Failure::Stale);
                }
                desired.service().inspect(|_| self.ownership.claim(id, owner));
                self.patch_balancer(owner, id, "tags", json!(tags)).await
            }
            Action::Rename(id, name) => self.patch_balancer(owner, id, "name", json!(name)).await,
            Action::HandOver(id, tags, to) => {
                let patched = self.patch_balancer(owner, id, "tags", json!(tags)).await;
                self.inventory.balancers.expire(&to.metadata.uid);
                patched.map(|()| self.ownership.claim(id, &to.metadata.uid))
            }
            Action::GiveBack(id, tags) => {
                self.ownership.forget(id);
                self.patch_balancer(owner, id, "tags", json!(tags)).await
            }
            // An orphan may have been adopted since the plan was made.
            Action::DeleteBalancer(id, _) if self.ownership.is_claimed_by_another(id, owner) => {
                Err(Failure::Stale)
            }
            Action::DeleteBalancer(id, _) => {
                let delete = self.deletes.send(id, self.inventory.api.delete(Collection::Balancers, id));
                Ok(self.inventory.balancers.write(owner, delete).await?)
            }
            Action::Forget(ids) => {
                self.deletes.retain(|id| !ids.contains(id));
                ids.iter().for_each(|id| self.ownership.forget(*id));
                state.held.retain(|id| !ids.contains(id));
                Ok(())
            }
            Action::AssignFloatingIp { ip, from, to } => self.assign(owner, ip, from, to).await,
            child => {
                let written = self.write_child(child, state).await;
                self.inventory.expire_children(owner);
                if written.is_err() {
                    // The load balancer itself may be gone.
                    self.inventory.balancers.expire(owner);
                    state.known.iter_mut().for_each(|known| known.accuracy = Accuracy::Outdated);
                }
                written.map_err(failure)
            }
        }
    }

    async fn create_balancer(&self, owner: &str, body: &Value, state: &mut State) -> Result<(), Failure> {
        let (sent, create) =
            (Instant::now(), self.inventory.api.create::<Balancer>(Collection::Balancers, body));
        let created = self.inventory.balancers.write(owner, create).await;
        let is_unanswered = created.as_ref().is_err_and(Error::is_unanswered);
        state.creation = if is_unanswered { Creation::Unanswered(sent) } else { Creation::Idle };
        let balancer = created.map_err(failure)?;
        let (read, accuracy, children) = (Moment::now(), Accuracy::Untouched, Children::default());
        state.held.insert(balancer.uuid);
        state.known = Some(Known { balancer: balancer.uuid, read, accuracy, children, new_pool: None });
        Ok(())
    }

    async fn patch_balancer(
        &self,
        owner: &str,
        id: Uuid,
        attribute: &str,
        value: Value,
    ) -> Result<(), Failure> {
        let patch = self.inventory.api.patch(Collection::Balancers, id, attribute, &value);
        self.inventory.balancers.write(owner, patch).await.map_err(failure)
    }

    /// The API has no precondition for this, so two Services take turns, and each looks once more.
    async fn assign(&self, owner: &str, ip: IpNet, from: Option<Uuid>, to: Uuid) -> Result<(), Failure> {
        let _turn = self.floating_turn.lock().await;
        if self.inventory.floating_ips(owner, Moment::now()).await?.get(&ip) != Some(&from) {
            return Err(Failure::Stale);
        }
        let to = json!(to);
        let patch = self.inventory.api.patch(Collection::FloatingIps, ip.addr(), "load_balancer", &to);
        self.inventory.floating_ips.write(owner, patch).await.map_err(failure)
    }

    async fn write_child(&self, action: Action, state: &mut State) -> Result<(), Error> {
        let api = &self.inventory.api;
        if let Action::Delete(subject) | Action::Close(subject) | Action::Vacate(subject) = action {
            return self.delete_child(subject, state).await;
        }
        let Some(known) = &mut state.known else { return Ok(()) };
        if known.accuracy == Accuracy::Untouched {
            (known.accuracy, known.read) = (Accuracy::Current, Moment::now());
        }
        match action {
            Action::CreatePool(body) => {
                known.new_pool = None;
                let pool: Pool =
                    api.create(Collection::Pools, &under("load_balancer", known.balancer, body)).await?;
                known.new_pool = Some(pool.uuid);
                known
                    .children
                    .backends
                    .insert(pool.uuid, Backend { pool, members: Vec::new(), monitor: None });
            }
            Action::CreateMember(pool, member) => {
                if let Some(Backend { pool, members, .. }) = known.backend(&pool) {
                    members.push(api.create(Collection::Members(pool.uuid), &json!(member)).await?);
                }
            }
            Action::CreateMonitor(pool, body) => {
                if let Some(Backend { pool, monitor, .. }) = known.backend(&pool) {
                    *monitor = Some(api.create(Collection::Monitors, &under("pool", pool.uuid, body)).await?);
                }
            }
            Action::CreateListener(pool, body) => {
                if let Some(pool) = pool.id.or(known.new_pool) {
                    let listener = api.create(Collection::Listeners, &under("pool", pool, body)).await?;
                    known.children.listeners.push(listener);
                }
            }
            Action::Patch(subject, attribute, value) => {
                known.accuracy = Accuracy::Outdated;
                api.patch(subject.collection, subject.id, attribute, &value).await?;
            }
            _ => {}
        }
        Ok(())
    }

    async fn delete_child(&self, subject: Subject, state: &mut State) -> Result<(), Error> {
        self.inventory.api.delete(subject.collection, subject.id).await?;
        state.deleted.insert(subject.id, Instant::now());
        state.lingering.entry(subject.id).or_insert_with(|| (Instant::now(), subject.to_string()));
        Ok(())
    }
}

impl Known {
    fn backend(&mut self, pool: &PoolRef) -> Option<&mut Backend> {
        self.children.backends.get_mut(&pool.id.or(self.new_pool)?)
    }
}

fn failure(error: Error) -> Failure {
    if error.is_refusal() { Failure::Refused(error.to_string()) } else { error.into() }
}

fn under(field: &str, parent: Uuid, mut body: Value) -> Value {
    body[field] = json!(parent);
    body
}
