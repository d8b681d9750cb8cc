//! Replays docs/recipes.md, so that the page cannot drift from the server.

use crate::script::converse;

const PAGE: &str = include_str!("../../docs/recipes.md");

#[test]
fn every_recipe_gets_the_replies_that_it_shows() {
    let blocks = Vec::from_iter(PAGE.split("```").skip(1).step_by(2));
    assert!(blocks.len() >= PAGE.matches("\n### ").count().max(1), "a recipe has no exchange");
    for block in blocks {
        converse(block.strip_prefix("text\n").expect("every block is an exchange"));
    }
}
