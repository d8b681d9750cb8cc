//! Replays the exchanges in the docs, so that the pages cannot drift from the server.

use crate::script::{converse, converse_with};

const PAGE: &str = include_str!("../../docs/recipes.md");

#[test]
fn every_recipe_gets_the_replies_that_it_shows() {
    let blocks = Vec::from_iter(PAGE.split("```").skip(1).step_by(2));
    assert!(blocks.len() >= PAGE.matches("\n### ").count().max(1), "a recipe has no exchange");
    for block in blocks {
        converse(block.strip_prefix("text\n").expect("every block is an exchange"));
    }
}

#[test]
fn every_exchange_of_the_extras_gets_the_replies_that_it_shows() {
    for exchange in exchanges(include_str!("../../docs/extras.md")) {
        converse_with("enable-clock-command yes", exchange);
    }
}

#[test]
fn the_tutorial_of_search_gets_the_replies_that_it_shows() {
    converse(&exchanges(include_str!("../../docs/search.md")).concat());
}

fn exchanges(page: &str) -> Vec<&str> {
    let exchanges = Vec::from_iter(page.split("```").filter_map(|it| it.strip_prefix("text\n")));
    assert!(!exchanges.is_empty());
    exchanges
}
