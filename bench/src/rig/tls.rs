//! A certificate for loopback, with an RSA key as AWS's endpoints have.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, StreamOwned};

const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";

pub struct Tls {
    pub server: Arc<ServerConfig>,
    client: Arc<ClientConfig>,
    /// The system's roots and ours, since reading all of them is part of a real start.
    pub roots: PathBuf,
}

impl Tls {
    #[allow(deprecated, reason = "ring is what Landfall builds with")]
    pub fn new(folder: &Path) -> Result<Self> {
        let leaf = "-CA root.pem -CAkey root.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";
        for (name, options) in [("root", "-addext keyUsage=keyCertSign"), ("leaf", leaf)] {
            let arguments = format!(
                "req -x509 -newkey rsa:2048 -noenc -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
            );
            let openssl = Command::new("openssl").args(arguments.split(' ')).current_dir(folder).output();
            let output = openssl.context("cannot run openssl")?;
            ensure!(output.status.success(), "openssl: {}", String::from_utf8_lossy(&output.stderr));
        }
        let (root, roots) = (fs::read(folder.join("root.pem"))?, folder.join("roots.pem"));
        let mut trusted = RootCertStore::empty();
        trusted.add(CertificateDer::from_pem_slice(&root)?)?;
        fs::write(&roots, [fs::read(SYSTEM_ROOTS).context(SYSTEM_ROOTS)?, root].concat())?;

        // Every contender offers this group first. Preferring another would cost each a round trip.
        let ring = Arc::new(CryptoProvider { kx_groups: vec![kx_group::X25519], ..ring::default_provider() });
        let server = ServerConfig::builder_with_provider(ring.clone()).with_safe_default_protocol_versions()?;
        let client = ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions()?;
        let chain = vec![CertificateDer::from_pem_file(folder.join("leaf.pem"))?];
        let key = PrivateKeyDer::from_pem_file(folder.join("leaf.key"))?;
        Ok(Self {
            server: Arc::new(server.with_no_client_auth().with_single_cert(chain, key)?),
            client: Arc::new(client.with_root_certificates(trusted).with_no_client_auth()),
            roots,
        })
    }

    pub fn connect(&self, address: SocketAddr) -> Result<StreamOwned<ClientConnection, TcpStream>> {
        let connection = ClientConnection::new(self.client.clone(), Ipv4Addr::LOCALHOST.into())?;
        Ok(StreamOwned::new(connection, super::http::connect(address)?))
    }
}
