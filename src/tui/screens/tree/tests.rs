use std::path::Path;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use super::outline::Outline;
use crate::{
    chat::Message,
    config::TreeFilterMode as Filter,
    session::{Body, Origin, Query, Session, Snapshot},
};

/// Entry `n` hangs from an earlier one, and says `word{n}`. Every second one is an answer that cost a dollar.
fn grown(parents: &[usize], leaf: usize) -> Snapshot {
    let mut session = Session::memory(Path::new("/"), Origin::default());
    let go = |session: &mut Session, to: usize| {
        let id = session.entries().get(to % (session.entries().len() + 1)).map(|entry| entry.id().to_owned());
        session.set_leaf(id.as_deref()).unwrap();
    };
    for (at, &parent) in parents.iter().enumerate() {
        go(&mut session, parent);
        let (role, content) = (["user", "assistant"][at % 2], [json!({ "type": "text", "text": format!("word{at}") })]);
        let message = json!({ "role": role, "content": content, "usage": { "cost": { "total": 1 } } });
        session.append(Body::from(serde_json::from_value::<Message>(message).unwrap()));
    }
    go(&mut session, leaf);
    session.snapshot()
}

fn settle(outline: &mut Outline) -> Vec<usize> {
    while outline.is_reading() {
        outline.read_on();
    }
    outline.arrange();
    outline.rows.iter().map(|row| row.at).collect()
}

fn lineage(snapshot: &Snapshot, at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(at), |&at| snapshot.parents[at])
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_rows_are_the_tree_with_true_costs(parents in prop::collection::vec(0..999_usize, 1..50), leaf in 0..999_usize) {
        let snapshot = grown(&parents, leaf);
        let mut outline = Outline::new(snapshot.clone(), Filter::Default);
        let listed = settle(&mut outline);
        prop_assert_eq!(listed.len(), parents.len());
        for (number, row) in outline.rows.iter().enumerate() {
            // A reader finds the parent on the nearest row above that is no deeper than the row's fork.
            let fork_depth = row.depth - usize::from(row.turns_off);
            let above = outline.rows[..number].iter().rfind(|above| above.depth <= fork_depth).map(|above| above.at);
            prop_assert_eq!(above, snapshot.parents[row.at]);
            prop_assert!(!outline.is_active(row.at) || row.depth == 0);
            let answers = (1..parents.len()).step_by(2).filter(|&at| lineage(&snapshot, at).any(|up| up == row.at));
            let cost = Some(answers.count()).filter(|count| *count > 0).map(|count| format!("${count}.00"));
            prop_assert_eq!(outline.cost(row.at).unwrap().to_string(), cost.unwrap_or_default());
        }

        if let Some(head) = outline.rows.iter().rfind(|row| row.is_head).map(|row| row.at) {
            outline.folded.insert(head);
            let outside = listed.into_iter().filter(|&at| !lineage(&snapshot, at).skip(1).any(|up| up == head));
            prop_assert_eq!(settle(&mut outline), outside.collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_search_that_changes_while_it_runs_finds_what_a_fresh_one_would() {
    let mut outline = Outline::new(grown(&vec![0; 2500], 0), Filter::UserOnly);
    for typed in ["word2", "word", "word1", "word12"] {
        outline.search(Query::new(typed));
        outline.read_on();
    }
    let mut found = settle(&mut outline);
    found.sort_unstable();
    assert_eq!(found, (0..2500).step_by(2).filter(|at| at.to_string().starts_with("12")).collect::<Vec<_>>());
}
