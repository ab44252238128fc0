//! What generated scenarios can be about.

use crate::model::Keyword;

/// Something that generated scenarios can be about. All of them create and delete Services, and use names again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topic {
    /// Ports are added, removed, renamed and renumbered, and may be UDP or SCTP.
    Ports,
    /// Valid, invalid and misspelt annotations, source ranges and traffic policies.
    Settings,
    /// Services change their type and class.
    Types,
    /// Finalizers, annotations and the status are edited by hand.
    Tampering,
    /// Nodes come, go and change. Without this they join initialised, and the controller can leave them alone.
    Nodes,
    /// Others create, change and delete things at the provider, and addresses run out.
    Cloud,
    /// Requests and watches fail, and the controller is killed and restarted.
    Faults,
    /// Several replicas run, and the leader is killed.
    Replicas,
    /// Servers answer wrongly: short, stale and odd lists, a proxy's 404, refused tokens, rate limits, silent watches,
    /// and a token of another project.
    WrongAnswers,
    /// The cluster is put back to a snapshot, while the cloud stays as it is.
    Restores,
}

impl Keyword for Topic {
    const ALL: &'static [Self] = &[
        Self::Ports,
        Self::Settings,
        Self::Types,
        Self::Tampering,
        Self::Nodes,
        Self::Cloud,
        Self::Faults,
        Self::Replicas,
        Self::WrongAnswers,
        Self::Restores,
    ];

    fn word(self) -> &'static str {
        match self {
            Self::Ports => "ports",
            Self::Settings => "settings",
            Self::Types => "types",
            Self::Tampering => "tampering",
            Self::Nodes => "nodes",
            Self::Cloud => "cloud",
            Self::Faults => "faults",
            Self::Replicas => "replicas",
            Self::WrongAnswers => "wrong-answers",
            Self::Restores => "restores",
        }
    }
}
