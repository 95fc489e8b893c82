//! The script `web`, against pages on loopback.

use serde_json::{Value, json};

use crate::{support::*, tools::*};

const ON: &[&str] = &["-e", "builtin:web", "--tools", "web_search,web_fetch"];

/// Makes one call, which `site` answers with `replies`.
fn ask(sandbox: &Sandbox, site: &Model, made: (&str, Value), replies: impl IntoIterator<Item = Reply>) -> Outcome {
    site.script(replies);
    let [outcome] = run_with(sandbox, ON, [made]);
    outcome
}

#[test]
fn a_page_comes_as_readable_text() {
    let (sandbox, site) = (Sandbox::new(), Model::start());
    let page = b"<title>Caf\xE9</title><style>p{}</style><script>alert(1)</script><h1>Menu</h1><p>Tea &amp; <a href=b>more</a>";
    let replies = [say("").status(302).header("location", "/new/a"), Reply::body("text/html; charset=latin1", page)];
    let outcome = ask(&sandbox, &site, ("web_fetch", json!({ "url": site.url() })), replies);
    let origin = site.origin();
    assert_eq!(
        outcome.ok().trim(),
        format!("[Moved to {origin}/new/a]\nTitle: Café\n\n# Menu\n\nTea & [more]({origin}/new/b)")
    );
}

#[test]
fn a_long_page_comes_in_parts_that_fit_together() {
    let (sandbox, site) = (Sandbox::new(), Model::start());
    let text = format!("a{}", "é".repeat(15_000));
    site.otherwise(Reply::body("text/plain", text.clone()));
    let [one, two, three] =
        run_with(&sandbox, ON, [1, 2, 3].map(|part| ("web_fetch", json!({ "url": site.url(), "part": part }))));
    let parts = [one.ok().strip_suffix("\n\n[Part 1 of 2.]"), two.ok().strip_suffix("\n\n[Part 2 of 2.]")];
    assert!(parts.map(Option::unwrap).concat() == text);
    three.fails("The last part of this page is 2");
}

#[test]
fn what_is_no_page_gets_a_clear_error() {
    let (sandbox, site) = (Sandbox::new(), Model::start());
    let fetch = |url: String, reply| ask(&sandbox, &site, ("web_fetch", json!({ "url": url })), reply);
    fetch(site.url(), Some(Reply::body("text/html", "<p>Gone</p>").status(404))).fails("answered 404. Gone");
    fetch(site.url(), Some(Reply::body("application/pdf", "%PDF"))).fails("is application/pdf, not text");
    fetch(format!("file://{}", sandbox.put("a", "text").display()), None).fails("Give an http or https URL");
}

#[test]
fn a_search_reads_the_answers_of_several_engines() {
    let (mut sandbox, site) = (Sandbox::new(), Model::start());
    sandbox.set_env("KEY", "k");
    let web = json!({ "endpoint": format!("{}?format=json", site.url()), "headers": { "X-Key": "${KEY}" } });
    sandbox.settings(json!({ "scripts": { "web": web } }));
    let search = |reply| ask(&sandbox, &site, ("web_search", json!({ "query": "a&b" })), [reply]);
    let html = r#"<h2><a class="result__a" href="//duckduckgo.com/l/?uddg=http%3A%2F%2Fa.test%2F&amp;rut=1">A <b>page</b></a></h2>
        <a class="result__url">a.test</a> <a class="result__snippet">On <b>this</b>
        topic</a>"#;
    for reply in [
        Reply::json(json!({ "results": [{ "title": "A page", "url": "http://a.test/", "content": "On this topic" }] })),
        Reply::json(json!({ "items": [{ "title": "A page", "link": "http://a.test/", "snippet": "On this\ntopic" }] })),
        Reply::json(json!({ "web": { "results": [
            { "title": "A page", "url": "http://a.test/", "description": "On <strong>this</strong> topic" },
        ] } })),
        Reply::body("text/html", html),
    ] {
        assert_eq!(search(reply).ok(), "A page\nhttp://a.test/\nOn this topic");
    }
    assert_eq!((site.last().path.as_str(), site.last().header("x-key")), ("/v1?format=json&q=a%26b", Some("k")));
    assert_eq!(search(Reply::json(json!({ "results": [] }))).ok(), "Nothing was found.");
    search(say("").status(202)).fails("refused, with status 202");
}

#[test]
fn the_gate_is_asked_about_each_host_also_after_a_redirect() {
    let (sandbox, site) = (Sandbox::new(), Model::start());
    let args = [ON, &["-e", "builtin:permission-gate"]].concat();
    let fetch = || run_with(&sandbox, &args, [("web_fetch", json!({ "url": site.url() }))]);
    fetch()[0].fails("tool: web_fetch 127.0.0.1");
    assert!(site.requests().is_empty());

    sandbox.settings(json!({ "scripts": { "permission-gate": { "allow": ["tool:web_fetch 127.0.0.1"] } } }));
    site.script([say("").status(302).header("location", &site.url().replace("127.0.0.1", "localhost"))]);
    fetch()[0].fails("tool: web_fetch localhost");
    assert_eq!(site.requests().len(), 1);

    sandbox.settings(json!({ "scripts": { "permission-gate": { "allow": ["tool:web_fetch"] } } }));
    site.otherwise(say("").status(302).header("location", "/again"));
    fetch()[0].fails("redirects too often");
}
