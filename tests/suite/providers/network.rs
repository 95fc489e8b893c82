//! Proxies and a custom CA. `models.localhost` is loopback, and yet not a name that bypasses a proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use crate::support::{Model, Sandbox, assert_has, assert_lacks, ending, frame};

/// A certificate for 127.0.0.1 and models.localhost with its key, and the CA that signed it. Both are for tests alone.
const SERVER: &[u8] = include_bytes!("fixtures/server.pem");
const CA: &[u8] = include_bytes!("fixtures/ca.pem");

fn aim(sandbox: &Sandbox, url: &str) {
    sandbox
        .put_agent("models.toml", format!("providers.mock = {{ baseUrl = \"{url}\", apiKey = \"the-secret-key\" }}"));
}

fn read_head(reader: &mut impl BufRead) -> String {
    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

/// Serves one answer over TLS, as a server or as a proxy that was asked to CONNECT to one.
fn serve_tls(mut socket: TcpStream, heads: &mpsc::Sender<String>) -> io::Result<()> {
    let mut first = [0];
    if socket.peek(&mut first)? == 1 && first == *b"C" {
        _ = heads.send(read_head(&mut BufReader::new(&socket)));
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    }
    let (chain, key) =
        (CertificateDer::from_pem_slice(SERVER).unwrap(), PrivateKeyDer::from_pem_slice(SERVER).unwrap());
    #[expect(deprecated, reason = "it picks ring, the one provider that is built")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![chain], key).unwrap();
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(Arc::new(config)).unwrap(), socket));
    let head = read_head(&mut stream);
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.read_exact(&mut vec![0; length.ok_or(io::ErrorKind::UnexpectedEof)?])?;
    _ = heads.send(head);
    let body = [frame(json!({"content": "secure"})), ending("stop").concat()].concat();
    write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    stream.get_mut().flush()
}

/// The port, and the head of each request that arrives there.
fn start_tls() -> (u16, mpsc::Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(serve_tls(socket, &sender))));
    (port, heads)
}

#[test]
fn a_server_with_a_private_ca_is_trusted_only_once_that_ca_is_named() {
    let (mut sandbox, (port, heads)) = (Sandbox::new(), start_tls());
    aim(&sandbox, &format!("https://127.0.0.1:{port}/v1"));
    sandbox.run(&["-p", "hi"]).fails("PI_EXTRA_CA_CERTS");
    sandbox.set_env("PI_EXTRA_CA_CERTS", sandbox.put("empty.pem", ""));
    sandbox.run(&["-p", "hi"]).fails("holds no PEM certificate");
    assert!(heads.try_recv().is_err());

    sandbox.env.remove("PI_EXTRA_CA_CERTS");
    for name in ["PI_EXTRA_CA_CERTS", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
        sandbox.set_env(name, sandbox.put("ca.pem", CA));
        assert_eq!(sandbox.run(&["-p", "hi"]).ok().stdout, "secure\n");
        sandbox.env.remove(name);
    }
}

#[test]
fn https_goes_through_the_proxy_in_a_tunnel_that_hides_the_key_from_it() {
    let (mut sandbox, (port, heads)) = (Sandbox::new(), start_tls());
    aim(&sandbox, &format!("https://models.localhost:{port}/v1"));
    sandbox.set_env("PI_EXTRA_CA_CERTS", sandbox.put("ca.pem", CA));
    sandbox.set_env("HTTPS_PROXY", format!("http://me:word@127.0.0.1:{port}"));
    assert_eq!(sandbox.run(&["-p", "hi"]).ok().stdout, "secure\n");
    let [connect, request] = [(); 2].map(|()| heads.try_recv().unwrap());
    assert_has(&connect, &format!("CONNECT models.localhost:{port} "));
    assert_has(&connect, "Basic bWU6d29yZA==");
    assert_lacks(connect, "the-secret-key");
    assert_has(&request, "Bearer the-secret-key");
    assert_lacks(request, "Basic");
}

#[test]
fn http_goes_through_the_proxy_of_a_variable_or_the_setting_but_loopback_never_does() {
    let (mut sandbox, proxy) = (Sandbox::new(), Model::start());
    sandbox.settings(json!({"httpProxy": proxy.origin()}));
    sandbox.run(&["-p", "hi"]).ok();
    assert_eq!((sandbox.model.requests().len(), proxy.requests().len()), (1, 0));

    let url = sandbox.model.url().replace("127.0.0.1", "models.localhost");
    aim(&sandbox, &url);
    sandbox.run(&["-p", "hi"]).ok();
    assert_eq!(proxy.last().path, format!("{url}/chat/completions"));

    let other = Model::start();
    sandbox.set_env("http_proxy", other.origin().trim_start_matches("http://"));
    sandbox.run(&["-p", "hi"]).ok();
    assert_eq!((proxy.requests().len(), other.requests().len()), (1, 1));

    sandbox.set_env("http_proxy", other.origin().replace("http://", "socks5://me:password@"));
    assert_lacks(sandbox.run(&["-p", "hi"]).fails("SOCKS").stderr, "password");
}

#[test]
fn a_connection_that_closes_before_any_response_is_no_failure() {
    let (sandbox, listener) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    sandbox.settings(json!({"retry": {"enabled": false}}));
    aim(&sandbox, &format!("http://{}/v1", listener.local_addr().unwrap()));
    let mock = sandbox.model.origin().replace("http://", "");
    std::thread::spawn(move || {
        read_head(&mut BufReader::new(listener.accept()?.0));
        let (client, server) = (listener.accept()?.0, TcpStream::connect(mock)?);
        std::thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &server, &mut &client));
            io::copy(&mut &client, &mut &server).and_then(|_| server.shutdown(std::net::Shutdown::Both))
        })
    });
    let run = sandbox.run(&["-p", "hi"]).ok();
    assert_eq!((&*run.stdout, &*run.stderr), ("done\n", ""));
}
