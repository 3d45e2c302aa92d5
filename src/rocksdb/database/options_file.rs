//! Each column family's filter policy, from the OPTIONS file that RocksDB writes on opening and on each change.

use std::collections::BTreeMap;

/// By family. One without an entry has no filter policy.
pub(super) fn policies(text: &str) -> BTreeMap<String, String> {
    let (mut policies, mut family) = (BTreeMap::new(), None);
    for line in text.lines().map(str::trim) {
        if line.starts_with('[') {
            family = line
                .strip_prefix("[TableOptions/BlockBasedTable \"")
                .and_then(|rest| rest.strip_suffix("\"]"));
        } else if let (Some(family), Some(policy)) = (family, line.strip_prefix("filter_policy="))
            && policy != "nullptr"
        {
            // A policy with settings of its own is written as `{id=NAME;SETTING=VALUE;}`.
            let id = policy.trim_matches(['{', '}']).split(';').find_map(|field| field.strip_prefix("id="));
            policies.insert(unescape(family), unescape(id.unwrap_or(policy)));
        }
    }
    policies
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    std::iter::from_fn(|| match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            other => other,
        }),
        plain => Some(plain),
    })
    .collect()
}
