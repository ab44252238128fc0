//! What the testbed knows about the nodeport updater, which runs beside any provider's controller.

mod generate;
mod settled;
mod wanted;
mod workload;
mod writes;

use wanted::Settings;

use crate::checks::Check;
use crate::model::Process;
use crate::model::checks::{Table, When};
use crate::runner::Companion;

pub const NAME: &str = "nodeport";
pub const TITLE: &str = "nodeport updater";
/// Puts another binary in its place.
pub const COMMAND_FLAG: &str = "nodeport-controller";
pub const PROCESS: Process = Process::Companion(NAME);

const FRONT_EXACT: &str = "front-exact";
const FRONT_STABLE: &str = "front-stable";
const FRONT_ONLY: &str = "front-only";
const FRONT_NO_CHURN: &str = "front-no-churn";
const SKIP_LOGGED: &str = "skip-logged";

pub struct Program;

impl Companion for Program {
    fn confining_args(&self) -> Vec<String> {
        vec!["--metrics-bind-address=0".into()]
    }

    fn checks(&self) -> Table {
        &[
            (FRONT_EXACT, When::Settled, "The front Service has exactly the ports that are exposed."),
            (FRONT_STABLE, When::Always, "A port that stays keeps its node port."),
            (FRONT_ONLY, When::Always, "The updater changes nothing but the front Service's ports."),
            (FRONT_NO_CHURN, When::Always, "Each write of the updater's changes the ports."),
            (SKIP_LOGGED, When::Settled, "The updater logs each Service that gets less than it asks for."),
        ]
    }

    fn start_checks(&self, args: &[String]) -> Vec<Box<dyn Check>> {
        let settings = Settings::read(args);
        vec![Box::new(writes::Writes::new(settings.clone())), Box::new(settled::Settled::new(settings))]
    }
}
