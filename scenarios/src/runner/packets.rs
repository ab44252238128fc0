//! Real connections in place of the model's verdict, and a comparison of the two.

use std::time::Duration;

use futures::future::try_join_all;
use lbsim_fakecloud::model::cloud::Connection;
use tokio::time::{Instant, sleep};

use super::Halt;
use super::world::World;
use crate::checks::traffic::{Delivery, client_of};
use crate::cluster::Packets;
use crate::model::{Probe, listed};

/// Between one burst of a `keep`'s connections and the next.
const KEEP_PAUSE: Duration = Duration::from_millis(100);

impl World<'_> {
    /// Keeps the data path in step, and measures each `keep`. Without packets it returns at once.
    pub async fn drive_packets(&self) -> Result<(), Halt> {
        let Some(packets) = &self.packets else { return Ok(()) };
        let follow = async {
            loop {
                packets.follow(&*self.cloud.fake, &self.cluster).await?;
                sleep(self.pace.tick).await;
            }
        };
        let measure = async {
            loop {
                let (probes, now) = (self.kept_probes(), self.clock.elapsed());
                let samples = try_join_all(probes.iter().map(|probe| self.send(packets, probe))).await?;
                let found =
                    |probe: &Probe| Some(samples[probes.iter().position(|own| own == probe)?].0.clone());
                self.measure_keeps(now, found)
                    .into_iter()
                    .try_for_each(|violation| self.judges.waivers.excuse(violation))?;
                sleep(KEEP_PAUSE).await;
            }
        };
        tokio::select! { biased;
            failed = follow => failed,
            failed = measure => failed,
        }
    }

    /// Where connections end up: by real ones if there are packets, which then come with an account of themselves.
    pub async fn observe(&self, probe: &Probe) -> Result<(Delivery, Option<String>), Halt> {
        let Some(packets) = &self.packets else { return Ok((self.follow(probe), None)) };
        self.await_data_path(packets).await?;
        self.send(packets, probe).await
    }

    /// A port that is only about to open must not pass for closed.
    async fn await_data_path(&self, packets: &Packets) -> Result<(), Halt> {
        let deadline = Instant::now() + self.pace.within;
        while !packets.follow(&*self.cloud.fake, &self.cluster).await? && Instant::now() < deadline {
            sleep(self.pace.tick).await;
        }
        Ok(())
    }

    async fn send(&self, packets: &Packets, probe: &Probe) -> Result<(Delivery, Option<String>), Halt> {
        let (connection, node_port) = match self.journal.view(|view| self.dial(probe, view)) {
            Ok(dialled) => dialled,
            Err(why) => return Ok((Delivery::refused(why), None)),
        };
        let sample = packets.sample(connection, probe.from.is_none()).await?;
        Ok((Delivery::new(sample.route, node_port), Some(sample.summary)))
    }

    /// The standing checks follow the model, so a run in which it is wrong proves nothing.
    pub async fn compare_model_with_packets(&self) -> Result<(), Halt> {
        let Some(packets) = &self.packets else { return Ok(()) };
        let deadline = Instant::now() + self.pace.within;
        loop {
            self.await_data_path(packets).await?;
            let connections = self.published_connections();
            let differences =
                try_join_all(connections.into_iter().map(|own| self.difference(packets, own))).await?;
            match differences.into_iter().flatten().next() {
                None => return Ok(()),
                Some(difference) if Instant::now() >= deadline => return Err(Halt::Broken(difference)),
                Some(_) => sleep(self.pace.tick).await,
            }
        }
    }

    /// One to each port at each address of each Service.
    fn published_connections(&self) -> Vec<Connection> {
        self.journal.view(|view| {
            let mut connections = Vec::new();
            for service in view.services.values() {
                for to in self.judges.rules.dialled(service, view) {
                    connections.extend(service.ports().filter_map(|(port, _)| {
                        let front = self.judges.rules.front_port(service, port, view)?;
                        Some(Connection { from: client_of(to), to, port: front, protocol: port.protocol })
                    }));
                }
            }
            connections
        })
    }

    async fn difference(&self, packets: &Packets, connection: Connection) -> Result<Option<String>, Halt> {
        let real = packets.sample(connection, true).await?;
        let model = self.cloud.fake.route(connection);
        let agree = real.route.served == model.served
            && (model.served.is_empty() || real.route.failures.is_empty() == model.failures.is_empty());
        Ok((!agree).then(|| {
            format!(
                "lbsim's model of the data path is wrong about {} port {}. It has answers from {}, and failures: {}. But {}",
                connection.to,
                connection.port,
                listed(model.served.iter().map(|(node, port)| format!("{node}:{port}"))),
                listed(&model.failures),
                real.summary
            )
        }))
    }
}
