//! The flags: those of any cloud-controller-manager, and three that say where the settings are.

use crate::runtime::ccm::table;
use crate::runtime::flags::{Flag, FlagSet};

pub const CLOUD_PROVIDER: Flag =
    Flag::value("cloud-provider", "NAME", "", "equinixmetal, or packet for the behaviour of packet-ccm");
pub const CLOUD_CONFIG: Flag = Flag::value("cloud-config", "FILE", "", "The settings, as JSON");
pub const PROVIDER_CONFIG: Flag =
    Flag::value("provider-config", "FILE", "", "The older name of --cloud-config");

const ALL: [Flag; table::FLAGS.flags.len() + 3] = {
    let mut all = [CLOUD_PROVIDER; _];
    (all[1], all[2]) = (CLOUD_CONFIG, PROVIDER_CONFIG);
    all.split_at_mut(3).1.copy_from_slice(table::FLAGS.flags);
    all
};

pub const FLAGS: FlagSet = FlagSet { flags: &ALL, ..table::FLAGS };
