//! One world of the demo, from its start to the next reset.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::pending;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::{Actor, Protocol, Route};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calls::{Call, Calls};
use super::gateways::Gateways;
use super::plan::Plan;
use super::script::Script;
use super::sockets::Listener;
use super::{Demo, pods};
use crate::journal::{Entry, Event, Subscription, Tap, View};
use crate::model::{Port, Probe};
use crate::providers;
use crate::report::html::Controls;
use crate::runner::{Halt, World};

const TICK: Duration = Duration::from_millis(100);
/// A scenario's steps may look back to its start, so what they need is kept. At this length the demo starts over.
const SCRIPTED_ENTRIES_MAX: usize = 50_000;

pub struct Session<'a> {
    pub demo: &'a Demo<'a>,
    pub plan: &'a Plan,
    pub world: &'a World<'a>,
    pub gateways: Gateways,
    pub script: Script,
    /// When someone or something last gave the controller work to do.
    pub disturbed_at: Cell<Duration>,
    /// The checks that the terminal has shown as broken.
    pub broken: RefCell<BTreeSet<&'static str>>,
    /// What the model has yet to see.
    unseen: Subscription<Tap<Entry>>,
    has_changed: Cell<bool>,
    _close_gateways: DropGuard,
}

impl<'a> Session<'a> {
    pub fn new(
        demo: &'a Demo<'a>,
        plan: &'a Plan,
        world: &'a World<'a>,
        unseen: Subscription<Tap<Entry>>,
    ) -> Self {
        let closed = CancellationToken::new();
        let (script, disturbed_at, broken, has_changed) = Default::default();
        let (gateways, _close_gateways) = (Gateways::new(world, closed.clone()), closed.drop_guard());
        Self {
            demo,
            plan,
            world,
            gateways,
            script,
            disturbed_at,
            broken,
            unseen,
            has_changed,
            _close_gateways,
        }
    }

    /// Returns the plan for the next session.
    pub async fn run(&self, calls: &mut Calls) -> Result<Plan, Halt> {
        tokio::select! { biased;
            never = self.world.run_cluster() => match never {},
            next = self.host(calls) => next,
        }
    }

    async fn host(&self, calls: &mut Calls) -> Result<Plan, Halt> {
        self.world.set_up().await?;
        for step in self.world.scenario().steps.iter().filter(|_| !self.plan.is_scripted) {
            self.world.take_step(step).await?;
        }
        self.demo.sockets.borrow_mut().renew_grace();
        self.announce()?;
        let oversee = async {
            if self.plan.is_scripted {
                self.play().await?;
            }
            self.keep_judging().await
        };
        tokio::select! { biased;
            next = self.keep_house() => Ok(next),
            ended = oversee => ended.map(|never| match never {}),
            next = self.answer(calls) => Ok(next),
        }
    }

    fn announce(&self) -> Result<(), Halt> {
        let opened = self.open_sockets();
        if self.demo.announced.set(()).is_ok() {
            self.demo.console.ready(&self.demo.commands()).map_err(Halt::Broken)?;
        }
        opened.iter().for_each(|line| self.demo.say(line));
        Ok(())
    }

    async fn answer(&self, calls: &mut Calls) -> Plan {
        // A caller that has given up needs no answer.
        while let Some(call) = calls.recv().await {
            match call {
                Call::View(since, reply) => drop(reply.send(self.view(since))),
                Call::Gateways(reply) => drop(reply.send(self.gateways.clone())),
                Call::Connect(listener, reply) => {
                    let may_wait = !self.world.is_cloud_down();
                    let turn =
                        self.demo.sockets.borrow_mut().choose(&listener, self.route(&listener), may_wait);
                    drop(reply.send(turn));
                }
                Call::Act(action, reply) => match self.act(action).await {
                    Ok(Some(next)) => {
                        drop(reply.send(Ok(())));
                        return next;
                    }
                    done => drop(reply.send(done.map(drop))),
                },
            }
        }
        pending().await
    }

    fn route(&self, listener: &Listener) -> Result<Route, String> {
        let port = Port { number: listener.port, protocol: Protocol::Tcp };
        self.world.route(&Probe { service: listener.service.clone(), port, from: None, to: None })
    }

    fn view(&self, since: u64) -> String {
        let Demo { provider, model, sockets, offers, .. } = self.demo;
        self.catch_up();
        self.draw();
        let controls = Controls {
            sockets: sockets
                .borrow()
                .list(|listener| self.route(listener).is_ok_and(|route| !route.served.is_empty())),
            commands: self.demo.commands(),
            cloud_broken: self.world.is_cloud_down(),
            faulty: providers::find(*provider).faulty_example().map(|_| self.plan.is_faulty()),
            scenarios: offers.to_vec(),
            playing: self.plan.is_scripted.then(|| self.script.progress(&self.plan.run.loaded)),
        };
        model.borrow().answer(since, &controls)
    }

    /// Keeps up with the journal.
    async fn keep_house(&self) -> Plan {
        loop {
            self.catch_up();
            if self.has_changed.take() {
                self.draw();
                self.open_sockets().iter().for_each(|line| self.demo.say(line));
                if self.world.pace.is_in_memory {
                    pods::show(self.world).await;
                }
            }
            if self.plan.is_scripted
                && self.world.journal.log(|log| log.totals.entries) > SCRIPTED_ENTRIES_MAX
            {
                self.demo.say("The scenario has been open for long, so the demo starts over.");
                return Plan::free(self.demo.provider, false);
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// Shows the model what has happened since the last time.
    pub fn catch_up(&self) {
        let unseen = std::mem::take(&mut self.unseen.lock().picked);
        for entry in unseen {
            self.demo.model.borrow_mut().take_in(&entry);
            if is_disturbance(&entry) {
                self.disturbed_at.set(entry.at);
            }
            self.has_changed.set(self.has_changed.get() || is_change(&entry));
        }
        self.world.judges.checker.take_violations().iter().for_each(|violation| self.show_broken(violation));
    }

    fn draw(&self) {
        self.demo.model.borrow_mut().draw(self.world.clock.elapsed(), Some(&*self.world.cloud.fake));
    }

    /// Returns a line for each that is new.
    fn open_sockets(&self) -> Vec<String> {
        let listeners = |view: &View| {
            let claimed = view.services.values().filter(|service| self.world.judges.rules.claims(service));
            let listeners = claimed.flat_map(|service| {
                let ports = service.spec.ports.iter().filter(|port| port.carried() == Some(Protocol::Tcp));
                ports.map(|port| Listener { service: service.name(), port: port.port })
            });
            listeners.collect()
        };
        self.demo.sockets.borrow_mut().keep_only(self.world.journal.view(listeners))
    }
}

fn is_disturbance(entry: &Entry) -> bool {
    match &entry.event {
        Event::Edit { .. } | Event::Process { .. } | Event::Step { .. } | Event::WatchFault { .. } => true,
        Event::Cloud(change) => change.actor == Actor::Scenario,
        Event::Request(request) => request.fault.is_some(),
        _ => false,
    }
}

fn is_change(entry: &Entry) -> bool {
    match &entry.event {
        Event::Object { change, .. } => change.kind != "Lease",
        Event::Cloud(_) | Event::Process { .. } | Event::Pods { .. } => true,
        _ => false,
    }
}
