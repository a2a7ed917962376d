//! Pull requests on GitCode and GitHub, whose APIs are much alike.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::Url;

use super::document::Fields;
use super::settings::Settings;
use crate::config::Environment;
use crate::net::{Http, read_json_body};
use crate::text::{self, Secret, Secrets};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 16 << 20;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 10;

struct Brand {
    name: &'static str,
    /// Of `config.yaml`.
    section: &'static str,
    host: &'static str,
    api: &'static str,
    variables: &'static [&'static str],
}

const GITCODE: Brand = Brand {
    name: "GitCode",
    section: "gitcode",
    host: "gitcode.com",
    api: "https://api.gitcode.com/api/v5",
    variables: &["GITCODE_ACCESS_TOKEN"],
};
const GITHUB: Brand = Brand {
    name: "GitHub",
    section: "github",
    host: "github.com",
    api: "https://api.github.com",
    variables: &["GITHUB_TOKEN", "GH_TOKEN"],
};

#[derive(Clone)]
pub struct Account {
    brand: &'static Brand,
    api: Url,
    has_own_api: bool,
    username: Option<String>,
    variable: String,
    token: Option<Secret>,
    /// Also those that are not used, which the model must not see either.
    pub all_tokens: Vec<Secret>,
}

impl Account {
    pub fn read_all(top: &Fields<'_>, environment: &Environment) -> Result<Vec<Self>> {
        [&GITCODE, &GITHUB].into_iter().map(|brand| Self::read(brand, top, environment)).collect()
    }

    fn read(brand: &'static Brand, top: &Fields<'_>, environment: &Environment) -> Result<Self> {
        let fields = top.section(brand.section)?;
        let fields = fields.expecting("username access_token access_token_env api_base");
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.query().is_none()
        };
        let address = |text: &str| Url::parse(text).ok().filter(is_plain);
        let api = fields.parsed("api_base", &format!("an address like {}", brand.api), address)?;
        let named = fields.text("access_token_env")?;
        let variables = named.as_deref().map_or(brand.variables.into(), |name| vec![name]);
        let values = |names: &[&str]| -> Vec<_> {
            names.iter().filter_map(|name| environment.get(name)).map(Secret::new).collect()
        };
        let written = fields.text("access_token")?.map(Secret::new);
        let usable: Vec<_> = written.into_iter().chain(values(&variables)).collect();
        Ok(Self {
            brand,
            has_own_api: api.is_some(),
            api: api.map_or_else(|| Url::parse(brand.api), Ok)?,
            username: fields.text("username")?,
            variable: variables[0].into(),
            token: usable.first().cloned(),
            all_tokens: [usable, values(brand.variables)].concat(),
        })
    }

    fn is_github(&self) -> bool {
        self.brand.name == GITHUB.name
    }

    fn serves(&self, host: &str) -> bool {
        let api = self.api.host_str().unwrap_or_default();
        // GitHub also takes ssh on port 443, under this prefix.
        let host = host.trim_start_matches("ssh.");
        [self.brand.host, api, api.trim_start_matches("api.")].contains(&host)
    }

    /// `user:token`, if the token is meant for `url` and would be safe on the way there.
    pub fn git_login(&self, url: &Url, fork_owner: Option<&str>) -> Option<String> {
        let (host, api) = (url.host_str()?, self.api.host_str()?);
        let is_its_own = [api, api.trim_start_matches("api.")].contains(&host);
        let is_safe = url.scheme() == "https" || url.origin() == self.api.origin();
        let token = self.token.as_ref().filter(|_| is_its_own && is_safe)?;
        let owner = fork_owner.or_else(|| url.path_segments()?.next());
        let usual = if self.is_github() { Some("x-access-token") } else { owner };
        Some(format!("{}:{}", self.username.as_deref().or(usual)?, token.expose()))
    }
}

/// What a remote's URL says: `https://HOST/OWNER/NAME.git`, or `git@HOST:OWNER/NAME`.
#[derive(Default)]
struct Address {
    host: Option<String>,
    owner: Option<String>,
    name: Option<String>,
}

impl Address {
    fn of(url: &str) -> Self {
        let spelled_out = match url.split_once(':') {
            Some((host, path)) if !url.contains("://") => format!("ssh://{host}/{path}"),
            _ => url.into(),
        };
        let Some(url) = Url::parse(&spelled_out).ok().filter(Url::has_host) else {
            return Self::default();
        };
        let path = url.path().trim_matches('/').trim_end_matches(".git").rsplit_once('/');
        let (owner, name) = path.map(|(owner, name)| (owner.into(), name.into())).unzip();
        Self { host: url.host_str().map(str::to_lowercase), owner, name }
    }
}

/// Where pull requests go, and where their branches are.
pub struct Forge {
    account: Account,
    token: Secret,
    /// Each an owner and a repository's name.
    target: (String, String),
    source: (String, String),
    http: Http,
}

pub struct PullRequest<'a> {
    pub title: String,
    pub body: String,
    pub branch: &'a str,
    pub commit: &'a str,
    pub base: &'a str,
}

impl Forge {
    /// None if the remote at `pushed_to` is on neither forge.
    pub fn of(
        pushed_to: &str,
        upstream: Option<&str>,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let (git, file) = (&settings.git, settings.file.display());
        let source = Address::of(pushed_to);
        let by_host = |it: &&Account| source.host.as_ref().is_some_and(|host| it.serves(host));
        let by_settings = |it: &&Account| it.has_own_api && git.upstream_repo.is_some();
        let accounts = || settings.accounts.iter();
        let Some(account) = accounts().find(by_host).or_else(|| accounts().find(by_settings))
        else {
            return Ok(None);
        };
        let Account { brand, variable, .. } = account;
        let token = account.token.clone().with_context(|| {
            format!(
                "a pull request on {} needs a token; set {variable}, or use --no-push",
                brand.name
            )
        })?;
        let upstream =
            upstream.map(Address::of).filter(|it| it.host == source.host).unwrap_or_default();
        let owner = git.upstream_owner.clone().or(upstream.owner).or(source.owner.clone());
        let name = git.upstream_repo.clone().or(upstream.name).or(source.name.clone());
        let target = owner.zip(name);
        let target = target
            .with_context(|| format!("set git.upstream_owner and upstream_repo in {file}"))?;
        let source = (
            git.fork_owner.clone().or(source.owner).unwrap_or_else(|| target.0.clone()),
            source.name.unwrap_or_else(|| target.1.clone()),
        );
        Ok(Some(Self { account: account.clone(), token, target, source, http: Http::default() }))
    }

    pub fn describe(&self) -> String {
        format!("{}/{} on {}", self.target.0, self.target.1, self.account.brand.name)
    }

    /// Returns its link.
    pub async fn open(&self, pull: &PullRequest<'_>) -> Result<String> {
        let PullRequest { title, body, branch, base, .. } = pull;
        let mut fields = json!({"title": title, "head": branch, "base": base, "body": body});
        if self.source != self.target {
            let (owner, name) = &self.source;
            fields["head"] = format!("{owner}:{branch}").into();
            if !self.account.is_github() {
                fields["fork_path"] = format!("{owner}/{name}").into();
            } else if *owner == self.target.0 {
                fields["head_repo"] = name.as_str().into();
            }
        }
        let reply = self.send(self.http.client()?.post(self.pulls()).json(&fields)).await?;
        link_in(&reply).with_context(|| self.failure("gave no link", &reply.to_string()))
    }

    /// The link to one that an earlier request opened. A branch's name may be used again once its
    /// pull request is closed, so the name alone does not tell.
    pub async fn find(&self, pull: &PullRequest<'_>) -> Result<Option<String>> {
        let is_it = |listed: &&Value| {
            let head = &listed["head"];
            head["ref"] == pull.branch && (head["sha"] == pull.commit || listed["state"] == "open")
        };
        for page in 1..=MAX_PAGES {
            let mut url = self.pulls();
            let (size, page) = (PAGE_SIZE.to_string(), page.to_string());
            let query =
                [("state", "all"), ("base", pull.base), ("per_page", &size), ("page", &page)];
            url.query_pairs_mut().extend_pairs(query);
            // GitCode has no such filter, but lists the newest first.
            if self.account.is_github() {
                url.query_pairs_mut()
                    .append_pair("head", &format!("{}:{}", self.source.0, pull.branch));
            }
            let reply = self.send(self.http.client()?.get(url)).await?;
            let listed = reply.as_array();
            let listed =
                listed.with_context(|| self.failure("gave no list", &reply.to_string()))?;
            let found = listed.iter().find(is_it).and_then(link_in);
            if found.is_some() || listed.len() < PAGE_SIZE {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn pulls(&self) -> Url {
        let mut url = self.account.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["repos", &self.target.0, &self.target.1, "pulls"]);
        }
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let kind = if self.account.is_github() {
            "application/vnd.github+json"
        } else {
            "application/json"
        };
        let request = request.bearer_auth(self.token.expose()).header("Accept", kind);
        let reply = request.timeout(TIMEOUT).send().await;
        let reply = reply.with_context(|| format!("cannot reach {}", self.account.brand.name))?;
        let (status, brand) = (reply.status(), self.account.brand.name);
        let body = read_json_body(reply, MAX_REPLY_BYTES).await;
        let body = body.with_context(|| format!("cannot use the reply of {brand}"))?;
        let body = String::from_utf8_lossy(&body);
        ensure!(status.is_success(), self.failure(&format!("answered {status}"), &body));
        serde_json::from_str(&body).with_context(|| self.failure("gave no JSON", &body))
    }

    fn failure(&self, what: &str, body: &str) -> String {
        let body = body.replace(self.token.expose(), Secrets::MASK);
        format!("{} {what}: {}", self.account.brand.name, text::one_line(&body, 400))
    }
}

fn link_in(pull: &Value) -> Option<String> {
    let links = ["html_url", "web_url", "url"].into_iter().filter_map(|name| pull[name].as_str());
    links.filter_map(|link| Url::parse(link).ok()).map(String::from).next()
}
