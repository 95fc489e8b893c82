//! HTTP clients: made on first use, shared so that connections are kept, and set up for proxies and a custom CA.

use std::{collections::HashMap, net::IpAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use reqwest::{Certificate, Client, NoProxy, Proxy, RequestBuilder, Url, redirect::Policy};
use serde_json::Value;

use crate::config::Config;

#[derive(Clone, Default)]
pub struct Http(Arc<Mutex<HashMap<Setup, Client>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Setup {
    /// Loading the root certificates takes longer than the rest of a start, and fails where there are none.
    tls: bool,
    follows_redirects: bool,
    /// For http and for https.
    proxies: [Option<String>; 2],
}

impl Http {
    /// A client for `url` that follows redirects.
    pub fn client(&self, config: &Config, url: &str) -> Result<Client> {
        self.get(config, &parse_url(url)?, true)
    }

    /// A client for a request that carries a key, which a redirect must not take elsewhere.
    pub fn private(&self, config: &Config, url: &Url) -> Result<Client> {
        self.get(config, url, false)
    }

    fn get(&self, config: &Config, url: &Url, follows_redirects: bool) -> Result<Client> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let here = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified());
        let proxies = ["http_proxy", "https_proxy"].map(|name| {
            let named = variable(config, name).or_else(|| variable(config, "all_proxy"));
            named.or(config.settings.http_proxy.as_deref()).filter(|_| !here).map(String::from)
        });
        let socks = proxies[usize::from(url.scheme() == "https")].as_ref().is_some_and(|it| it.starts_with("socks"));
        ensure!(!socks, "a SOCKS proxy is not supported; give an HTTP one in HTTPS_PROXY and HTTP_PROXY");
        let secure_proxy = proxies[0].as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        let tls = url.scheme() == "https" || secure_proxy || follows_redirects && !here;
        let setup = Setup { tls, follows_redirects, proxies };
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&setup) {
            return Ok(client.clone());
        }
        let client = build(config, &setup)?;
        clients.insert(setup, client.clone());
        Ok(client)
    }
}

fn variable<'a>(config: &'a Config, name: &str) -> Option<&'a str> {
    config.env.get(name).or(config.env.get(&name.to_uppercase()))
}

fn build(config: &Config, setup: &Setup) -> Result<Client> {
    // It fails only when the embedding program has already chosen one.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far smaller and quicker to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("pi-lua/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30))
        .tcp_nodelay(true)
        .redirect(if setup.follows_redirects { Policy::default() } else { Policy::none() })
        .no_proxy();
    let [plain, secure] = &setup.proxies;
    for proxy in [plain.as_ref().map(Proxy::http), secure.as_ref().map(Proxy::https)].into_iter().flatten() {
        // The address may hold a password, so the error does not quote it.
        let proxy = proxy.map_err(|_| anyhow!("the proxy's address is not a URL"))?;
        builder = builder.proxy(proxy.no_proxy(variable(config, "no_proxy").and_then(NoProxy::from_string)));
    }
    if !setup.tls {
        return Ok(builder.tls_certs_only([]).build()?);
    }
    for name in ["PI_EXTRA_CA_CERTS", "NODE_EXTRA_CA_CERTS"] {
        let Some(path) = config.env.get(name) else { continue };
        let read = || -> Result<_> {
            let roots = Certificate::from_pem_bundle(&std::fs::read(config.dirs.expand(path, &config.dirs.cwd))?)?;
            ensure!(!roots.is_empty(), "it holds no PEM certificate");
            Ok(roots)
        };
        builder = builder.tls_certs_merge(read().with_context(|| format!("cannot use {name}={path}"))?);
    }
    builder
        .build()
        .context("cannot set up TLS; where the system has no root certificates, name some in PI_EXTRA_CA_CERTS")
}

pub fn parse_url(url: &str) -> Result<Url> {
    let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    parsed.context("the address is not an http:// or https:// URL")
}

/// The root of an error, which is the part that says what happened. It has no URL, which may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

/// Fetches a small JSON document.
pub(super) async fn json(request: RequestBuilder, limit: Duration) -> Result<Value> {
    let response = request.timeout(limit).send().await.map_err(|error| anyhow!(cause(error)))?;
    ensure!(response.status().is_success(), "status {}", response.status());
    let body = response.bytes().await.map_err(|error| anyhow!(cause(error)))?;
    serde_json::from_slice(&body).context("the answer is not JSON")
}
