use super::text;

/// Each with its length in o200k tokens.
const SAMPLES: [(&str, u64); 4] = [
    (
        "The agent reads the failing test, follows the call into the parser, and finds that an empty line ends the loop too early. \
         It changes one condition, runs the suite again, and explains what it did.",
        42,
    ),
    (
        "fn total(items: &[Item]) -> u64 {\n    let mut sum = 0;\n    for item in items.iter().filter(|item| item.enabled) {\n        \
         sum += item.price * item.count;\n    }\n    sum\n}\n",
        49,
    ),
    (
        "请先阅读失败的测试，然后检查解析器的实现。如果空行导致循环提前结束，就修改判断条件，再次运行全部测试，并说明你做了哪些改动。",
        37,
    ),
    (
        "まず失敗しているテストを読み、パーサーの実装を確認してください。空行でループが早く終わる場合は条件を直し、もう一度すべてのテストを実行して、変更点を説明してください。",
        59,
    ),
];

// One sentence strays further than a page does: the Chinese one, all in common words, by 24%.
#[test]
fn english_code_chinese_and_japanese_are_within_a_quarter_at_any_length() {
    for (sample, tokens) in SAMPLES {
        for copies in [1, 5000] {
            let (estimate, real) = (text(&sample.repeat(copies)), tokens * copies as u64);
            assert!(estimate.abs_diff(real) * 4 <= real, "{estimate} for {real}: {sample}");
        }
    }
}
