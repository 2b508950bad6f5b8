//! Finding a claim in a payload, by its name or by a path.

use std::borrow::Cow;
use std::cell::RefCell;

use ahash::{HashMap, HashSet};

use super::rejection::Rejection;
use crate::base::json::{Json, Object, Repeated};
use crate::base::text::quoted;

/// Each step of a path may cost a walk through the payload.
pub(super) const MAX_STEPS: usize = 16;

/// Up to this many questions, or bytes walked for all of them, tables cost more than they save.
const FEW_QUESTIONS: usize = 4;
const FEW_BYTES: usize = 16 << 10;

type Found<'a> = Result<Option<Json<'a>>, Repeated>;

/// A top-level claim. RFC 7519 section 4: a repeated name may be rejected.
#[inline(always)]
pub(super) fn claim<'a>(payload: &'a Object, name: &str) -> Result<Option<Json<'a>>, Rejection> {
    payload.get(name).map_err(|_| Rejection::RepeatedClaim { name: name.into() })
}

/// Answers questions on one payload.
pub(super) struct Finder<'a> {
    payload: &'a Object,
    /// For many questions on a large payload, so that each part of it is walked once.
    tables: Option<RefCell<Tables<'a>>>,
}

/// Each by the address of the value that it lists.
#[derive(Default)]
struct Tables<'a> {
    children: HashMap<*const u8, HashMap<Cow<'a, str>, Found<'a>>>,
    texts: HashMap<(*const u8, Split), HashSet<Cow<'a, str>>>,
}

/// Whether a string is one text, or a list with spaces between its items.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Split {
    No,
    AtSpaces,
}

impl<'a> Finder<'a> {
    pub fn new(payload: &'a Object, questions: usize) -> Self {
        let is_much = questions > FEW_QUESTIONS && questions * payload.text().len() > FEW_BYTES;
        Self { payload, tables: is_much.then(RefCell::default) }
    }

    /// A top-level claim of exactly this name wins. Otherwise the name is a JSON Pointer (RFC 6901)
    /// if it starts with `/`, and else descends at its dots.
    pub fn find(&self, name: &str) -> Result<Option<Json<'a>>, Rejection> {
        let found = match (self.child(None, name), name.strip_prefix('/')) {
            (Ok(None), Some(pointer)) => self.descend(pointer.split('/').map(unescaped), true),
            (Ok(None), None) if name.as_bytes().contains(&b'.') => {
                self.descend(name.split('.').map(Cow::Borrowed), false)
            }
            (found, _) => found,
        };
        found.map_err(|Repeated| Rejection::RepeatedClaim { name: name.into() })
    }

    /// Whether the value is `wanted`, or a list that has it.
    pub fn holds(&self, value: Json<'a>, split: Split, wanted: &str) -> bool {
        let Some(tables) = &self.tables else {
            return any_text(value, split, |text| text == wanted);
        };
        let list = || {
            let mut texts = HashSet::default();
            any_text(value, split, |text| {
                texts.insert(text);
                false
            });
            texts
        };
        let key = (value.raw().as_ptr(), split);
        tables.borrow_mut().texts.entry(key).or_insert_with(list).contains(wanted)
    }

    fn descend<'s>(
        &self,
        steps: impl Iterator<Item = Cow<'s, str>>,
        into_arrays: bool,
    ) -> Found<'a> {
        let mut parent = None;
        for (depth, step) in steps.enumerate() {
            if depth == MAX_STEPS || (!into_arrays && parent.is_some_and(Json::is_array)) {
                return Ok(None);
            }
            let Some(child) = self.child(parent, &step)? else { return Ok(None) };
            parent = Some(child);
        }
        Ok(parent)
    }

    /// Without a `parent`, of the payload itself.
    fn child(&self, parent: Option<Json<'a>>, name: &str) -> Found<'a> {
        let Some(tables) = &self.tables else {
            let Some(parent) = parent else { return self.payload.get(name) };
            let mut named =
                parent.children().filter(|(child, _)| child == name).map(|(_, value)| value);
            return named.try_fold(None, |earlier, value| {
                earlier.map_or(Ok(Some(value)), |_| Err(Repeated))
            });
        };
        let parent = parent.unwrap_or(self.payload.as_json());
        let list = || {
            let mut children = HashMap::default();
            for (name, value) in parent.children() {
                children
                    .entry(name)
                    .and_modify(|found| *found = Err(Repeated))
                    .or_insert(Ok(Some(value)));
            }
            children
        };
        let mut tables = tables.borrow_mut();
        let children = tables.children.entry(parent.raw().as_ptr()).or_insert_with(list);
        children.get(name).copied().unwrap_or(Ok(None))
    }
}

fn any_text<'a>(
    value: Json<'a>,
    split: Split,
    mut is_wanted: impl FnMut(Cow<'a, str>) -> bool,
) -> bool {
    match if split == Split::AtSpaces { value.string() } else { None } {
        Some(Cow::Borrowed(words)) => words.split(' ').map(Cow::Borrowed).any(is_wanted),
        Some(Cow::Owned(words)) => words.split(' ').any(|word| is_wanted(word.to_owned().into())),
        None => value.texts().any(is_wanted),
    }
}

/// RFC 6901 section 4.
fn unescaped(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

/// A claim's value, for people.
pub(super) fn shown(value: Option<Json>) -> String {
    /// More than a quotation has room for.
    const MAX_ITEMS: usize = 101;
    let Some(value) = value else { return "absent".into() };
    let items = value.items().take(MAX_ITEMS).map(|item| item.text().unwrap_or(item.raw().into()));
    let shown = quoted(&items.collect::<Vec<_>>().join(", "));
    if value.is_array() { format!("the list {shown}") } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_alike_with_and_without_tables() {
        let text = r#" {"a": {"b": ["x", {"c": 1}], "d": {"e": 2, "e": 3}, "f": "p\u0020q"},
            "a.f": 4, "k.io": {"n/m~": 5}, "/a/b": 6, "": {"": 7}} "#;
        let payload = Object::parse(text.into()).unwrap();
        for tables in [None, Some(RefCell::default())] {
            let finder = Finder { payload: &payload, tables };
            let find = |name| finder.find(name).unwrap().map(Json::raw);
            for (name, value) in [
                ("a.b", r#"["x", {"c": 1}]"#),
                ("a.f", "4"),
                ("/a/b", "6"),
                ("/a/b/1/c", "1"),
                ("/k.io/n~1m~0", "5"),
                ("//", "7"),
            ] {
                assert_eq!(find(name), Some(value), "{name}");
            }
            for name in ["a.b.0", "/a/b/01", "/a/b/2", "a.f.x", "k.io.n", "b", "a.", "/a/f/0"] {
                assert_eq!(find(name), None, "{name}");
            }
            assert_eq!(
                finder.find("a.d.e"),
                Err(Rejection::RepeatedClaim { name: "a.d.e".into() })
            );

            let [words, list] = ["/a/f", "a.b"].map(|name| finder.find(name).unwrap().unwrap());
            assert!(
                finder.holds(words, Split::AtSpaces, "q") && !finder.holds(words, Split::No, "q")
            );
            assert!(
                finder.holds(words, Split::No, "p q") && finder.holds(list, Split::AtSpaces, "x")
            );
        }
    }
}
