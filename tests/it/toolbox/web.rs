//! `fetch_webpage`. Public hosts are played by a loopback proxy.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{origin, page, results_with};
use crate::support::*;

const LOOPBACK: [&str; 2] = ["--allow", "fetch_webpage(127.0.0.1)"];

/// A server, and the paths that were asked of it.
fn site(
    script: impl Fn(&str) -> Reply + Send + Sync + 'static,
) -> (Provider, Arc<Mutex<Vec<String>>>) {
    let visits = Arc::new(Mutex::new(Vec::new()));
    let log = visits.clone();
    let server = Provider::serving(move |request| {
        log.lock().unwrap().push(request.path.clone());
        assert_lacks(&format!("{:?}", request.headers), KEY);
        script(&request.path)
    });
    (server, visits)
}

fn redirect(to: &str) -> Reply {
    Reply { status: 302, headers: vec![("Location".into(), to.into())], ..Reply::stream([]) }
}

fn fetch(url: &str) -> (&'static str, Value) {
    ("fetch_webpage", json!({"url": url}))
}

fn fetched(reply: impl Fn() -> Reply + Send + Sync + 'static) -> String {
    let (server, _) = site(move |_| reply());
    results_with(&World::new(), &[fetch(origin(&server))], |run| run.args(LOOPBACK)).remove(0)
}

#[test]
fn an_article_comes_as_markdown_without_its_surroundings() {
    let prose =
        "<p>Call <code>a_b()</code> on my_value (once). It returns, at length, a list of rows.</p>"
            .repeat(12);
    let html = format!(
        "<title>The Guide</title><nav><a href=/x>Pricing</a></nav><script>track()</script><article>\
         <h2>Usage</h2>{prose}<pre><code>x = a\\.b</code></pre><p>See <a href=/next>more</a>.</p></article>"
    );
    let result = fetched(move || page("text/html", html.clone()));
    assert!(result.starts_with("Status: 200 OK\nTitle: The Guide\n"), "{result}");
    for part in
        ["## Usage", "Call `a_b()` on my_value (once).", "x = a\\.b", "[more](http://127.0.0.1:"]
    {
        assert_has(&result, part);
    }
    ["track()", "Pricing"].iter().for_each(|part| assert_lacks(&result, part));
}

#[test]
fn the_pages_own_charset_is_used() {
    let html = |head: &str| encoding_rs::BIG5.encode(&format!("{head}<p>台灣</p>")).0.into_owned();
    assert_has(&fetched(move || page("text/html; charset=Big5", html(""))), "台灣");
    assert_has(&fetched(move || page("text/html", html("<meta charset=\"big5\">"))), "台灣");
}

#[test]
fn a_long_page_is_downloaded_once_and_given_in_parts() {
    let (server, visits) = site(|_| page("text/plain; charset=utf-8", "一二三四五"));
    let part = |offset| {
        ("fetch_webpage", json!({"url": origin(&server), "max_chars": 3, "offset": offset}))
    };
    let results = results_with(&World::new(), &[part(0), part(3)], |run| run.args(LOOPBACK));
    assert!(results[0].ends_with("\n一二三\n[5 characters in all. Go on with offset=3.]"));
    assert!(results[1].ends_with("\n四五"));
    assert_eq!(visits.lock().unwrap().len(), 1);
}

#[test]
fn size_depth_time_and_redirects_are_capped() {
    assert_has(
        &fetched(|| Reply::stream(std::iter::repeat(vec![b'x'; 1 << 16]))),
        "over the limit of 8 MiB",
    );
    assert_has(&fetched(|| page("text/html", "<div>".repeat(1_000_000))), "nested more than");
    assert_has(&fetched(|| redirect("/again")), "redirects more than 10 times");
    assert_has(&fetched(|| redirect("file:///project/secret")), "only http and https");
    assert_has(&fetched(|| page("image/png", *b"\x89PNG\0\0")), "not text");
    assert_has(
        &fetched(|| Reply { status: 404, ..page("text/plain", "gone") }),
        "Status: 404 Not Found",
    );
    let (server, _) = site(|_| Reply::stalling_after("x"));
    let call = ("fetch_webpage", json!({"url": origin(&server), "timeout_seconds": 1}));
    assert_has(&results_with(&World::new(), &[call], |run| run.args(LOOPBACK))[0], "timed out");
}

#[test]
fn each_host_needs_leave_and_a_private_one_its_own() {
    let (inner, inner_visits) = site(|_| page("text/plain", "internal"));
    let inner_url = origin(&inner).to_owned();
    let (proxy, visits) = site(move |url| match url {
        "http://docs.example/away" => redirect("http://other.example/"),
        "http://docs.example/inward" => redirect(&inner_url),
        _ => page("text/plain", "public"),
    });
    let calls = [
        "http://docs.example/",
        "http://docs.example/away",
        "http://docs.example/inward",
        origin(&inner),
    ]
    .map(fetch);
    let reached = |flags: &[&str]| {
        let results = results_with(&World::new(), &calls, |run| {
            run.env("WEB_PROXY_URL", origin(&proxy)).args(flags)
        });
        results.iter().map(|result| result.starts_with("Status: 200")).collect::<Vec<_>>()
    };
    assert_eq!(reached(&[]), [false; 4]);
    assert_eq!(visits.lock().unwrap().len(), 0);
    assert_eq!(reached(&["--allow", "fetch_webpage(docs.example)"]), [true, false, false, false]);
    assert_eq!(reached(&["--network"]), [true, true, false, false]);
    assert_eq!(inner_visits.lock().unwrap().len(), 0);
    assert_eq!(reached(&["--mode", "full"]), [true; 4]);
}

#[test]
fn private_addresses_are_known_however_they_are_written() {
    use agent::agent::Effect;
    use agent::tools::web::{parse_url, reach};
    let is_private = |host: &str| {
        matches!(reach(&parse_url(host).unwrap()), Effect::Reach { private: true, .. })
    };
    let private = "localhost. a.localhost 127.1 2130706433 0x7f.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 \
        192.168.1.1 169.254.1.1 100.64.0.1 [::1] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1]";
    private.split(' ').for_each(|host| assert!(is_private(host), "{host}"));
    "docs.example 203.0.113.1 198.18.0.1 [2001:db8::1]"
        .split(' ')
        .for_each(|host| assert!(!is_private(host), "{host}"));
}

#[test]
#[ignore = "needs a hosts file of its own, in which inward.example is 127.0.0.1"]
fn a_public_name_that_resolves_inward_needs_its_own_leave() {
    let (server, visits) = site(|_| page("text/plain", "internal"));
    let calls = [fetch(&origin(&server).replace("127.0.0.1", "inward.example"))];
    assert_has(&results_with(&World::new(), &calls, |run| run.arg("--network"))[0], "private");
    assert_eq!(visits.lock().unwrap().len(), 0);
    assert_has(
        &results_with(&World::new(), &calls, |run| run.args(["--mode", "full"]))[0],
        "internal",
    );
}

#[test]
fn documentation_keeps_its_sections_and_its_words_apart() {
    let prose = "<p>This paragraph explains the library, in detail, so that it reads as prose.</p>";
    let names = ["auth", "request-headers", "pagination", "comments", "errors", "menus"];
    let sections =
        names.map(|id| format!("<section id={id}><h2>{id}</h2>{}</section>", prose.repeat(4)));
    let html = format!(
        "<nav>Pricing</nav><main>{}<aside>Careful</aside><pre><code><span>npm i<br></span>npm test\
         </code></pre><pre><div>one</div><div>two</div></pre><p>2<sup>31</sup></p><dl><dt>f(x)\
         <dd>does f</dl><table><tr><th>Name<th>Default<tr><td colspan=2>Net<tr><td>port<td>80</table></main>",
        sections.concat()
    );
    let result = fetched(move || page("text/html", html.clone()));
    names.iter().for_each(|name| assert_has(&result, &format!("## {name}")));
    for part in ["Careful", "npm i\nnpm test", "one\ntwo", "2^31", "f(x)\n", "| port | 80 |"] {
        assert_has(&result, part);
    }
    assert_lacks(&result, "Pricing");
    for html in [
        format!("<main><h1>Title</h1></main><article>{}</article>", prose.repeat(9)),
        format!("<main hidden>{}</main><main>{prose}</main>", "Old route. ".repeat(9)),
    ] {
        assert_has(&fetched(move || page("text/html", html.clone())), "explains the library");
    }
}

#[test]
fn a_page_keeps_its_base_its_spanned_cells_and_what_is_struck_out() {
    let html = "<head><base href=/docs/v2/></head><main><a href=x.html>x</a> limit <s>100</s> 500\
        <table><tr><th>OS<th>Arch<tr><td rowspan=2>Linux<td>x86<tr><td>arm</table>\
        <pre>```\nx\\.y\n```</pre></main>";
    let result = fetched(move || page("text/html", html));
    for part in ["/docs/v2/x.html", "limit ~~100~~ 500", "| ↑ | arm |", "```\nx\\.y\n```"] {
        assert_has(&result, part);
    }
}
