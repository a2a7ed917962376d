//! Who may come in. The token keeps other users out. `Host` and `Origin` keep out the pages of other
//! sites, which a browser lets reach loopback, also under a name of theirs that resolves to it.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, HeaderValue, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;
use url::Url;

use super::http::{Refusal, query_field};
use crate::text::{Secret, one_line};

pub struct Gate {
    /// None lets everyone in.
    token: Option<Secret>,
    origins: Vec<String>,
}

impl Gate {
    pub fn new(token: Option<Secret>, origins: &[String]) -> Result<Self> {
        let is_sendable = |token: &Secret| token.expose().bytes().all(|b| b.is_ascii_graphic());
        ensure!(token.iter().all(is_sendable), "the token may hold only ASCII, and no spaces");
        let origins = origins.iter().map(|typed| {
            let origin = typed.trim().trim_end_matches('/').to_lowercase();
            let is_origin = |url: Url| url.has_host() && matches!(url.path(), "" | "/");
            ensure!(
                origin == "null"
                    || (!origin.contains('*') && Url::parse(&origin).is_ok_and(is_origin)),
                "\"{typed}\" is no origin; name one in full, like https://app.example.com or \
                 tauri://localhost"
            );
            Ok(origin)
        });
        Ok(Self { token, origins: origins.collect::<Result<_>>()? })
    }

    /// `local` is the address that the request came to. Returns the origin that is to be granted
    /// access, if it is another site's.
    pub fn check_source(
        &self,
        request: &Parts,
        local: IpAddr,
    ) -> Result<Option<HeaderValue>, Refusal> {
        let header =
            |name| request.headers.get(name).map(|v| String::from_utf8_lossy(v.as_bytes()));
        let host = header(HOST).unwrap_or_default().to_lowercase();
        if !host.parse().is_ok_and(|host| self.is_own(&host, local)) {
            let host = one_line(&host, 100);
            return Err(forbidden(format!(
                "this server does not go by the name \"{host}\". If it should, as behind a proxy, \
                 start it with --allow-origin https://{host}"
            )));
        }
        match header(ORIGIN).map(|origin| origin.to_lowercase()) {
            Some(origin) if self.origins.contains(&origin) => {
                Ok(request.headers.get(ORIGIN).cloned())
            }
            Some(origin) if origin.strip_prefix("http://") != Some(&host) => {
                let origin = one_line(&origin, 100);
                Err(forbidden(format!(
                    "pages from {origin} may not use this server. If they should, start it with \
                     --allow-origin {origin}"
                )))
            }
            _ => Ok(None),
        }
    }

    /// Any port will do, since a tunnel changes it.
    fn is_own(&self, host: &Authority, local: IpAddr) -> bool {
        let name = host.host();
        let is_listed =
            |origin: &String| Url::parse(origin).is_ok_and(|o| o.host_str() == Some(name));
        let is_this_machine = |ip: IpAddr| ip.is_loopback() || ip == local.to_canonical();
        name == "localhost"
            || name.trim_matches(['[', ']']).parse().is_ok_and(is_this_machine)
            || self.origins.iter().any(is_listed)
    }

    pub fn check_token(&self, request: &Parts) -> Result<(), Refusal> {
        let Some(token) = &self.token else { return Ok(()) };
        let header = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let bearer = header.and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let given = bearer.map(|(_, given)| given.trim().to_owned());
        let given = given.or_else(|| query_field(&request.uri, "token")).unwrap_or_default();
        if given.as_bytes().ct_eq(token.expose().as_bytes()).into() {
            return Ok(());
        }
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized").advising(
            "Send the server's token as \"Authorization: Bearer TOKEN\" or as ?token=TOKEN. It is \
             the one given with --token, or else is in ~/.openjiuwen/web/PORT.token",
        ))
    }
}

fn forbidden(advice: String) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, "forbidden").advising(advice)
}
