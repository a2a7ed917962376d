//! Web pages and search results.

use serde_json::{Value, json};

use super::{endless, results, results_with};
use crate::support::{Provider, Reply, World, assert_has};
use crate::toolbox::page;

#[track_caller]
fn fetched(path: &str, reply: impl Fn() -> Reply + Send + Sync + 'static) -> String {
    let site = Provider::serving(move |_| reply());
    let call = ("fetch_webpage", json!({"url": format!("{}/{path}", site.url)}));
    results(&World::new(), &[call]).remove(0)
}

#[track_caller]
fn searched(arguments: Value, reply: impl Fn() -> Reply + Send + Sync + 'static) -> String {
    let engine = Provider::serving(move |_| reply());
    let calls = [("free_search", arguments)];
    results_with(&World::new(), &calls, |run| run.env("SEARXNG_URL", &engine.url).arg("--network"))
        .remove(0)
}

#[test]
fn an_endless_page_is_refused() {
    assert_has(&fetched("", || endless("")), "over the limit of 8 MiB");
    assert_has(&searched(json!({"query": "a"}), || endless("")), "over the limit of 4 MiB");
}

#[test]
fn a_pages_text_is_cut_however_much_is_asked_for() {
    let site = Provider::serving(|_| page("text/plain; charset=utf-8", "字".repeat(200_001)));
    let calls = [json!({"url": site.url}), json!({"url": site.url, "max_chars": u64::MAX})];
    let results = results(&World::new(), &calls.map(|call| ("fetch_webpage", call)));
    for (index, limit) in [20_000, 200_000].into_iter().enumerate() {
        assert_eq!(results[index].matches('字').count(), limit);
        assert_has(&results[index], &format!("Go on with offset={limit}."));
    }
}

#[test]
fn a_search_gives_twenty_results_at_most() {
    let hit = json!({"title": "A hit", "url": "https://a.example/"});
    let hits = move || Reply::json(200, json!({"results": vec![&hit; 21]}));
    let listed = searched(json!({"query": "a", "max_results": 99}), hits);
    assert_eq!(listed.matches("A hit").count(), 20);
}

#[test]
fn a_page_whose_elements_would_fill_the_memory_is_refused() {
    let unclosed: String = (0..400).map(|id| format!("<b id={id}>")).collect();
    let attributes: String = (0..3000).map(|name| format!(" a{name}")).collect();
    for html in [
        "<p>a".repeat(2_000_000),
        format!("<p>{unclosed}{}", "<p>a".repeat(7000)),
        format!("<p><b{attributes}>{}", "<p>a".repeat(7000)),
        format!("<p><a href={}>{}", "x".repeat(500_000), "<p>a".repeat(7000)),
    ] {
        assert_has(&fetched("", move || page("text/html", &*html)), "would take over 96 MiB");
    }
}

#[test]
fn a_long_address_is_not_multiplied_by_a_pages_links() {
    let long = "a".repeat(60_000);
    for (path, head) in [(&*long, String::new()), ("", format!("<base href=/{long}/>"))] {
        let html = head + &"<a href=#a>link</a> ".repeat(7000);
        assert_has(&fetched(path, move || page("text/html", &*html)), "[link](#a)");
    }
}

#[test]
fn many_lines_within_many_quotes_are_refused() {
    let quotes =
        || page("text/html", "<blockquote>".repeat(400) + "<pre>" + &"a\n".repeat(500_000));
    assert_has(&fetched("", quotes), "more than 4000000 indents");
}
