//! Asks PostgreSQL for the words in a text, so that queries are split exactly as messages are.

use deadpool_postgres::Transaction;

use crate::problem::Result;

/// One word of a query, in the forms under which the index may hold it.
pub struct Word {
    /// As written, in lower case.
    pub exact: String,
    /// Its distinct German and English stems. A stop word of either language has none: the other
    /// language would stem it to an unrelated word.
    pub stems: Vec<String>,
}

/// The words of each text, in order. Punctuation alone has none.
pub async fn split(transaction: &Transaction<'_>, texts: &[&str]) -> Result<Vec<Vec<Word>>> {
    let rows = transaction
        .query(
            "SELECT number,
                    min(lexeme) FILTER (WHERE config = 'simple') AS exact,
                    CASE count(*)
                        WHEN 3 THEN array_agg(DISTINCT lexeme) FILTER (WHERE config <> 'simple')
                        ELSE '{}'
                    END AS stems
             FROM unnest($1::text[]) WITH ORDINALITY AS texts (text, number),
                  unnest(ARRAY['simple', 'german', 'english']) AS config,
                  unnest(to_tsvector(config::regconfig, text)),
                  unnest(positions) AS place
             GROUP BY number, place
             ORDER BY number, place",
            &[&texts],
        )
        .await?;
    let words_of = |number: i64| {
        rows.iter()
            .filter(|row| row.get::<_, i64>("number") == number)
            .map(|row| Word { exact: row.get("exact"), stems: row.get("stems") })
            .collect()
    };
    Ok((1..).take(texts.len()).map(words_of).collect())
}
