//! The keys, certificates and token of one control plane.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::CertificateDer;
use serde_json::{Value, json};

use super::Error;
use crate::real::process;

pub const CA: &str = "ca.pem";
pub const SERVER_CERTIFICATE: &str = "server.pem";
pub const SERVER_KEY: &str = "server.key";
pub const SIGNING_KEY: &str = "service-accounts.key";
pub const VERIFYING_KEY: &str = "service-accounts.pub";
pub const TOKENS: &str = "tokens.csv";
pub const KUBECONFIG: &str = "kubeconfig";

pub struct Credentials {
    pub ca_pem: String,
    pub ca_der: CertificateDer<'static>,
    pub token: String,
}

impl Credentials {
    /// Makes fresh ones, and writes the files that the programs read into `directory`.
    pub fn create(directory: &Path, url: &str) -> Result<Self, Error> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "lbsim control plane");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let (server_key, account_key) = (KeyPair::generate()?, KeyPair::generate()?);
        let names = ["127.0.0.1".to_owned(), "localhost".to_owned()];
        let server = CertificateParams::new(names)?.signed_by(&server_key, &authority)?;

        #[expect(clippy::disallowed_methods, reason = "a secret must not follow from a seed")]
        let token = format!("{:032x}", rand::random::<u128>());
        let credentials = Self { ca_pem: authority.pem(), ca_der: authority.der().clone(), token };
        let files = [
            (CA, credentials.ca_pem.clone()),
            (SERVER_CERTIFICATE, server.pem()),
            (SERVER_KEY, server_key.serialize_pem()),
            (SIGNING_KEY, account_key.serialize_pem()),
            (VERIFYING_KEY, account_key.public_key_pem()),
            (TOKENS, format!("{},admin,admin,system:masters\n", credentials.token)),
            (KUBECONFIG, format!("{:#}\n", credentials.kubeconfig(url))),
        ];
        for (name, content) in files {
            let path = directory.join(name);
            fs::write(&path, content).map_err(process::Error::io(format!("write {}", path.display())))?;
        }
        Ok(credentials)
    }

    fn kubeconfig(&self, url: &str) -> Value {
        let authority = BASE64_STANDARD.encode(&self.ca_pem);
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lbsim", "cluster": {"server": url, "certificate-authority-data": authority}}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "lbsim", "context": {"cluster": "lbsim", "user": "admin"}}],
            "current-context": "lbsim",
        })
    }
}
