//! Where harnesses that take libtest's command line differ from it.

/// The default is libtest's own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::frameworks) struct Dialect {
    /// It takes one name at most, as libtest-mimic does. Any number can be skipped.
    pub one_filter: bool,
    /// It lists `[kind] name` and matches `name` alone, as older libtest-mimic does.
    pub filters_lack_kinds: bool,
}

impl Dialect {
    /// The filter that matches a test which is listed as `test`.
    pub(super) fn filter(self, test: &str) -> &str {
        if self.filters_lack_kinds { without_kind(test) } else { test }
    }
}

/// The kind and the name in `[kind] name`, which is how libtest-mimic shows a trial with a kind.
pub(super) fn split_kind(label: &str) -> Option<(&str, &str)> {
    label.strip_prefix('[')?.split_once("] ")
}

pub(in crate::frameworks) fn without_kind(label: &str) -> &str {
    split_kind(label).map_or(label, |(_, name)| name)
}
