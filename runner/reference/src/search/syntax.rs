//! The search syntax: words, `"phrases"`, and `-` before either.

/// One condition of a query.
#[derive(Debug, PartialEq)]
pub struct Term<'a> {
    /// A word or the inside of a phrase, as typed.
    pub text: &'a str,
    /// Whether a match must lack it.
    pub excluded: bool,
}

/// Splits a query into its terms. Any text is valid: a quote left open runs to the end.
pub fn parse(query: &str) -> Vec<Term<'_>> {
    let mut terms = Vec::new();
    let mut rest = query.trim_start();
    while !rest.is_empty() {
        let excluded = rest.starts_with('-');
        let term = rest.trim_start_matches('-');
        let (text, after) = match term.strip_prefix('"') {
            Some(phrase) => phrase.split_once('"').unwrap_or((phrase, "")),
            None => {
                let end = term.find(|c: char| c.is_whitespace() || c == '"');
                term.split_at(end.unwrap_or(term.len()))
            }
        };
        if !text.is_empty() {
            terms.push(Term { text, excluded });
        }
        rest = after.trim_start();
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(query: &str) -> Vec<(&str, bool)> {
        let terms = parse(query);
        terms.iter().map(|t| (t.text, t.excluded)).collect()
    }

    #[test]
    fn white_space_separates_words() {
        assert_eq!(terms(" süß\tfox\n"), [("süß", false), ("fox", false)]);
    }

    #[test]
    fn quotes_hold_a_phrase_together() {
        assert_eq!(terms(r#"a"red -fox"b"#), [("a", false), ("red -fox", false), ("b", false)]);
    }

    #[test]
    fn an_open_quote_runs_to_the_end() {
        assert_eq!(terms(r#""red fox"#), [("red fox", false)]);
    }

    #[test]
    fn a_leading_minus_excludes_a_word_or_a_phrase() {
        assert_eq!(terms(r#"-a -"b c""#), [("a", true), ("b c", true)]);
    }

    #[test]
    fn a_minus_elsewhere_excludes_nothing() {
        assert_eq!(terms("e-mail - b"), [("e-mail", false), ("b", false)]);
    }

    #[test]
    fn bare_operators_make_no_term() {
        assert_eq!(terms(r#"-- "" -""#), []);
    }
}
