//! The arguments of FT.SEARCH.

use std::sync::Arc;

use super::excerpts::{Highlighting, Summarizing};
use super::options::QueryOptions;
use crate::engine::prelude::*;
use crate::modules::search::arguments::{Operands, unknown_argument};
use crate::modules::search::content::KeyType;
use crate::modules::search::definition::{Definition, FieldId};
use crate::modules::search::matching::Order;
use crate::modules::search::pipeline::parse_limit;
use crate::modules::search::query::{self, Clause, Kind};

pub struct SearchOptions<'a> {
    pub query: QueryOptions<'a>,
    /// From FILTER and GEOFILTER.
    pub filters: Vec<Clause>,
    /// Why the first of them that has no field of its kind is wrong. Dialect 1 lets it match nothing.
    filter_error: Option<Error>,
    pub keys: Option<Vec<&'a [u8]>>,
    pub sort: Option<(&'a [u8], Order)>,
    pub offset: usize,
    pub count: usize,
    pub has_content: bool,
    pub returned: Option<Vec<Returned<'a>>>,
    pub with_scores: bool,
    pub with_payloads: bool,
    pub with_sort_keys: bool,
    pub highlighting: Option<Highlighting<'a>>,
    pub summarizing: Option<Summarizing<'a>>,
}

/// From RETURN: a field or a place, and its name in the reply.
type Returned<'a> = (&'a [u8], Arc<[u8]>);

impl<'a> SearchOptions<'a> {
    pub fn parse(call: &mut Call<'a, '_>, definition: &Definition) -> Result<Self> {
        let query = QueryOptions::new(call);
        let count = query.settings.most_search_results.min(10);
        let mut options = Self {
            query,
            filters: Vec::new(),
            filter_error: None,
            keys: None,
            sort: None,
            offset: 0,
            count,
            has_content: true,
            returned: None,
            with_scores: false,
            with_payloads: false,
            with_sort_keys: false,
            highlighting: None,
            summarizing: None,
        };
        while let Some(option) = call.args.option() {
            if !(options.parse_option(&option, &mut call.args, definition)?
                || options.query.parse_option(&option, &mut call.args)?)
            {
                return Err(unknown_argument(option.original));
            }
        }
        if let Some(error) = options.filter_error.take()
            && options.query.syntax.dialect > 1
        {
            return Err(error);
        }
        if options.has_excerpts() && definition.key_type == KeyType::Json {
            return Err(Error::new("HIGHLIGHT/SUMMARIZE is not supported with JSON indexes"));
        }
        options.has_content &= options.returned.as_ref().is_none_or(|fields| !fields.is_empty());
        Ok(options)
    }

    pub fn has_excerpts(&self) -> bool {
        self.highlighting.is_some() || self.summarizing.is_some()
    }

    fn parse_option(
        &mut self,
        option: &[u8],
        args: &mut Args<'a>,
        definition: &Definition,
    ) -> Result<bool> {
        match option {
            b"NOCONTENT" => self.has_content = false,
            b"WITHSCORES" => self.with_scores = true,
            b"WITHPAYLOADS" => self.with_payloads = true,
            b"WITHSORTKEYS" => self.with_sort_keys = true,
            b"LIMIT" => {
                (self.offset, self.count) =
                    parse_limit(args, self.query.settings.most_search_results)?
            }
            b"INKEYS" => self.keys = Some(args.list_of("INKEYS")?.collect()),
            b"INFIELDS" => {
                let names = args.list_of("INFIELDS")?;
                let fields = names.clone().filter_map(|name| definition.field_named(name));
                let fields = fields.fold(0, |all, (_, field)| all | field.text_bit());
                self.query.syntax.text_fields = (!names.is_empty()).then_some(fields);
            }
            b"RETURN" => self.parse_returned(args.list_of("RETURN")?)?,
            b"SORTBY" if self.sort.is_some() => {
                return Err(Error::new("Multiple SORTBY steps are not allowed"));
            }
            b"SORTBY" => {
                let name = args.next().ok_or(Error::new("Bad SORTBY arguments"))?;
                let is_descending = !args.eat("ASC") && args.eat("DESC");
                let order = if is_descending { Order::Descending } else { Order::Ascending };
                self.sort = Some((name.strip_prefix(b"@").unwrap_or(name), order));
            }
            b"FILTER" => {
                let field = field_of_kind(args.word_of("FILTER")?, "NUMERIC", definition);
                let range = query::number_range(args.word_of("FILTER")?, args.word_of("FILTER")?)?;
                self.add_filter(field.map(|field| Kind::Numbers(field, range)));
            }
            b"GEOFILTER" => {
                let field = field_of_kind(args.word_of("GEOFILTER")?, "GEO", definition);
                let [longitude, latitude, radius] = [(); 3].map(|()| args.number_of("GEOFILTER"));
                let area = query::area(longitude?, latitude?, radius?, args.word_of("GEOFILTER")?)?;
                self.add_filter(field.map(|field| Kind::Within(field, area)));
            }
            b"HIGHLIGHT" => self.highlighting = Some(Highlighting::parse(args, definition)?),
            b"SUMMARIZE" => self.summarizing = Some(Summarizing::parse(args, definition)?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add_filter(&mut self, filter: Result<Kind>) {
        let kind = filter.unwrap_or_else(|error| {
            self.filter_error.get_or_insert(error);
            Kind::Nothing
        });
        self.filters.push(kind.into());
    }

    fn parse_returned(&mut self, mut places: Args<'a>) -> Result {
        let (returned, mut names) =
            (self.returned.get_or_insert_default(), ahash::HashSet::default());
        while let Some(place) = places.next() {
            let place = place.strip_prefix(b"@").unwrap_or(place);
            let name = if places.eat("AS") { places.next() } else { Some(place) };
            let name =
                name.ok_or(Error::new("RETURN path AS name - must be accompanied with NAME"))?;
            returned.extend(names.insert(name).then(|| (place, name.into())));
        }
        Ok(())
    }
}

fn field_of_kind(name: &[u8], kind: &str, definition: &Definition) -> Result<FieldId> {
    let (id, field) =
        definition.field_named(name).ok_or_else(|| Error::quoting("Unknown Field '", name, "'"))?;
    let error = || {
        Error::quoting(&format!("Field is not a {} field, field: ", kind.to_lowercase()), name, "")
    };
    (field.kind.name() == kind).then_some(id).ok_or_else(error)
}
