//! Each kind of condition in SQL, in a stock session and in one with the index. No goals: it shows gaps.

use tokio::runtime::Runtime;

use crate::logs;
use crate::sql::{sessions, time_both};

pub fn run(runtime: &Runtime) {
    let sessions = sessions(runtime, logs::folder().to_str().unwrap(), None);
    let id = |file| logs::ids(file).nth(logs::ROWS / 3).unwrap();
    let keys = Vec::from_iter((0..20).map(|key| format!("('{}')", id(key * logs::FILES / 20)))).join(", ");
    let id = id(logs::FILES / 3);
    let (tag, user) = id.split_at(16);
    for (name, rows) in [
        ("an id", format!("WHERE trace_id = '{id}'")),
        ("an id in a list", format!("WHERE array_has(tags, '{tag}')")),
        ("an id in a map", format!("WHERE attributes['user'] = '{user}'")),
        ("an id inside a message", format!("WHERE message LIKE '%{id}%'")),
        ("a join on 20 ids", format!("JOIN (VALUES {keys}) AS keys(id) ON trace_id = id")),
        ("a rare range", "WHERE status >= 500".into()),
        ("rare nulls", "WHERE millis IS NULL".into()),
        ("a prefix", "WHERE path LIKE '/tenants/123/%'".into()),
        ("a range that keeps every row group", "WHERE millis < 8".into()),
        ("a range that keeps half", "WHERE path < '/tenants/250' AND millis < 8".into()),
    ] {
        let sql = format!("SELECT count(*), max(message) FROM t {rows}");
        let [stock, indexed] = time_both(runtime, &sessions, &sql, 10);
        println!("{name}, ms: stock {stock:.1}, segfilter {indexed:.1}");
    }
}
