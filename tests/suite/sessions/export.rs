//! `--export`.

use super::*;

fn exported(s: &Sandbox, name: &str) -> String {
    s.run(&["--export", "s.jsonl", name]).ok();
    s.read(name)
}

#[test]
fn the_page_has_every_branch_with_costs_diffs_and_highlighting() {
    let s = Sandbox::new();
    branched(&s);
    let page = exported(&s, "out/page.html");
    let parts = [
        "<title>Make it quick</title>",
        "<dt>Cost</dt><dd>$1.75</dd>",
        "The abandoned way</span><small>$0.250</small>",
        r#"<section id="r1" data-parent="r0" hidden>"#,
        "<strong>chosen</strong>",
        r#"<span class="k">fn</span>"#,
        "<ins><i>7</i><i>+</i>",
        "<mark>fast</mark>",
    ];
    parts.into_iter().for_each(|part| assert_has(&page, part));
}

#[test]
fn an_edit_in_an_older_session_of_pis_is_shown_as_a_diff() {
    let s = Sandbox::new();
    let details = json!({ "diff": "    ...\n  9 same\n-10   old\n+10   new\n    ..." });
    stored(&s, &[entry("a", "", json!({ "role": "toolResult", "toolName": "edit", "details": details }))]);
    assert_has(exported(&s, "out.html"), "<ins><i>10</i><i>+</i><code>  new</code></ins>");
}

#[test]
fn without_a_name_a_private_page_appears_in_the_working_folder() {
    let s = Sandbox::new();
    s.put("s.jsonl", jsonl(&[header("../../up", &s.home), entry("a", "", user("hi"))]));
    let printed = s.run(&["--export", "s.jsonl"]).ok().stdout;
    let page = Path::new(printed.trim().strip_prefix("Exported to: ").unwrap());
    assert_eq!(page.parent().unwrap(), s.project);
    assert_eq!(page.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn markdown_and_jsonl_have_the_active_branch() {
    let s = Sandbox::new();
    branched(&s);
    let markdown = exported(&s, "out.md");
    assert_has(
        &markdown,
        "## User\n\nMake it quick\n\n## Assistant\n\n<details><summary><b>edit</b> <code>a.rs</code>",
    );
    assert_has(&markdown, "```diff\n--- a.rs");
    assert_lacks(&markdown, "abandoned");
    let ids: Vec<_> = parsed(&exported(&s, "out.jsonl")).iter().map(|line| line["id"].clone()).collect();
    assert_eq!(ids, ["s", "a", "b", "c", "e"]);
}

#[test]
fn text_stays_text_wherever_it_stands() {
    let s = Sandbox::new();
    let text = "\"'></title></details><img src=x onerror=y>\x1b[2J\n\n<script>z</script>\n\n[a](javascript:z) !![b](http://h/i) ![c]\n\n```\"><img src=x>\n<img src=x>";
    let tail = "\n\n[c]: http://h/j";
    let content = json!([
        { "type": "text", "text": text },
        { "type": "thinking", "thinking": text },
        { "type": "image", "mimeType": text, "data": text },
        { "type": "toolCall", "id": text, "name": text, "arguments": { "path": text, "command": text } },
    ]);
    let mut reply = answer(content, 0.0);
    (reply["model"], reply["errorMessage"], reply["stopReason"]) = (json!(text), json!(text), json!("error"));
    let other = |id: &str, parent: &str, mut fields: Value| {
        (fields["id"], fields["parentId"]) = (json!(id), json!(parent));
        fields
    };
    let lines = [
        header(text, Path::new(text)),
        entry("a", "", json!({ "role": "system", "sections": { text: text }, "toolsAdded": [{ "name": text }] })),
        entry("b", "a", user(text)),
        other("c", "b", json!({ "type": "label", "targetId": "b", "label": text })),
        other("d", "c", json!({ "type": "session_info", "name": text })),
        other("e", "d", json!({ "type": "model_change", "provider": text, "modelId": text })),
        other("f", "e", json!({ "type": "custom_message", "customType": text, "content": text })),
        other("g", "f", json!({ "type": "branch_summary", "summary": text })),
        entry("h", "g", reply),
        entry("i", "h", json!({ "role": "toolResult", "toolCallId": text, "content": text, "isError": true })),
        entry("j", "i", json!({ "role": "bashExecution", "command": text, "output": text })),
        entry("k", "j", user(&format!("The end.{tail}"))),
    ];
    s.put("s.jsonl", jsonl(&lines));

    let page = exported(&s, "out.html");
    assert_has(&page, "default-src 'none'");
    assert_has(&page, "&lt;script&gt;z&lt;/script&gt;");
    assert_eq!((page.matches("<script").count(), page.matches("</title>").count()), (1, 1));

    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, pulldown_cmark::Parser::new(&exported(&s, "out.md")));
    assert_has(&rendered, "<p>The end.</p>");
    assert_lacks(&rendered, "<script");
    assert_lacks(&page, "href=\"javascript");
    for html in [page, rendered] {
        ["<img", "\x1b"].into_iter().for_each(|part| assert_lacks(&html, part));
        assert_eq!(html.matches("<details").count(), html.matches("</details>").count());
    }
}

#[test]
fn an_export_never_replaces_a_session() {
    let s = Sandbox::new();
    branched(&s);
    let before = s.read("s.jsonl");
    let other = s.put("other.jsonl", jsonl(&[header("other", &s.project)]));
    std::os::unix::fs::symlink("s.jsonl", s.project.join("link.html")).unwrap();
    for target in ["s.jsonl", "link.html", "other.jsonl"] {
        s.run(&["--export", "s.jsonl", target]).fails("holds a session");
    }
    assert_eq!(s.read("s.jsonl"), before);
    assert_has(s.read(other), "other");
}
