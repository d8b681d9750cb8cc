//! Commands that return values as text.

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::reading::{read, read_each};
use super::replies::{self, Format, NEEDS_RESP3};
use super::{LEGACY_ROOT, NO_PATH, next_text, utf8};
use crate::engine::prelude::*;
use crate::modules::json::budget::Refusal;
use crate::modules::json::document::Text;
use crate::modules::json::formats::{Style, Writer};
use crate::modules::json::path::Matches;
use crate::modules::json::{Budget, Node, Path};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("json.get", -2, READONLY, get)
            .key(1, RO | ACCESS)
            .prefetches_start()
            .since("1.0.0")
            .syntax(
                "key [INDENT indent] [NEWLINE newline] [SPACE space] \
                 [FORMAT (STRING|EXPAND1|EXPAND)] [path...]",
            )
            .summary("Returns a JSON document, or what paths match in it."),
        Command::new("json.mget", -3, READONLY, mget)
            .keys(1, -2, 1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key... path")
            .summary("Returns what a path matches in each of several JSON documents."),
    ]
}

fn get(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let (mut paths, mut style, mut format) =
        (SmallVec::<[_; 2]>::new(), Style::default(), Format::Text);
    while let Some(word) = call.args.next() {
        let is = |option: &str| word.eq_ignore_ascii_case(option.as_bytes());
        if is("INDENT") {
            style.indent = next_text(call)?.as_bytes();
        } else if is("NEWLINE") {
            style.newline = next_text(call)?.as_bytes();
        } else if is("SPACE") {
            style.space = next_text(call)?.as_bytes();
        } else if is("FORMAT") {
            if !call.reply.is_resp3() && paths.is_empty() {
                return Err(NEEDS_RESP3);
            }
            format = Format::parse(next_text(call)?, "STRING")?;
        } else if !is("NOESCAPE") {
            paths.push(utf8(word)?);
        }
    }
    if paths.is_empty() {
        paths.push(LEGACY_ROOT);
    }
    read(call, key, |root, budget, reply| match (root, &paths[..]) {
        (None, _) => {
            reply.null();
            Ok(())
        }
        (Some(root), _) if format != Format::Text && reply.is_resp3() => {
            reply.array(paths.len());
            paths.iter().try_for_each(|path| get_typed(root, path, format, style, budget, reply))
        }
        (Some(root), [path]) => {
            let found = Found::new(&Path::parse(path)?, Path::is_legacy(path), root, budget)?;
            let found = found.ok_or(NO_PATH)?;
            replies::text(reply, style, budget, |writer| found.write(writer))
        }
        (Some(root), _) => get_several(root, &paths, style, budget, reply),
    })
}

/// An object with a member for each path that is well formed.
fn get_several(
    root: Node,
    paths: &[&str],
    style: Style,
    budget: &mut Budget,
    reply: &mut Reply,
) -> Result {
    let (is_legacy, mut members) = (paths.iter().all(|path| Path::is_legacy(path)), Vec::new());
    for text in IndexSet::<&&str>::from_iter(paths) {
        if let Ok(path) = Path::parse(text) {
            let found = Found::new(&path, is_legacy, root, budget)?.ok_or(NO_PATH)?;
            members.push((Text::new(text.as_bytes()), found));
        }
    }
    replies::text(reply, style, budget, |writer| {
        writer.object(members, |writer, it| it.write(writer))
    })
}

fn get_typed(
    root: Node,
    path: &str,
    format: Format,
    style: Style,
    budget: &mut Budget,
    reply: &mut Reply,
) -> Result {
    let matches = Path::parse(path).map_or(Ok(Matches::new()), |path| path.select(root, budget))?;
    reply.array(matches.len());
    matches.into_iter().try_for_each(|node| replies::value(reply, node, format, style, budget))
}

fn mget(call: &mut Call) -> Result {
    let keys = call.args.split_off(call.args.len() - 1).ok_or(Error::SYNTAX)?;
    let text = next_text(call)?;
    let (path, is_legacy) = (Path::parse(text).ok(), Path::is_legacy(text));
    call.reply.array(keys.len());
    read_each(call, keys, |root, budget, reply| {
        let query = path.as_ref().zip(root).filter(|_| !reply.has_overflowed());
        match query.map_or(Ok(None), |(path, root)| Found::new(path, is_legacy, root, budget))? {
            Some(found) => {
                replies::text(reply, Style::default(), budget, |writer| found.write(writer))?
            }
            None => reply.null(),
        }
        Ok(())
    })
}

enum Found<'a> {
    First(Node<'a>),
    All(Matches<Node<'a>>),
}

impl<'a> Found<'a> {
    /// `None` if a legacy path has no match.
    #[inline]
    fn new(
        path: &Path,
        is_legacy: bool,
        root: Node<'a>,
        budget: &mut Budget,
    ) -> Result<Option<Self>> {
        Ok(if is_legacy {
            path.first(root, budget)?.map(Self::First)
        } else {
            Some(Self::All(path.select(root, budget)?))
        })
    }

    #[inline]
    fn write(&self, writer: &mut Writer) -> std::result::Result<(), Refusal> {
        match self {
            Self::First(node) => writer.node(*node),
            Self::All(nodes) => writer.array(nodes.iter().copied(), Writer::node),
        }
    }
}
