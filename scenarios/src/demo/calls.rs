//! What the servers ask of the session. While one world gives way to the next, their calls wait.

use tokio::sync::{mpsc, oneshot};

use super::actions::{Action, Refusal};
use super::gateways::Gateways;
use super::sockets::{Listener, Turn};

const WAITING_MAX: usize = 64;

pub enum Call {
    /// What the page has missed since then.
    View(u64, oneshot::Sender<String>),
    Act(Action, oneshot::Sender<Result<(), Refusal>>),
    Gateways(oneshot::Sender<Gateways>),
    Connect(Listener, oneshot::Sender<Turn>),
}

pub type Calls = mpsc::Receiver<Call>;

#[derive(Clone)]
pub struct Caller(mpsc::Sender<Call>);

#[derive(Debug, thiserror::Error)]
#[error("the demo is starting over or ending")]
pub struct Unanswered;

impl Caller {
    pub fn new() -> (Self, Calls) {
        let (sender, calls) = mpsc::channel(WAITING_MAX);
        (Self(sender), calls)
    }

    pub(super) async fn ask<T>(
        &self,
        call: impl FnOnce(oneshot::Sender<T>) -> Call,
    ) -> Result<T, Unanswered> {
        let (reply, answer) = oneshot::channel();
        self.0.send(call(reply)).await.map_err(|_| Unanswered)?;
        answer.await.map_err(|_| Unanswered)
    }
}
