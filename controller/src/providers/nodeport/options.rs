//! The command line of Kubermatic's `lb-updater`.

use crate::runtime::ccm::table::KUBECONFIG;
use crate::runtime::flags::{Error, Flag, FlagSet, Values};
use crate::runtime::names::is_label;
use crate::runtime::object::Meta;
use crate::runtime::program::{self, ClusterAccess, Command, Logging, Settings};
use crate::runtime::serving::{plain_address, split_serving};

const LB_NAME: Flag =
    Flag::value("lb-name", "NAME", "nodeport-lb", "The front Service, which is never created");
const LB_NAMESPACE: Flag =
    Flag::value("lb-namespace", "NAME", "nodeport-proxy", "The front Service's namespace");
const NAMESPACED: Flag = Flag::boolean("namespaced", false, "Expose only Services of that namespace");
const EXPOSE_KEY: Flag = Flag::value(
    "expose-annotation-key",
    "KEY",
    "nodeport-proxy.k8s.io/expose",
    "The annotation with which a Service asks to be exposed",
);
const SNI_PORT: Flag = Flag::value("envoy-sni-port", "PORT", "0", "Open Envoy's SNI listener, unless 0");
const TUNNELING_PORT: Flag =
    Flag::value("envoy-tunneling-port", "PORT", "0", "Open Envoy's HTTP CONNECT listener, unless 0");
pub const LOG_DEBUG: Flag = Flag::boolean("log-debug", false, "Log more");
pub const LOG_FORMAT: Flag = Flag::value("log-format", "FORMAT", "JSON", "JSON or Console");
pub const METRICS_ADDRESS: Flag = Flag::value(
    "metrics-bind-address",
    "ADDRESS",
    ":8080",
    "Serve /metrics and /healthz over HTTP, unless 0",
);

pub const FLAGS: FlagSet = FlagSet {
    flags: &[
        LB_NAME,
        LB_NAMESPACE,
        NAMESPACED,
        EXPOSE_KEY,
        SNI_PORT,
        TUNNELING_PORT,
        LOG_DEBUG,
        LOG_FORMAT,
        KUBECONFIG,
        METRICS_ADDRESS,
    ],
    ignored_booleans: &[],
    ignored_values: &[],
};

/// Envoy answers health checks here. Being always open, it keeps the front's list from ever being empty.
const HEALTH: Listener = Listener { name: "healthz", port: 8002 };

/// One of Envoy's own ports, which is open whatever is exposed.
#[derive(Clone, Copy, Debug)]
pub struct Listener {
    pub name: &'static str,
    pub port: u16,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub name: String,
    pub namespace: String,
    pub is_namespaced: bool,
    pub expose_key: String,
    pub listeners: Vec<Listener>,
}

impl Options {
    pub fn parse(args: &[String]) -> Result<Self, Error> {
        let values = FLAGS.parse(args)?;
        let expose_key =
            values.optional(EXPOSE_KEY).ok_or_else(|| values.invalid(EXPOSE_KEY, "an annotation's key"))?;
        Ok(Self {
            name: label(&values, LB_NAME)?,
            namespace: label(&values, LB_NAMESPACE)?,
            is_namespaced: values.boolean(NAMESPACED),
            expose_key: expose_key.into(),
            listeners: listeners(&values)?,
        })
    }

    pub fn is_front(&self, service: &Meta) -> bool {
        *service.name == self.name && *service.namespace == self.namespace
    }
}

fn label(values: &Values, flag: Flag) -> Result<String, Error> {
    let text = values.text(flag);
    if is_label(text) { Ok(text.into()) } else { Err(values.invalid(flag, "a lower-case DNS label")) }
}

fn listeners(values: &Values) -> Result<Vec<Listener>, Error> {
    const EXPECTED: &str = "a port from 1 to 65535, or 0";
    let mut listeners = vec![HEALTH];
    for (name, flag) in [("sni-listener", SNI_PORT), ("tunneling-listener", TUNNELING_PORT)] {
        // As upstream, a negative number turns the listener off too.
        let number = values.parsed::<i64>(flag, EXPECTED)?.max(0);
        let port = u16::try_from(number).map_err(|_| values.invalid(flag, EXPECTED))?;
        if let Some(other) = listeners.iter().find(|other| other.port == port) {
            return Err(values.invalid(flag, &format!("another port than that of {}", other.name)));
        }
        listeners.extend((port != 0).then_some(Listener { name, port }));
    }
    Ok(listeners)
}

pub fn parse_command(args: &[String]) -> Result<Command, program::Error> {
    Options::parse(args)?;
    let values = FLAGS.parse(args)?;
    let json = match values.text(LOG_FORMAT).to_ascii_lowercase().as_str() {
        "console" => false,
        "json" => true,
        _ => return Err(values.invalid(LOG_FORMAT, "JSON or Console").into()),
    };
    let address = plain_address(&values, METRICS_ADDRESS)?;
    Ok(Command::Run(Settings {
        cluster: ClusterAccess::by_kubeconfig(&values),
        elects: false,
        listeners: split_serving(address, address, false),
        logging: Logging { verbosity: if values.boolean(LOG_DEBUG) { 4 } else { 0 }, json },
    }))
}
