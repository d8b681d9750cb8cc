//! Commands that describe indexes.

use super::results::write_name;
use super::{reading, unknown_index};
use crate::acl::KeyAccess;
use crate::engine::prelude::*;
use crate::modules::search::arguments::name_of;
use crate::modules::search::content::KEY_TYPES;
use crate::modules::search::definition::{Definition, Field, FieldFlags, FieldKind, IndexFlags};
use crate::modules::search::indexing::{Search, View};
use crate::modules::search::settings::Settings;
use crate::modules::search::store::{Store, Values};

pub fn commands() -> Vec<Command> {
    vec![
        reading("ft.info", 2, info).syntax("index").summary("Describes an index."),
        reading("ft._list", 1, list).also(ACL_ADMIN).since("2.0.0").summary("Lists the indexes."),
        reading("ft.tagvals", 3, tagvals)
            .also(ACL_DANGEROUS)
            .syntax("index field_name")
            .summary("Lists the tags of a field."),
        reading("ft.syndump", 2, syndump)
            .since("1.2.0")
            .syntax("index")
            .summary("Lists the synonyms of an index."),
    ]
}

fn list(call: &mut Call) -> Result {
    let search = Search::of(call.txn);
    let catalog = call.txn.visit(b"", |_| search.catalog());
    let may_see = |definition: &Definition| definition.check_access(call, KeyAccess::READ).is_ok();
    let names = Vec::from_iter(
        catalog.indexes.iter().filter(|(_, it)| may_see(&it.definition)).map(|it| it.0),
    );
    call.reply.set(names.len());
    names.into_iter().for_each(|name| write_name(call.reply, name));
    Ok(())
}

fn tagvals(call: &mut Call) -> Result {
    let (index, name) = (call.args.bytes()?, call.args.bytes()?);
    View::query(call, index, unknown_index, |call, view| {
        let (id, _) = view.definition.field_named(name).ok_or(Error::new("No such field"))?;
        view.read_store(false, |store| {
            let Values::Tags(tags) = &store.fields[id].values else {
                return Err(Error::new("Not a tag field"));
            };
            call.reply.set(tags.dictionary.len());
            tags.dictionary.with_prefix(b"").for_each(|(tag, _)| call.reply.bulk(tag));
            Ok(())
        })
    })
}

fn syndump(call: &mut Call) -> Result {
    let index = call.args.bytes()?;
    View::run(call, index, unknown_index, |call, view| {
        call.reply.map(view.definition.synonyms.len());
        for (word, groups) in &view.definition.synonyms {
            call.reply.bulk(word);
            call.reply.bulks(groups);
        }
        Ok(())
    })
}

/// A map that counts its own entries.
struct Entries<'r> {
    reply: &'r mut Reply,
    count: usize,
}

impl Entries<'_> {
    fn write(reply: &mut Reply, write: impl FnOnce(&mut Entries)) {
        reply.counted(Reply::map, |reply| {
            let mut entries = Entries { reply, count: 0 };
            write(&mut entries);
            entries.count
        });
    }

    /// The value must follow.
    fn key(&mut self, name: &str) -> &mut Reply {
        self.count += 1;
        self.reply.simple(name);
        self.reply
    }

    fn text(&mut self, name: &str, text: impl AsRef<[u8]>) {
        write_name(self.key(name), text.as_ref());
    }

    fn texts(&mut self, name: &str, texts: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.key(name).counted(Reply::array, |reply| {
            texts.into_iter().map(|it| write_name(reply, it.as_ref())).count()
        });
    }

    fn megabytes(&mut self, name: &str, bytes: usize) {
        self.key(name).double(bytes as f64 / f64::from(1 << 20));
    }
}

fn info(call: &mut Call) -> Result {
    let index = call.args.bytes()?;
    View::run(call, index, unknown_index, |call, view| {
        // Read before the store, so that an index which is said to be whole has all its documents.
        let (definition, share_built, uses) =
            (view.definition.clone(), view.share_built(), view.uses());
        let [all_cursors, own_cursors] = Search::of(call.txn).cursors.counts(&definition.name);
        let most_cursors = call.txn.config().of_module::<Settings>().most_cursors;
        view.read_store(false, |store| {
            Entries::write(call.reply, |out| {
                describe(out, &definition);
                measure(out, store);
                out.key("indexing").integer(share_built.is_some());
                out.key("percent_indexed").double(share_built.unwrap_or(1.0));
                out.key("number_of_uses").count(uses as usize);
                Entries::write(out.key("cursor_stats"), |out| {
                    out.key("global_total").count(all_cursors);
                    out.key("index_capacity").count(most_cursors);
                    out.key("index_total").count(own_cursors);
                });
                definition.stop_words.0.iter().for_each(|words| out.texts("stopwords_list", words));
                Entries::write(out.key("Index Errors"), |out| {
                    let (key, reason) = store
                        .failures
                        .last
                        .as_ref()
                        .map_or((&b"N/A"[..], "N/A"), |it| (&it.0, &it.1));
                    out.key("indexing failures").count(store.failures.count);
                    out.text("last indexing error", reason);
                    out.key("last indexing error key").bulk(key);
                });
            });
            Ok(())
        })
    })
}

fn describe(out: &mut Entries, definition: &Definition) {
    out.text("index_name", &definition.name);
    let options = definition.flags - IndexFlags::SKIPINITIALSCAN - IndexFlags::INDEXALL;
    out.texts("index_options", options.iter_names().map(|(name, _)| name));
    Entries::write(out.key("index_definition"), |out| {
        out.text("key_type", name_of(definition.key_type, &KEY_TYPES));
        out.texts("prefixes", &definition.prefixes);
        definition.filter.iter().for_each(|filter| out.text("filter", &filter.text));
        if definition.language != Default::default() {
            out.text("default_language", definition.language.name());
        }
        definition.language_field.iter().for_each(|it| out.text("language_field", &it.text));
        out.key("default_score").double(definition.score);
        definition.score_field.iter().for_each(|it| out.text("score_field", &it.text));
        definition.payload_field.iter().for_each(|it| out.text("payload_field", &it.text));
        out.text("indexes_all", definition.flags.contains(IndexFlags::INDEXALL).to_string());
    });
    out.key("attributes").array(definition.fields.len());
    definition.fields.iter().for_each(|field| describe_field(out.reply, field));
}

/// In RESP2 its flags follow its pairs, bare.
fn describe_field(reply: &mut Reply, field: &Field) {
    let is_case_sensitive = matches!(field.kind, FieldKind::Tag { is_case_sensitive: true, .. });
    let flags = (field.flags - FieldFlags::PHONETIC).iter_names().map(|(name, _)| name);
    let flags =
        Vec::from_iter(is_case_sensitive.then_some("CASESENSITIVE").into_iter().chain(flags));
    let (start, mut out) = (reply.len(), Entries { reply, count: 0 });
    out.text("identifier", &field.location.text);
    out.text("attribute", &field.name);
    out.text("type", field.kind.name());
    match &field.kind {
        FieldKind::Text { weight, .. } => out.key("WEIGHT").double(*weight),
        FieldKind::Tag { separator, .. } => out.text("SEPARATOR", separator.as_slice()),
        FieldKind::Vector(vector) => {
            out.text("algorithm", vector.algorithm_name());
            out.text("data_type", vector.component_name());
            out.key("dim").count(vector.dimensions);
            out.text("distance_metric", vector.similarity_name());
            if let Some(graph) = vector.graph {
                out.key("M").count(graph.links);
                out.key("ef_construction").count(graph.build_breadth);
            }
        }
        FieldKind::Numeric | FieldKind::Geo => {}
    }
    if out.reply.is_resp3() {
        out.texts("flags", flags);
        return out.reply.insert_header(start, Reply::map, out.count);
    }
    flags.iter().for_each(|flag| out.reply.simple(flag));
    out.reply.insert_header(start, Reply::array, 2 * out.count + flags.len());
}

fn measure(out: &mut Entries, store: &Store) {
    let (mut records, mut inverted_bytes, mut vector_bytes) =
        (store.terms.posting_count(), store.terms.heap_bytes(), 0);
    for field in &store.fields {
        let (count, bytes) = match &field.values {
            Values::Text => continue,
            Values::Tags(tags) => (tags.uses(), &mut inverted_bytes),
            Values::Numbers(numbers) => (numbers.len(), &mut inverted_bytes),
            Values::Vectors(vectors) => (vectors.len(), &mut vector_bytes),
        };
        records += count;
        *bytes += field.values.heap_bytes();
    }
    out.key("num_docs").count(store.documents.len());
    out.key("max_doc_id").count(store.documents.last_stamp() as usize);
    out.key("num_terms").count(store.terms.dictionary.len());
    out.key("num_records").count(records);
    out.megabytes("inverted_sz_mb", inverted_bytes);
    out.megabytes("vector_index_sz_mb", vector_bytes);
    out.megabytes("doc_table_size_mb", store.documents.heap_bytes());
    out.megabytes(
        "sortable_values_size_mb",
        store.fields.iter().map(|field| field.sort_bytes()).sum(),
    );
    out.megabytes("total_index_memory_sz_mb", store.heap_bytes());
    out.key("records_per_doc_avg").double(records as f64 / store.documents.len() as f64);
    out.key("hash_indexing_failures").count(store.failures.count);
}
