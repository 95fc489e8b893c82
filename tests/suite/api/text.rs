//! Functions of their arguments alone.

use super::run;

#[test]
fn text_is_split_measured_and_cut() {
    run(r#"
        same(pi.text.lines("a\r\nb\n\nc\n"), '["a","b","","c"]');
        same(pi.text.lines(""), '[]');
        same(pi.text.split("a.b.", "."), '["a","b",""]');
        fails(function() pi.text.split("a", ""); end, "separator is empty");
        same(pi.text.trim(" \n a b\t"), '"a b"');
        same({ pi.text.width("abc"), pi.text.width("日本"), pi.text.width("👩‍🔬") }, '[3,4,2]');
        same({ pi.text.fit("a\nb", 3), pi.text.fit("abc", 0), pi.text.fit("abc", -4) }, '["a b","",""]');
        same(pi.text.fit("日本語です", 6) == "日本…", 'true');
        same(pi.text.truncate("1\n2\n3\n", { lines = 3 }), '"1\\n2\\n3\\n"');
        same(pi.text.truncate("1\n2\n3\n", { lines = 2 }), '"1\\n2\\n\\n[Showing the first 2 of 3 lines, 4 of 6 bytes]"');
        same(pi.text.truncate("1\n2\n3\n", { bytes = 3, keep = "tail" }), '"[Showing the last 1 of 3 lines…]\\n\\n3\\n"');
        same(pi.text.truncate("ééé", { bytes = 3 }), '"é\\n\\n[…2 of 6 bytes]"');
        same(pi.text.truncate("ééé", { bytes = 3, keep = "tail" }), '"[…]\\n\\né"');
    "#);
}

#[test]
fn globs_shell_words_diffs_and_encodings() {
    run(r#"
        same({ pi.text.glob("*.md", "a.md"), pi.text.glob("*.md", "d/a.md"), pi.text.glob("**/*.md", "/d/a.md") }, '[true,false,true]');
        same(pi.text.glob({ "x", "*.ENV" }, "a.env", { ignore_case = true }), 'true');
        fails(function() pi.text.glob("[", "a"); end, "unclosed character class");
        same(pi.text.words(pi.text.quote({ "a b", "$HOME", "", "x\"y" })), '["a b","$HOME","","x\\"y"]');
        same(pi.exec("sh", { "-c", "printf %s " .. pi.text.quote("$(id); *") }).stdout, '"$(id); *"');
        fails(function() pi.text.words("a \"b"); end, "missing closing quote");
        same(pi.text.diff("a\nb\n", "a\nc\n"), '"@@ -1,2 +1,2 @@\\n a\\n-b\\n+c\\n"');
        same(pi.text.diff("a", "a"), '""');
        same({ pi.text.to_base64("hé"), pi.text.from_base64("aM\nOp") }, '["aMOp","hé"]');
        same(pi.text.to_base64(pi.text.from_base64("/wD+")), '"/wD+"');
        same(pi.text.sha256("abc"), '"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"');
    "#);
}

#[test]
fn front_matter_is_read_as_people_write_it() {
    run(r#"
        same(pi.text.front_matter("---\nname: a\ndescription: Use for: tests\n---\n\nBody\n"), '{"data":{"name":"a","description":"Use for: tests"},"body":"Body"}');
        same(pi.text.front_matter("---\ntools: [read, bash]\nturns: 3\n---\n").data, '{"tools":["read","bash"],"turns":3}');
        same(pi.json.encode(pi.text.front_matter("Body").data), '"{}"');
        fails(function() pi.text.front_matter("---\nname: a\n"); end, "no closing ---");
    "#);
}

#[test]
fn messages_become_text() {
    run(r#"
        local asked = { role = "assistant", content = { { type = "thinking", thinking = "hm" }, { type = "text", text = "Looking." },
          { type = "toolCall", id = "1", name = "read", arguments = { path = "a" } } } };
        local result = { role = "toolResult", toolName = "read", content = "0123456789" };
        same({ pi.text.of(asked), pi.text.of(asked.content), pi.text.of({ content = "x" }), pi.text.of("y"), pi.text.of(nil) }, '["Looking.","Looking.","x","y",""]');
        same(pi.text.transcript({ { role = "user", content = "hi" }, asked, result }, { max_result = 4 }), '"[user]\\nhi\\n\\n[assistant]\\nLooking.\\n\\n[assistant calls read]\\n{\\"path\\":\\"a\\"}\\n\\n[read result]\\n0123\\n[the rest is left out]"');
        same(pi.text.transcript({}), '""');
        same(pi.context.estimate("some words to count") > 2 and pi.context.estimate("") == 0, 'true');
        same(pi.context.estimate({ asked, result }) == pi.context.estimate(asked) + pi.context.estimate(result), 'true');
    "#);
}

#[test]
fn html_becomes_readable_text_or_tokens() {
    run(r###"
        local page = "<title> A &amp; B </title><style>p{}</style><nav><a href=/x>Menu</a></nav><h2>Head</h2>" ..
          "<p>One\n  <b>two</b> <a href=../y?a=1>link</a>.<script>if (a < b) x()</script><p hidden>Shown<div hidden>no</div>" ..
          "<ol><li>a<ul><li>b</ul><li>c</ol><pre>\n  x <i>y</i>\n</pre><table><tr><th>k<th>v<tr><td><p>1<td>2</table><a href=z><img></a>";
        local read = pi.text.from_html(page, "http://127.0.0.1/a/b/c");
        same(read, '{"title":"A & B","text":"## Head\\n\\nOne two [link](http://127.0.0.1/a/y?a=1).\\n\\nShown\\n\\n1. a\\n  - b\\n2. c\\n\\n…\\n  x y\\n…\\n\\nk | v\\n…1 | 2"}');
        same(pi.text.from_html("Banner<main>Body<div role=navigation>Menu</div></main>").text, '"Body"');
        same(pi.text.from_html("All<main></main>").text, '"All"');
        same(pi.text.html_tokens("<A HREF=x>a&lt;</a><!-- c -->"), '[{"type":"open","name":"a","attributes":{"href":"x"}},{"type":"text","text":"a<"},{"type":"close","name":"a"}]');
    "###);
}

#[test]
fn regular_expressions() {
    run(r#"
        same({ pi.regex.test("Abc", "(?i)^a"), pi.regex.test("Abc", "^a") }, '[true,false]');
        same(pi.regex.find("to a@b now", "(?<user>\\w+)@(\\w+)(!)?"), '{"text":"a@b","groups":["a","b",""],"named":{"user":"a"}}');
        same(pi.regex.find("x", "y"), 'null');
        same(pi.regex.find_all("1 22", "\\d+"), '[{"text":"1"},{"text":"22"}]');
        same(pi.regex.replace("a=1 b=2", "(\\w)=(\\d)", "$2=$1"), '"1=a 2=b"');
        same(pi.regex.split("a, b,c", ",\\s*"), '["a","b","c"]');
        same(pi.regex.test("a+b", "^" .. pi.regex.escape("a+b") .. "$"), 'true');
        fails(function() pi.regex.test("a", "("); end, "unclosed group");
    "#);
}

#[test]
fn json_keeps_lists_apart_from_maps() {
    run(r#"
        same(pi.json.encode({ b = { 1, 2.5, "é" }, a = true }), '"{\\"a\\":true,\\"b\\":[1,2.5,\\"é\\"]}"');
        same(pi.json.encode(pi.json.decode("{\"a\":[],\"b\":{},\"c\":[1,null,2]}")), '"{\\"a\\":[],\\"b\\":{},\\"c\\":[1,null,2]}"');
        same(pi.json.encode({ 1 }, { pretty = true }), '"[\\n  1\\n]"');
        same(pi.json.decode("// note\n{\"a\": [1,],}"), '{"a":[1]}');
        fails(function() pi.json.decode("{a"); end, "not JSON");
        fails(function() pi.json.decode(" "); end, "not JSON");
        fails(function() pi.json.encode({ f = function() end }); end, "function is not data");
    "#);
}

#[test]
fn urls() {
    run(r#"
        same({ pi.url.encode("a b/é~"), pi.url.decode("a%20b+%C3%A9") }, '["a%20b%2F%C3%A9~","a b+é"]');
        same(pi.url.parse("../p?q=a+b#f", "https://LOCALHOST/x/y"), '{"url":"https://localhost/p?q=a+b#f","scheme":"https","host":"localhost","port":443,"path":"/p","query":{"q":"a b"},"fragment":"f"}');
        same(pi.url.parse("no url"), 'null');
    "#);
}
