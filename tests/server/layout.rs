//! The source's layout: imports point down the layers, never up, and form no circle.
//!
//! Test code is exempt. So is a file's use of what its own folder's `mod.rs` defines, since that
//! file is the folder's front and stands both above and below the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// From the top down. `docs/architecture.md` says what each is for.
const LAYERS: &[&str] = &[
    "process",
    "tools",
    "server",
    "commands",
    "modules",
    "cluster",
    "replication",
    "persistence",
    "engine",
    "script keyspace",
    "values vectors",
    "client acl stats pubsub journal config tls transport descriptors",
    "rdb collections resp sys allocator clock glob number slots type_map workers",
];

const WIDEST_LINE: usize = 120;

/// A path from the crate's root, such as `["keyspace", "entry", "Entry"]`.
type ItemPath = Vec<String>;

#[derive(Default)]
struct SourceFile {
    /// What its `use` lines import, by the name that it gets.
    imports: BTreeMap<String, ItemPath>,
    /// Every path that it mentions, but for those that it only exports again.
    mentions: Vec<ItemPath>,
    children: Vec<String>,
}

struct Source(BTreeMap<ItemPath, SourceFile>);

#[test]
fn no_import_points_up() {
    let depth = |name: &str| {
        let depth = LAYERS.iter().position(|layer| layer.split(' ').any(|it| it == name));
        depth.unwrap_or_else(|| panic!("'{name}' is in no layer"))
    };
    let uses = Source::read().uses();
    assert!(uses.iter().any(|(user, used)| user[0] == "commands" && used[0] == "engine"));
    let upward = uses.iter().filter(|(user, used)| depth(&user[0]) > depth(&used[0]));
    let upward = upward.map(|(user, used)| format!("{} uses {}", user.join("::"), used.join("::")));
    assert_eq!(Vec::from_iter(upward), [""; 0]);
}

#[test]
fn no_files_or_folders_use_each_other_in_a_circle() {
    let mut siblings: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (user, used) in Source::read().uses() {
        if let Some(fork) = user.iter().zip(&used).position(|(ours, theirs)| ours != theirs) {
            siblings.entry(user[..=fork].join("::")).or_default().insert(used[..=fork].join("::"));
        }
    }
    assert!(siblings["engine::pipeline"].contains("engine::dispatch"));
    let circles = siblings.keys().filter_map(|start| shortest_circle(&siblings, start));
    assert_eq!(Vec::from_iter(circles), [""; 0]);
}

#[test]
fn only_its_line_in_the_list_names_a_module() {
    let uses = Source::read().uses();
    let is_inside = |path: &ItemPath| path[0] == "modules" && path.len() > 1;
    let outsiders = uses.iter().filter(|(user, used)| is_inside(used) && !is_inside(user));
    let outsiders = BTreeSet::from_iter(outsiders.map(|(user, _)| user.join("::")));
    assert_eq!(Vec::from_iter(outsiders), ["server::assembly"]);
}

/// rustfmt leaves an expression as it is if a part of it, such as a long string, cannot fit.
#[test]
fn no_line_is_too_wide() {
    let (mut paths, mut too_wide) = (vec![source_folder()], Vec::new());
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
                if line.chars().count() > WIDEST_LINE {
                    too_wide.push(format!("{}:{number}", path.display()));
                }
            }
        }
    }
    assert_eq!(too_wide, [""; 0]);
}

fn source_folder() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn shortest_circle(uses: &BTreeMap<String, BTreeSet<String>>, start: &str) -> Option<String> {
    let (mut trails, mut seen) = (vec![(start, start.to_owned())], BTreeSet::new());
    while !trails.is_empty() {
        for (end, trail) in std::mem::take(&mut trails) {
            for next in uses.get(end).into_iter().flatten().filter(|&next| seen.insert(next)) {
                let trail = format!("{trail} -> {next}");
                if next == start {
                    return Some(trail);
                }
                trails.push((next, trail));
            }
        }
    }
    None
}

impl Source {
    fn read() -> Self {
        let (mut files, mut unread) = (BTreeMap::new(), vec![ItemPath::new()]);
        while let Some(module) = unread.pop() {
            let stem = source_folder().join(module.join("/"));
            let paths = [stem.with_extension("rs"), stem.join("mod.rs"), stem.join("lib.rs")];
            let text = paths.iter().find_map(|path| fs::read_to_string(path).ok()).unwrap();
            let mut file = SourceFile::default();
            file.visit_file(&syn::parse_file(&text).unwrap());
            unread.extend(file.children.iter().map(|child| joined(&module, [child])));
            files.insert(module, file);
        }
        Self(files)
    }

    /// Pairs of files, of which the first uses something that the second defines.
    fn uses(&self) -> BTreeSet<(ItemPath, ItemPath)> {
        let mut uses = BTreeSet::new();
        for (module, file) in &self.0 {
            let homes = file.mentions.iter().filter_map(|path| self.home_of(module, path));
            uses.extend(homes.map(|home| (module.clone(), home)));
        }
        uses.retain(|(user, used)| !user.is_empty() && !used.is_empty());
        uses
    }

    /// The file that defines what `path` means in `module`. `None` if it is outside this crate.
    fn home_of(&self, module: &[String], path: &[String]) -> Option<ItemPath> {
        let [first, rest @ ..] = path else { return Some(module.into()) };
        let file = &self.0[module];
        match &**first {
            "crate" => self.home_of(&[], rest),
            "super" => self.home_of(&module[..module.len() - 1], rest),
            "self" => self.home_of(module, rest),
            _ if file.children.contains(first) => self.home_of(&joined(module, [first]), rest),
            _ => match file.imports.get(first) {
                Some(import) if import[0] == *first => None,
                Some(import) => self.home_of(module, &joined(import, rest)),
                None => Some(module.into()),
            },
        }
    }
}

fn joined<'a>(start: &'a [String], rest: impl IntoIterator<Item = &'a String>) -> ItemPath {
    start.iter().chain(rest).cloned().collect()
}

impl SourceFile {
    fn import(&mut self, mut path: ItemPath, tree: &UseTree, is_export: bool) {
        let name = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, is_export);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(path.clone(), it, is_export));
            }
            UseTree::Name(it) if it.ident == "self" => path.last().cloned(),
            UseTree::Glob(_) => None,
            UseTree::Name(syn::UseName { ident }) => {
                path.push(ident.to_string());
                Some(ident.to_string())
            }
            UseTree::Rename(it) => {
                path.push(it.ident.to_string());
                Some(it.rename.to_string())
            }
        };
        self.imports.extend(name.map(|name| (name, path.clone())));
        if !is_export {
            self.mentions.push(path);
        }
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(it) if is_for_tests(&it.attrs) => {}
            Item::Mod(it) if it.content.is_none() => self.children.push(it.ident.to_string()),
            // Such a module only gathers exports, as a prelude does.
            Item::Mod(_) => {}
            Item::Use(it) if is_for_tests(&it.attrs) => {}
            Item::Use(it) => {
                let is_export = !matches!(it.vis, syn::Visibility::Inherited);
                self.import(Vec::new(), &it.tree, is_export);
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A single word is local or imported, even if a module has that name too.
        if path.segments.len() > 1 {
            self.mentions.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.into_iter().any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}
