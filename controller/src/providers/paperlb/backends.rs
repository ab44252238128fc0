//! The loop over `LoadBalancer` objects, hand-written ones included: it keeps each one's backend at its updater.

use std::collections::BTreeMap;

use super::board::Board;
use super::ledger::Source;
use super::pass::{Memory, Pass};
use super::updater::Client;
use crate::runtime::context::Context;
use crate::runtime::lock::Lock;
use crate::runtime::object::{Name, Uid};

pub struct Backends<'a> {
    context: &'a Context,
    board: &'a Board,
    client: &'a Client,
    memories: Lock<BTreeMap<Name, (Uid, Memory)>>,
}

impl<'a> Backends<'a> {
    pub fn new(context: &'a Context, board: &'a Board, client: &'a Client) -> Self {
        Self { context, board, client, memories: Lock::default() }
    }

    /// Workers are not limited, or a dead updater could occupy them all. The clients bound the requests.
    pub async fn run(&self) {
        let shutdown = &self.context.shutdown;
        shutdown.run_until_cancelled(self.board.knows_claims()).await;
        self.board.index.object_queue.run(usize::MAX, shutdown, |name| self.process(name)).await;
    }

    async fn process(&self, name: Name) {
        let remembered = self.memories.lock().remove(&name);
        let Some(object) = self.board.objects.named(&name.0, &name.1) else {
            return self.board.index.claim(Source::Recording(name), Vec::new());
        };
        let uid = object.metadata.uid.clone();
        let memory =
            remembered.filter(|(known, _)| *known == uid).map(|(_, memory)| memory).unwrap_or_default();
        let mut pass = Pass { context: self.context, board: self.board, client: self.client, object, memory };
        let due = pass.attempt().await;
        self.memories.lock().insert(name.clone(), (uid, pass.memory));
        if let Some(due) = due {
            self.board.index.object_queue.add_at(name, due);
        }
    }
}
