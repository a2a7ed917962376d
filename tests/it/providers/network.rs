//! TLS, proxies and redirects.

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::fixture::*;
use crate::support::*;

/// The address of a server that answers each request with "Hi".
fn serve_tls(certificate: &Certificate, key: &KeyPair) -> String {
    #[expect(deprecated, reason = "the only provider that is compiled in")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = Arc::new(
        config
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key)
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            std::thread::spawn(move || {
                stream.read_exact(&mut [0])?;
                let body = frames([said("Hi")]) + DONE;
                write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                )?;
                io::copy(&mut stream, &mut io::sink())
            });
        }
    });
    url
}

fn parameters(name: &str, is_ca: IsCa) -> CertificateParams {
    let mut parameters = CertificateParams::new([name.to_owned()]).unwrap();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.is_ca = is_ca;
    parameters
}

#[test]
fn certificates_are_checked_unless_the_user_says_otherwise() {
    let as_ca = || IsCa::Ca(BasicConstraints::Unconstrained);
    let authority =
        CertifiedIssuer::self_signed(parameters("ca.test", as_ca()), KeyPair::generate().unwrap())
            .unwrap();
    let key = KeyPair::generate().unwrap();
    let signed =
        serve_tls(&parameters("127.0.0.1", IsCa::NoCa).signed_by(&key, &authority).unwrap(), &key);
    let [own, misnamed] = ["127.0.0.1", "other.test"]
        .map(|name| parameters(name, as_ca()).self_signed(&key).unwrap());
    let world = World::new();
    for (name, pem) in [
        ("ca.pem", authority.pem()),
        ("own.pem", own.pem() + &misnamed.pem()),
        ("empty.pem", String::new()),
    ] {
        world.write(name, pem);
    }
    let run = |url: &str, name, value| {
        Finished::of(world.bare_agent().env(name, value).args(["run", "--api-base", url, "go"]))
    };
    assert_has(&run(&signed, "LLM_SSL_VERIFY", "").expect_code(1).stderr, "set LLM_SSL_CERT");
    assert_has(&run(&signed, "LLM_SSL_CERT", "own.pem").expect_code(1).stderr, "certificate");
    assert_has(
        &run(&signed, "LLM_SSL_CERT", "empty.pem").expect_code(1).stderr,
        "holds no certificate",
    );
    assert_lacks(&run(&signed, "LLM_SSL_CERT", "ca.pem").expect_code(0).stderr, "LLM_SSL");
    assert_has(
        &run(&signed, "LLM_SSL_VERIFY", "False").expect_code(0).stderr,
        "warning: LLM_SSL_VERIFY turns off",
    );
    let untrusted = run(&serve_tls(&own, &key), "LLM_SSL_CERT", "").expect_code(1);
    assert_has(&untrusted.stderr, "it is self-signed");
    run(&serve_tls(&own, &key), "LLM_SSL_CERT", "own.pem").expect_code(0);
    run(&serve_tls(&misnamed, &key), "LLM_SSL_CERT", "own.pem").expect_code(1);
}

#[test]
fn https_to_a_plain_server_points_to_http() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        stream
    });
    let world = World::new();
    world.settings(serde_json::json!({"contextWindow": 8192, "prices": {"input": 0, "output": 0}}));
    let run = Finished::of(world.bare_agent().args(["run", "--api-base", &url, "go"]));
    assert_has(&run.expect_code(1).stderr, "try http://");
    server.join().unwrap();
}

#[test]
fn this_machine_is_never_reached_through_a_proxy() {
    let (proxy, provider) = (Provider::replying([]), Provider::answering(|_| Reply::text("Hi")));
    let world = World::new();
    for base in [provider.url.clone(), provider.url.replace("127.0.0.1", "localhost")] {
        Finished::of(
            through(&world, &proxy, &base).env("http_proxy", &proxy.url).args(["run", "go"]),
        )
        .expect_code(0);
    }
    assert_eq!(proxy.requests().len(), 0);
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = Provider::replying([Reply::text("Hi")]);
    let redirect = |to: &str| with_header(refusal(307, "moved"), "Location", to);
    run_all([
        case("within", [redirect("/v2/chat/completions"), Reply::text("Hi")]).answers("Hi"),
        case("in a circle", [(); 6].map(|()| redirect("/again"))).fails("more than 5 times"),
        case("elsewhere", [redirect(&elsewhere.url)]).fails("where the key is not sent"),
    ]);
    assert_eq!(elsewhere.requests().len(), 0);
}
