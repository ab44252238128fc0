//! What another user of the provider's API does: foreign resources, and drift.

use http::{Request, StatusCode, header};
use lbsim_fakecloud::faults::backend;
use lbsim_fakecloud::model::cloud::Actor;
use serde_json::Value;

use super::Halt;
use super::world::World;
use crate::cluster::{exchange, json_body};
use crate::format;
use crate::journal::Event;
use crate::model::checks::STEP;
use crate::model::{CloudAction, CloudStep, Violation};
use crate::runner::CloudCall;

impl World<'_> {
    pub async fn change_cloud(
        &self,
        CloudStep { collection, action, save, optional }: &CloudStep,
    ) -> Result<(), Halt> {
        self.journal.record(Event::Drift);
        let subject = match action {
            CloudAction::Create { with, owner } => {
                let call = self.provider.create(collection, with);
                let created = self
                    .call_cloud(call.map_err(|lack| Violation::new(STEP, "a whole request", lack))?)
                    .await;
                if let (Ok(created), Some(_)) = (&created, owner) {
                    let id = self.provider.id_of(collection, created);
                    self.journal.record(Event::HandOver { collection: collection.clone(), id });
                }
                created
            }
            CloudAction::Update { matches, with } => self.drift(collection, matches, Some(with)).await,
            CloudAction::Delete { matches } => self.drift(collection, matches, None).await,
        };
        match subject {
            Ok(subject) => self.save(save.as_ref(), subject),
            Err(violation) if *optional => {
                self.journal.record(Event::Note(format!("no effect: {}", violation.found)))
            }
            Err(violation) => return Err(violation.into()),
        }
        Ok(())
    }

    /// Updates each match, or deletes it without `with`. Returns the first, as it was last seen.
    async fn drift(
        &self,
        collection: &str,
        pattern: &Value,
        with: Option<&Value>,
    ) -> Result<Value, Violation> {
        let mut matching = self.cloud.fake.list(collection);
        matching.retain(|resource| format::matches(pattern, resource).is_ok());
        let none = || Violation::new(STEP, format_args!("{collection} that match {pattern}"), "none matches");
        let first = matching.first().ok_or_else(none)?;
        for resource in &matching {
            let Some(with) = with else {
                self.journal.record(Event::Tampering(self.judges.rules.addresses_of(collection, resource)));
                self.call_cloud(self.provider.delete(collection, resource)).await?;
                continue;
            };
            for call in self.provider.update(collection, resource, with) {
                self.call_cloud(call).await?;
            }
        }
        let id = self.provider.id_of(collection, first);
        let now = self
            .cloud
            .fake
            .list(collection)
            .into_iter()
            .find(|resource| self.provider.id_of(collection, resource) == id);
        Ok(now.unwrap_or_else(|| first.clone()))
    }

    async fn call_cloud(&self, CloudCall { method, path, body }: CloudCall) -> Result<Value, Violation> {
        let refused = |found| Violation::new(STEP, format_args!("the cloud accepts {method} {path}"), found);
        let (auth_name, auth_value) = self.provider.auth_header();
        let request = Request::builder()
            .method(&method)
            .uri(format!("{}{path}", if path.starts_with('/') { self.cloud.url.as_str() } else { "" }))
            .header(auth_name, auth_value)
            .header(header::CONTENT_TYPE, "application/json")
            .extension(Actor::Scenario)
            .body(json_body(body.as_ref()))
            .map_err(|error| refused(error.to_string()))?;
        let (status, reply): (StatusCode, _) =
            exchange(backend(self.cloud.fake.router()), request).await.map_err(refused)?;
        if status.is_success() { Ok(reply) } else { Err(refused(format!("{status}: {reply}"))) }
    }
}
