//! The authorization code flow with PKCE.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::browser::Callback;
use super::discovery::{Authority, exchange};
use super::grant::{Grant, union};
use super::{Challenge, Login};
use crate::mcp::config::{Address, OAuth};
use crate::mcp::string;
use crate::text;

const PATIENCE: Duration = Duration::from_secs(600);
const METHODS: &str = "token_endpoint_auth_methods_supported";

/// A login that waits for the user.
pub struct Attempt<'a> {
    /// The page for the user to open.
    pub url: Url,
    login: &'a Login,
    authority: Authority,
    grant: Grant,
    callback: Callback,
    state: String,
    verifier: String,
}

impl<'a> Attempt<'a> {
    pub async fn begin(address: &Address, login: &'a Login, challenge: &Challenge) -> Result<Self> {
        let authority = Authority::find(address, challenge, &login.http).await?;
        let has_pkce = authority.supports("code_challenge_methods_supported", "S256");
        ensure!(has_pkce != Some(false), "its authorization server lacks PKCE with S256");
        let mut url = authority.endpoint("authorization_endpoint")?;
        let callback = Callback::listen(address.oauth.callback_port).await?;
        let mut grant = Grant {
            token_endpoint: authority.endpoint("token_endpoint")?.into(),
            resource: authority.resource.clone(),
            scope: scope(&address.oauth, challenge, &authority, &login.grant()?),
            ..Grant::default()
        };
        identify(&mut grant, &address.oauth, &authority, &callback.url, login).await?;
        let (state, verifier) = (random()?, random()?);
        let fields = [
            ("response_type", "code"),
            ("client_id", &grant.client_id),
            ("redirect_uri", &callback.url),
            ("state", &state),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
            ("code_challenge_method", "S256"),
            ("resource", &grant.resource),
            ("scope", &grant.scope),
        ];
        url.query_pairs_mut().extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()));
        Ok(Self { url, login, authority, grant, callback, state, verifier })
    }

    /// `pasted` may bring the address that a browser on another machine was sent to.
    pub async fn finish(mut self, pasted: impl Future<Output = String>) -> Result<()> {
        let redirect = tokio::select! {
            redirect = self.callback.wait_for(&self.state) => redirect?,
            pasted = pasted => Url::parse(pasted.trim()).context("that is not an address")?,
            () = tokio::time::sleep(PATIENCE) => bail!("nobody logged in within ten minutes"),
        };
        let code = self.code_in(&redirect)?;
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &self.callback.url),
            ("code_verifier", &self.verifier),
        ];
        self.grant.redeem(&fields, &self.login.http).await?;
        self.login.save(self.grant).await
    }

    fn code_in(&self, redirect: &Url) -> Result<String> {
        let mut fields: HashMap<_, _> = redirect.query_pairs().into_owned().collect();
        ensure!(fields.get("state") == Some(&self.state), "that address is from another login");
        let metadata = &self.authority.metadata;
        let is_from_issuer = match fields.get("iss") {
            Some(issuer) => metadata.get("issuer").is_none_or(|expected| expected == issuer),
            None => metadata["authorization_response_iss_parameter_supported"] != true,
        };
        ensure!(is_from_issuer, "the answer is not from the authorization server that was asked");
        fields.remove("code").ok_or_else(|| {
            let reason = fields.get("error_description").or(fields.get("error"));
            anyhow!("the login was refused: {}", text::one_line(reason.map_or("", |r| r), 200))
        })
    }
}

/// What the server asks for, and all that was wanted before, unless the user has chosen.
fn scope(options: &OAuth, challenge: &Challenge, authority: &Authority, earlier: &Grant) -> String {
    if let Some(chosen) = &options.scopes {
        return chosen.clone();
    }
    let listed = || {
        if earlier.scope.is_empty() { authority.resource_scopes.join(" ") } else { String::new() }
    };
    let scope = union(&challenge.scope.clone().unwrap_or_else(listed), &earlier.scope);
    match authority.supports("scopes_supported", "offline_access") {
        // On its own it would replace the server's default scopes.
        Some(true) if !scope.is_empty() => union(&scope, "offline_access"),
        _ => scope,
    }
}

/// As the client that the user set up, or else as a newly registered one.
async fn identify(
    grant: &mut Grant,
    options: &OAuth,
    authority: &Authority,
    redirect: &str,
    login: &Login,
) -> Result<()> {
    let supported = |method| authority.supports(METHODS, method);
    grant.posts_secret = supported("client_secret_basic") == Some(false);
    let takes_documents = authority.metadata["client_id_metadata_document_supported"] == true;
    let document = options.client_metadata_url.as_ref().filter(|_| takes_documents);
    if let Some(id) = options.client_id.as_ref().or(document) {
        grant.client_id.clone_from(id);
        grant.client_secret = options.client_secret.as_ref().map(|secret| secret.expose().into());
        return Ok(());
    }
    let advice =
        "register a client with it, and put its id in the entry as \"oauth\": {\"clientId\": …}";
    let url = authority
        .endpoint("registration_endpoint")
        .map_err(|error| anyhow!("{error}; {advice}"))?;
    let methods = ["none", "client_secret_basic", "client_secret_post"];
    let client = json!({
        "client_name": "agent",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": methods.into_iter().find(|m| supported(m) == Some(true)).unwrap_or("none"),
    });
    let (status, reply) =
        exchange(&url, login.http.client()?.post(url.clone()).json(&client)).await?;
    let refused = || format!("its authorization server refused us (HTTP {status}); {advice}");
    grant.client_id = reply["client_id"].as_str().with_context(refused)?.into();
    let method = "token_endpoint_auth_method";
    let method = string(reply.get(method).unwrap_or(&client[method]));
    grant.client_secret =
        reply["client_secret"].as_str().filter(|_| method != "none").map(Into::into);
    grant.posts_secret = method == "client_secret_post";
    Ok(())
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a random code: {error}"))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
