//! What the page's buttons do.

use std::num::NonZeroU16;

use http::Method;
use serde::Deserialize;

use super::plan::{self, Plan};
use super::session::Session;
use crate::cluster::{ApiError, Client};
use crate::journal::Event;
use crate::model::{
    Api, Effect, Fault, FaultKind, Malformed, NodeAction, NodeChange, Process, ProcessAction, ProviderName,
    ServiceName, Step, Times, listed,
};
use crate::providers;
use crate::runner::Halt;

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    AddService {
        name: String,
        port: NonZeroU16,
    },
    DeleteService {
        namespace: String,
        name: String,
    },
    StopNode {
        name: String,
    },
    StartNode {
        name: String,
    },
    CrashController,
    BreakCloud,
    HealCloud,
    Hiccup,
    Reset,
    UseController {
        faulty: bool,
    },
    Play {
        scenario: String,
    },
    Step,
    /// Takes all the steps that are left.
    PlayOn,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}: {help}", help = .0.help)]
    Name(#[from] Malformed),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Step(#[from] Halt),
    #[error("there is no node `{0}`")]
    NoNode(String),
    #[error("no controller leads at the moment; it is on its way back")]
    NoLeader,
    #[error("the faulty example is a controller for {0}")]
    NoFaultyController(String),
    #[error("the library has no scenario `{0}` that runs in real time on {1}")]
    NoScenario(String, ProviderName),
    #[error("no scenario has a step left")]
    NoStepLeft,
    #[error("a step is still under way")]
    Busy,
}

impl Session<'_> {
    /// Returns a plan if the action is to start over.
    pub async fn act(&self, action: Action) -> Result<Option<Plan>, Refusal> {
        let provider = self.demo.provider;
        match action {
            Action::AddService { name, port } => self.add_service(&name, port.get()).await?,
            Action::DeleteService { namespace, name } => {
                let service: ServiceName = format!("{namespace}/{name}").parse()?;
                let path = format!("/api/v1/namespaces/{namespace}/services/{name}");
                self.user().call(Method::GET, &path, None).await?;
                self.note(format!("delete service {service}"));
                self.user().call(Method::DELETE, &path, None).await?;
            }
            Action::StopNode { name } => self.change_node(NodeChange::Stop, name).await?,
            Action::StartNode { name } => self.change_node(NodeChange::Start, name).await?,
            Action::CrashController => {
                self.world.journal.view(|view| view.activity.leader()).ok_or(Refusal::NoLeader)?;
                self.take(Step::Process(Process::Controller, ProcessAction::KillLeader)).await?;
            }
            Action::BreakCloud if self.world.is_cloud_down() => {}
            Action::BreakCloud => self.take(unavailable(None, Times::Always)).await?,
            Action::HealCloud => {
                self.note(Step::Heal.to_string());
                self.world.heal();
            }
            Action::Hiccup => {
                // Two, as the faulty example also lists load balancers for a purpose that it gets right.
                let request = providers::find(provider).faulty_example().map(|own| own.weak_spot);
                self.take(unavailable(request, Times::Count(2))).await?;
            }
            Action::Reset => return Ok(Some(Plan::free(provider, self.plan.is_faulty()))),
            Action::UseController { faulty: true }
                if providers::find(provider).faulty_example().is_none() =>
            {
                let having = providers::ALL.iter().filter(|own| own.faulty_example().is_some());
                return Err(Refusal::NoFaultyController(listed(having.map(|own| own.name()))));
            }
            Action::UseController { faulty } => return Ok(Some(Plan::free(provider, faulty))),
            Action::Play { scenario } => {
                return Plan::scripted(provider, &scenario)
                    .map(Some)
                    .ok_or(Refusal::NoScenario(scenario, provider));
            }
            Action::Step if self.plan.is_scripted => self.script.advance(false)?,
            Action::PlayOn if self.plan.is_scripted => self.script.advance(true)?,
            Action::Step | Action::PlayOn => return Err(Refusal::NoStepLeft),
        }
        Ok(None)
    }

    /// A dry run comes first, so that a Service which is refused leaves no step and no workload.
    async fn add_service(&self, name: &str, port: u16) -> Result<(), Refusal> {
        let (full, user): (ServiceName, _) = (name.parse()?, self.user());
        let (service, namespace) = (plan::service(&full.name, &[port]), &full.namespace);
        let (services, deployments) = (
            format!("/api/v1/namespaces/{namespace}/services"),
            format!("/apis/apps/v1/namespaces/{namespace}/deployments"),
        );
        user.call(Method::POST, &format!("{services}?dryRun=All"), Some(&service)).await?;
        self.note(format!("add service {full} on port {port}"));
        if user.get(&format!("{deployments}/{}", plan::WORKLOAD)).await?.is_none() {
            user.call(Method::POST, &deployments, Some(&self.world.cluster.harmless(&plan::workload())))
                .await?;
        }
        Ok(user.call(Method::POST, &services, Some(&service)).await.map(drop)?)
    }

    async fn change_node(&self, change: NodeChange, name: String) -> Result<(), Refusal> {
        if !self.world.journal.view(|view| view.nodes.contains_key(&name)) {
            return Err(Refusal::NoNode(name));
        }
        self.take(Step::Node(NodeAction::Change(change, name))).await
    }

    async fn take(&self, step: Step) -> Result<(), Refusal> {
        self.note(step.to_string());
        Ok(self.world.take_step(&step).await?)
    }

    fn note(&self, text: String) {
        self.world.journal.record(Event::Step { index: None, text });
    }

    /// It goes the way that kubectl does, and so may touch what kubectl made.
    fn user(&self) -> Client {
        Client::new(self.gateways.kubernetes.clone())
    }
}

fn unavailable(request: Option<&str>, times: Times) -> Step {
    let request = request.and_then(|pattern| pattern.parse().ok());
    let kind = FaultKind::Request { api: Api::Cloud, request, effect: Effect::status(503) };
    Step::Fault(Fault { times, optional: true, ..Fault::once(kind) })
}
