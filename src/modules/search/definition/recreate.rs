//! A definition as the FT.CREATE that makes it, for an append-only file.

use super::{Definition, Field, FieldFlags, FieldKind, IndexFlags, VectorField};
use crate::modules::search::arguments::name_of;
use crate::modules::search::content::KEY_TYPES;
use crate::resp::Reply;

#[derive(Default)]
struct Words(Vec<Vec<u8>>);

impl Words {
    fn add(&mut self, word: impl AsRef<[u8]>) -> &mut Self {
        self.0.push(word.as_ref().into());
        self
    }

    fn number(&mut self, number: impl ToString) -> &mut Self {
        self.add(number.to_string())
    }

    fn list(&mut self, option: &str, items: impl ExactSizeIterator<Item: AsRef<[u8]>>) {
        self.add(option).number(items.len());
        self.0.extend(items.map(|item| item.as_ref().into()));
    }
}

impl Definition {
    pub fn recreate(&self, out: &mut Reply) {
        let mut words = Words::default();
        words.add("FT.CREATE").add(&self.name).add("ON").add(name_of(self.key_type, &KEY_TYPES));
        words.list("PREFIX", self.prefixes.iter());
        words.add("LANGUAGE").add(self.language.name()).add("SCORE").number(self.score);
        let texts = [
            ("FILTER", self.filter.as_ref().map(|it| &it.text)),
            ("LANGUAGE_FIELD", self.language_field.as_ref().map(|it| &it.text)),
            ("SCORE_FIELD", self.score_field.as_ref().map(|it| &it.text)),
            ("PAYLOAD_FIELD", self.payload_field.as_ref().map(|it| &it.text)),
        ];
        for (option, text) in texts.into_iter().filter_map(|(option, text)| Some((option, text?))) {
            words.add(option).add(text);
        }
        if let Some(seconds) = self.idle_seconds {
            words.add("TEMPORARY").number(seconds);
        }
        self.stop_words.0.iter().for_each(|list| words.list("STOPWORDS", list.iter()));
        for (name, flag) in self.flags.iter_names() {
            words.add(name);
            if flag == IndexFlags::INDEXALL {
                words.add("ENABLE");
            }
        }
        words.add("SCHEMA");
        add_field(&self.fields[0], &mut words);
        out.bulks(words.0);

        // One at a time, since a field that is called like an option could be taken for one.
        for field in &self.fields[1..] {
            let mut words = Words::default();
            add_field(field, words.add("FT.ALTER").add(&self.name).add("SCHEMA").add("ADD"));
            out.bulks(words.0);
        }
        for (word, groups) in &self.synonyms {
            for group in groups {
                out.bulks([b"FT.SYNUPDATE", &self.name[..], group, b"SKIPINITIALSCAN", word]);
            }
        }
    }
}

fn add_field(field: &Field, words: &mut Words) {
    words.add(&field.location.text).add("AS").add(&field.name).add(field.kind.name());
    match &field.kind {
        FieldKind::Text { weight, .. } => {
            words.add("WEIGHT").number(weight);
            if field.has(FieldFlags::PHONETIC) {
                words.add("PHONETIC").add("dm:en");
            }
        }
        FieldKind::Tag { separator, is_case_sensitive } => {
            words.add("SEPARATOR").add([separator.unwrap_or(0)]);
            if *is_case_sensitive {
                words.add("CASESENSITIVE");
            }
        }
        FieldKind::Vector(vector) => {
            words.list(vector.algorithm_name(), parameters(vector).0.iter())
        }
        FieldKind::Numeric | FieldKind::Geo => {}
    }
    // Redis wants these last, and in this order.
    let last = [FieldFlags::SORTABLE | FieldFlags::UNF, FieldFlags::NOINDEX];
    let first = field.flags - last[0] - last[1] - FieldFlags::PHONETIC;
    for flags in [first, field.flags & last[0], field.flags & last[1]] {
        words.0.extend(flags.iter_names().map(|(name, _)| name.into()));
    }
}

fn parameters(vector: &VectorField) -> Words {
    let mut words = Words::default();
    words.add("TYPE").add(vector.component_name()).add("DIM").number(vector.dimensions);
    words.add("DISTANCE_METRIC").add(vector.similarity_name());
    if let Some(graph) = vector.graph {
        words.add("M").number(graph.links).add("EF_CONSTRUCTION").number(graph.build_breadth);
        words.add("EF_RUNTIME").number(graph.search_breadth).add("EPSILON").number(graph.epsilon);
    }
    words
}
