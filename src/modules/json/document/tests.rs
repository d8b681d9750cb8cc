use fastrand::Rng;
use proptest::prelude::*;
use serde_json::{Value as Model, json};

use super::*;
use crate::modules::json::formats::{parse, to_text};
use crate::testing::seeded;

fn document(model: &Model) -> Document {
    parse(&model.to_string(), None).unwrap()
}

fn text(document: &Document) -> String {
    String::from_utf8(to_text(document.root())).unwrap()
}

/// Their text is compared, since the order of members counts.
#[track_caller]
fn assert_same(document: &Document, model: &Model) {
    assert_eq!(text(document), model.to_string().replace("e+", "e"));
}

fn random_string(rng: &mut Rng) -> String {
    let length =
        if rng.u8(..16) > 0 { rng.usize(..4) } else { [127, 128, 700, 2045, 2046][rng.usize(..5)] };
    let letters = if rng.bool() { "abcd" } else { "ab\"\\\n\u{1}é" };
    (0..length).map(|_| rng.choice(Vec::from_iter(letters.chars())).unwrap()).collect()
}

/// Of about `size` values.
fn random_value(rng: &mut Rng, size: usize) -> Model {
    let count = rng.usize(..=size) >> (3 * rng.u8(..3));
    match rng.u8(..7) {
        0..3 if size > 1 => (0..count).map(|_| random_value(rng, (size - 1) / count)).collect(),
        _ if size > 1 => (0..count)
            .map(|_| {
                (
                    format!("{}{}", random_string(rng), rng.u8(..)),
                    random_value(rng, (size - 1) / count),
                )
            })
            .collect(),
        0 => json!(rng.choice([None, Some(true), Some(false)])),
        1 => json!(rng.i64(..) >> rng.u8(..64)),
        2 => json!(rng.u64(..)),
        3 => json!(f64::from_bits(rng.u64(..))),
        4 => json!(f64::from(rng.i32(..) >> rng.u8(..32)) / 10_f64.powi(rng.i32(0..18))),
        _ => json!(random_string(rng)),
    }
}

fn random_target<'a>(
    rng: &mut Rng,
    model: &'a mut Model,
    location: &mut Location,
) -> &'a mut Model {
    let length = model.as_array().map(Vec::len).or(model.as_object().map(|it| it.len()));
    let Some(length @ 1..) = length.filter(|_| rng.u8(..3) > 0) else { return model };
    location.push(rng.usize(..length));
    let position = location[location.len() - 1];
    let child = match model {
        Model::Object(members) => members.values_mut().nth(position).unwrap(),
        array => &mut array[position],
    };
    random_target(rng, child, location)
}

fn merge(model: &mut Model, patch: &Model) {
    let Some(members) = patch.as_object() else { return *model = patch.clone() };
    if !model.is_object() {
        *model = json!({});
    }
    for (name, value) in members {
        if value.is_null() {
            model.as_object_mut().unwrap().swap_remove(name);
        } else {
            merge(&mut model[name], value);
        }
    }
}

fn change_both(rng: &mut Rng, subject: &mut Document, model: &mut Model) {
    let (mut location, size) = (Location::new(), [1, 1, 8, 300][rng.usize(..4)]);
    let (target, value) = (random_target(rng, model, &mut location), random_value(rng, size));
    match (target, rng.u8(..8)) {
        (Model::String(string), 1..) => {
            let tail = random_string(rng);
            string.push_str(&tail);
            assert_eq!(subject.extend_string(&location, Text::new(tail.as_bytes())), string.len());
        }
        (Model::Array(elements), 1) => {
            let doomed = Vec::from_iter((0..elements.len()).filter(|_| rng.u8(..3) == 0));
            doomed.iter().rev().for_each(|&position| drop(elements.remove(position)));
            subject.remove_elements(&location, &doomed);
        }
        (Model::Array(elements), _) => {
            let start = rng.usize(..=elements.len());
            let old = start..start + (rng.usize(..=elements.len() - start) >> rng.u8(..8));
            let new = vec![value.clone(); rng.usize(..=if size > 1 { 2 } else { 80 })];
            let stored = document(&value);
            subject.splice(&location, old.clone(), &vec![Entry::element(stored.root()); new.len()]);
            elements.splice(old, new);
        }
        (Model::Object(members), 1..4) if !members.is_empty() => {
            let name = members.keys().nth(rng.usize(..members.len())).unwrap().clone();
            members.swap_remove(&name);
            subject.remove_member(&location, name.as_bytes());
        }
        (target, 4..) | (target @ Model::Object(_), _) => {
            let patch =
                if target.is_object() { json!({ random_string(rng): value }) } else { value };
            merge(target, &patch);
            subject.merge(&mut location, document(&patch).root());
        }
        (target, _) => {
            subject.replace(&location, document(&value).root());
            *target = value;
        }
    }
}

fn assert_every_member_is_found(node: Node) {
    let Some(items) = node.items() else { return };
    assert_eq!(items.len(), items.iter().count());
    for (position, entry) in items.iter().enumerate() {
        if items.shape() == Shape::Object {
            assert_eq!(items.find(entry.name().bytes).unwrap().0, position);
        }
        assert_every_member_is_found(entry.node);
    }
}

fn defragment(document: &mut Document) -> u64 {
    let (mut compactor, mut cursor) = (Compactor::moving_everything(), Some(0));
    while let Some(at) = cursor {
        cursor = document.defragment(at, &mut compactor);
    }
    compactor.moved
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_document_changes_as_a_tree_does_and_its_clones_stay(seed: u64) {
        let rng = &mut Rng::with_seed(seed);
        let mut model = random_value(rng, 600);
        let mut subject = document(&model);
        for _ in 0..6 {
            let earlier = rng.bool().then(|| (subject.clone(), model.clone()));
            (0..20).for_each(|_| change_both(rng, &mut subject, &mut model));
            defragment(&mut subject);
            assert_same(&subject, &model);
            assert_every_member_is_found(subject.root());
            earlier.iter().for_each(|(clone, model)| assert_same(clone, model));
        }
    }
}

#[test]
fn a_repeated_name_keeps_its_first_place_and_its_last_value() {
    for filler in [0, 500] {
        let others = String::from_iter((0..filler).map(|number| format!("\"{number}\":0,")));
        let source = format!(r#"{{"a":1,"b":[2],{others}"a":3,"c":4,"b":5}}"#);
        assert_eq!(
            text(&parse(&source, None).unwrap()),
            format!(r#"{{"a":3,"b":5,{others}"c":4}}"#)
        );
    }
}

#[test]
fn a_name_may_be_longer_than_any_packed_value() {
    let model = json!([{ "a": 1, "n".repeat(70_000): [2], "z": 3 }]);
    assert_same(&document(&model), &model);
    assert_every_member_is_found(document(&model).root());
}

#[test]
fn a_document_takes_little_more_than_its_text() {
    let item = |number: u32| json!({ "id": number, "name": "item", "price": 9.99, "tags": [true] });
    for count in [20, 20_000] {
        let model = Model::from_iter((0..count).map(item));
        assert!(document(&model).heap_bytes() <= model.to_string().len());
    }
}

#[test]
fn the_count_of_memory_follows_growth_and_shrinking() {
    let (mut subject, element) = (document(&json!({ "a": [] })), document(&json!("x".repeat(99))));
    for end in 0..2000 {
        subject.splice(&[0], end..end, &[Entry::element(element.root())]);
    }
    assert!((200_000..250_000).contains(&subject.heap_bytes()));
    assert!(defragment(&mut subject) > 200_000 / 1024);
    (0..2000).for_each(|_| subject.splice(&[0], 0..1, &[]));
    assert!(subject.heap_bytes() < 600);
}
