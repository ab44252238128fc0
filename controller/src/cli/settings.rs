//! What the command line asks of the process, as opposed to the program that runs in it.

use std::num::NonZeroU8;
use std::path::PathBuf;

use http::Uri;

use super::serving::{plain_address, secure_serving, split_serving};
use super::{Failure, VERSION, cluster, endpoints, logging};
use crate::providers::equinix::config::flags as equinix;
use crate::providers::{nodeport, paperlb};
use crate::runtime::ccm::{self, table};
use crate::runtime::flags::{FlagSet, Values};
use crate::service::pre_delete;

struct Program {
    name: &'static str,
    about: &'static str,
    flags: FlagSet,
    environment: &'static str,
    settings: fn(name: &str, args: &[String]) -> Result<Command, Failure>,
}

const PROGRAMS: &[Program] = &[
    Program {
        name: "cloudscale",
        about: "The cloud controller manager for cloudscale.ch",
        flags: table::FLAGS,
        environment: "CLOUDSCALE_ACCESS_TOKEN (required), CLOUDSCALE_API_URL, CLOUDSCALE_API_TIMEOUT",
        settings: |name, args| cloud_controller_manager(&table::FLAGS, name, args),
    },
    Program {
        name: "equinix",
        about: "The cloud controller manager for Equinix Metal",
        flags: equinix::FLAGS,
        environment: "METAL_API_KEY, METAL_PROJECT_ID, METAL_LOAD_BALANCER and upstream's other METAL_ and PACKET_ \
                      variables\n  METAL_API_URL, METAL_LBAAS_URL, METAL_IAM_URL",
        settings: |name, args| cloud_controller_manager(&equinix::FLAGS, name, args),
    },
    Program {
        name: "paperlb",
        about: "Gives Services ports on a proxy that is programmed over HTTP",
        flags: paperlb::options::FLAGS,
        environment: "",
        settings: paperlb,
    },
    Program {
        name: "nodeport",
        about: "Opens the ports of exposed Services on one shared Service, for Kubermatic's nodeport-proxy",
        flags: nodeport::options::FLAGS,
        environment: "",
        settings: nodeport,
    },
    Program {
        name: "pre-delete",
        about: "The chart's uninstall hook: lets deletions finish, then stops the controller's pods",
        flags: pre_delete::FLAGS,
        environment: "",
        settings: pre_delete,
    },
];

pub enum Command {
    Print(String),
    Run(Box<Settings>),
}

pub struct Settings {
    pub program: String,
    pub args: Vec<String>,
    pub cluster: cluster::Settings,
    /// Whether the program takes a Lease.
    pub elects: bool,
    pub endpoints: Vec<endpoints::Settings>,
    pub logging: logging::Settings,
}

impl Command {
    pub fn parse(args: Vec<String>) -> Result<Self, Failure> {
        let program = PROGRAMS.iter().find(|program| args.first().is_some_and(|name| name == program.name));
        let has = |spellings: &[&str]| args.iter().any(|arg| spellings.contains(&arg.as_str()));
        if has(&["-h", "--help", "-help"]) {
            return Ok(Self::Print(program.map_or_else(overview, Program::help)));
        }
        if has(&["--version", "-version", "--version=true", "--version=raw"]) {
            return Ok(Self::Print(format!("lbsim-controller {VERSION}")));
        }
        let Some(program) = program else {
            let names: Vec<_> = PROGRAMS.iter().map(|program| program.name).collect();
            return Err(Failure::Config(format!(
                "the first argument must be a program: {}",
                names.join(", ")
            )));
        };
        (program.settings)(program.name, &args[1..])
    }
}

fn overview() -> String {
    let programs: String =
        PROGRAMS.iter().map(|entry| format!("  {:12}{}\n", entry.name, entry.about)).collect();
    format!(
        "A Kubernetes LoadBalancer controller\n\n\
         Usage: lbsim-controller PROGRAM [FLAGS]\n       lbsim-controller --version\n\n\
         Programs:\n{programs}\n\
         `lbsim-controller PROGRAM --help` lists a program's flags."
    )
}

impl Program {
    fn help(&self) -> String {
        let Self { name, about, environment, .. } = self;
        let own = if environment.is_empty() { String::new() } else { format!("  {environment}\n") };
        format!(
            "{about}\n\nUsage: lbsim-controller {name} [FLAGS]\n\n{}\n\
             Environment:\n{own}  HTTP_PROXY, HTTPS_PROXY, NO_PROXY, SSL_CERT_FILE, SSL_CERT_DIR",
            self.flags.help()
        )
    }
}

fn cloud_controller_manager(flags: &FlagSet, name: &str, args: &[String]) -> Result<Command, Failure> {
    // The program parses these again, but a mistake should show before anything is opened.
    let values = flags.parse(args)?;
    let options = ccm::Options::read(&values)?;
    // A dry run is often started beside the controller that has the port.
    let serves = !options.dry_run || values.is_given(table::SECURE_PORT);
    Ok(Command::Run(Box::new(Settings {
        program: name.to_owned(),
        args: args.to_vec(),
        cluster: cluster::Settings {
            kubeconfig: values.optional(table::KUBECONFIG).map(PathBuf::from),
            server: values.optional(table::MASTER).map(master).transpose()?,
            fallback: values.optional(table::FALLBACK_MASTER).map(fallback_master).transpose()?,
        },
        elects: options.leader.is_some(),
        endpoints: secure_serving(&values)?.into_iter().filter(|_| serves).collect(),
        logging: logging::Settings {
            verbosity: values.parsed(table::VERBOSITY, "a number from 0 to 255")?,
            json: match values.text(table::LOGGING_FORMAT) {
                "text" => false,
                "json" => true,
                _ => return Err(values.invalid(table::LOGGING_FORMAT, "text or json").into()),
            },
        },
    })))
}

fn paperlb(name: &str, args: &[String]) -> Result<Command, Failure> {
    use paperlb::options::{self, Options};

    // Only the program knows its own namespace.
    let elects = Options::parse(args, "default")?.leader.is_some();
    let values = options::FLAGS.parse(args)?;
    if values.boolean(options::PRINT_CRDS) {
        return paperlb::crds::yaml().map(Command::Print).map_err(|error| Failure::Config(error.to_string()));
    }
    let verbosity = match values.text(options::LOG_LEVEL).to_ascii_lowercase().as_str() {
        "info" | "error" | "panic" => 0,
        "debug" => 4,
        _ => values
            .parsed::<NonZeroU8>(options::LOG_LEVEL, "debug, info, error or a number from 1")?
            .get()
            .saturating_add(3),
    };
    let json = match values.text(options::LOG_ENCODER) {
        "console" => false,
        "json" => true,
        _ => return Err(values.invalid(options::LOG_ENCODER, "console or json").into()),
    };
    let (health, metrics) =
        (plain_address(&values, options::PROBE_ADDRESS)?, plain_address(&values, options::METRICS_ADDRESS)?);
    Ok(Command::Run(Box::new(Settings {
        program: name.to_owned(),
        args: args.to_vec(),
        cluster: by_kubeconfig(&values),
        elects,
        endpoints: split_serving(health, metrics, values.boolean(options::METRICS_SECURE)),
        logging: logging::Settings { verbosity, json },
    })))
}

fn nodeport(name: &str, args: &[String]) -> Result<Command, Failure> {
    use nodeport::options::{self, Options};

    Options::parse(args)?;
    let values = options::FLAGS.parse(args)?;
    let json = match values.text(options::LOG_FORMAT).to_ascii_lowercase().as_str() {
        "console" => false,
        "json" => true,
        _ => return Err(values.invalid(options::LOG_FORMAT, "JSON or Console").into()),
    };
    let address = plain_address(&values, options::METRICS_ADDRESS)?;
    Ok(Command::Run(Box::new(Settings {
        program: name.to_owned(),
        args: args.to_vec(),
        cluster: by_kubeconfig(&values),
        elects: false,
        endpoints: split_serving(address, address, false),
        logging: logging::Settings {
            verbosity: if values.boolean(options::LOG_DEBUG) { 4 } else { 0 },
            json,
        },
    })))
}

fn pre_delete(name: &str, args: &[String]) -> Result<Command, Failure> {
    pre_delete::Options::parse(args)?;
    Ok(Command::Run(Box::new(Settings {
        program: name.to_owned(),
        args: args.to_vec(),
        cluster: by_kubeconfig(&pre_delete::FLAGS.parse(args)?),
        elects: false,
        endpoints: Vec::new(),
        logging: logging::Settings { verbosity: 0, json: false },
    })))
}

fn by_kubeconfig(values: &Values) -> cluster::Settings {
    let kubeconfig = values.optional(table::KUBECONFIG).map(PathBuf::from);
    cluster::Settings { kubeconfig, ..cluster::Settings::default() }
}

fn fallback_master(text: &str) -> Result<Uri, Failure> {
    let problem = "--fallback-master must be an https:// URL without a user or password";
    master(text)
        .ok()
        .filter(|url| url.scheme_str() == Some("https"))
        .ok_or_else(|| Failure::Config(problem.into()))
}

fn master(text: &str) -> Result<Uri, Failure> {
    let usable = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")) && !text.contains('@');
    let problem = "--master must be an http:// or https:// URL without a user or password";
    text.parse().ok().filter(usable).ok_or_else(|| Failure::Config(problem.into()))
}
