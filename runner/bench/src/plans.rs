//! The query plans that PostgreSQL really used, as `auto_explain` logs them.

use std::collections::BTreeSet;

/// The arguments that make a run log every plan.
pub(crate) const LOGGING: [&str; 1] =
    [r#"--set=postgres.settings={ session_preload_libraries = "auto_explain", "auto_explain.log_min_duration" = 0 }"#];

/// Each is a statement on one line, and below it the tree of its nodes, without estimates and values.
pub(crate) type Plans = BTreeSet<String>;

/// Those of the statements that match text.
pub(crate) fn of_searches(log: &str) -> Plans {
    let shape = |entry: &str| {
        // The further lines of a log entry start with a tab.
        let lines = || entry.lines().skip(1).map_while(|line| line.strip_prefix('\t'));
        let text = lines().take_while(|line| !line.contains("  (cost=") && !line.starts_with("Query Parameters:"));
        let statement = Vec::from_iter(text.flat_map(str::split_whitespace)).join(" ");
        let nodes = lines().filter_map(|line| Some(line.split_once("  (cost=")?.0));
        statement.contains("@@").then(|| nodes.fold(statement, |plan, node| plan + "\n" + node))
    };
    log.split(" ms  plan:").skip(1).filter_map(shape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(condition: &str, value: u32, scan: &str) -> String {
        format!(
            "LOG:  duration: 0.{value} ms  plan:\n\tQuery Text: SELECT id\n\t  FROM t WHERE {condition}\n\
             \tQuery Parameters: $1 = '{value}'\n\tLimit  (cost=0.00..{value}.00 rows=1 width=4)\n\
             \t  ->  {scan}  (cost=0.00..1.00 rows={value} width=4)\n\t        Filter: (v @@ '{value}')\n"
        )
    }

    #[test]
    fn plans_differ_in_their_nodes_and_not_in_estimates_or_values() {
        let log = [
            entry("v @@ $1", 1, "Seq Scan on t"),
            entry("v @@ $1", 2, "Seq Scan on t"),
            entry("id = $1", 3, "Seq Scan on t"),
            entry("v @@ $1", 4, "Index Scan using i on t"),
        ];
        let plan = |scan| format!("Query Text: SELECT id FROM t WHERE v @@ $1\nLimit\n  ->  {scan}");
        assert_eq!(of_searches(&log.concat()), ["Seq Scan on t", "Index Scan using i on t"].map(plan).into());
    }
}
