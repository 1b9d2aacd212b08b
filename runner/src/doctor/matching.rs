//! How a server matches. Each question has a witness: a message whose words occur nowhere else.

use anyhow::{Context, Result};
use searchbench_driver::Target;
use searchbench_history::Matching;
use searchbench_shared::artifacts::{Class, Language};

use super::searches::Examiner;
use super::witnesses::Rare;

/// What a query of several parts finds.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// The message that it should, and not the one that it should not.
    Right,
    TooMuch,
    TooLittle,
}

impl Syntax {
    fn of(finds_right: bool, finds_wrong: bool) -> Self {
        match (finds_right, finds_wrong) {
            (_, true) => Self::TooMuch,
            (true, false) => Self::Right,
            (false, false) => Self::TooLittle,
        }
    }
}

/// Whether a changed word still finds its message.
struct Trial {
    asked: String,
    written: String,
    finds: bool,
}

/// What a server showed.
pub(super) struct Traits {
    words: Syntax,
    phrases: Syntax,
    negation: Syntax,
    german: Trial,
    english: Trial,
    umlauts: Trial,
    case: Trial,
    umlaut_case: Trial,
    prefixes: Trial,
    typos: Trial,
    /// Whether a word that occurs nowhere has hits.
    fills_pages: bool,
}

impl Traits {
    pub(super) async fn observe(examiner: &mut Examiner<'_, '_>) -> Result<Self> {
        let fills_pages = examiner.fills_pages().await?;
        let rare = examiner.witnesses.readable.clone();
        let plain: Vec<_> = rare.iter().filter(|rare| rare.word.is_ascii()).collect();
        let pair = |is_apart: bool| {
            let fits = |pair: &&[&Rare]| {
                pair[0].message == pair[1].message && (pair[1].position > pair[0].position + 1) == is_apart
            };
            plain
                .windows(2)
                .find(fits)
                .map(|pair| (pair[0], &pair[1].word))
                .context("the corpus has too few rare words")
        };
        let (apart, later) = pair(true)?;
        let (near, next) = pair(false)?;
        let other = &plain.iter().find(|other| other.message != apart.message).context("too few messages")?.word;
        let a = &apart.word;
        let b = &near.word;
        let mut syntax = async |class, witness, right: String, wrong: String| {
            let finds_right = examiner.finds(class, &right, witness).await?;
            anyhow::Ok(Syntax::of(finds_right, examiner.finds(class, &wrong, witness).await?))
        };
        let words = syntax(Class::TwoWords, apart, format!("{later} {a}"), format!("{a} {other}")).await?;
        let phrases = syntax(Class::Phrase, near, format!("\"{b} {next}\""), format!("\"{next} {b}\"")).await?;
        let negation = syntax(Class::Negation, apart, format!("{a} -{other}"), format!("{a} -{later}")).await?;

        let mut trial = async |fits: &dyn Fn(&Rare) -> bool, change: &dyn Fn(&str) -> String| {
            // An engine forgives fewer typos in a short word, so that tells more.
            let witness = rare
                .iter()
                .filter(|rare| fits(rare))
                .min_by_key(|rare| rare.word.len())
                .context("the corpus lacks a fitting word")?;
            let asked = change(&witness.word);
            let finds = examiner.finds(Class::OneWord, &asked, witness).await?;
            anyhow::Ok(Trial { asked, written: witness.word.clone(), finds })
        };
        let bare = |rare: &Rare, letters: usize| rare.is_bare && rare.word.is_ascii() && rare.word.len() >= letters;
        let has_umlaut = |rare: &Rare| rare.word.contains(['ä', 'ö', 'ü']) && !rare.word.contains('ß');
        let fold = |word: &str| word.replace('ä', "a").replace('ö', "o").replace('ü', "u");
        Ok(Self {
            fills_pages,
            words,
            phrases,
            negation,
            german: trial(&|rare| bare(rare, 0) && rare.language == Language::De, &|word| format!("{word}en")).await?,
            english: trial(&|rare| bare(rare, 0) && rare.language == Language::En, &|word| format!("{word}ing"))
                .await?,
            umlauts: trial(&has_umlaut, &fold).await?,
            case: trial(&|rare| rare.word.is_ascii(), &str::to_uppercase).await?,
            umlaut_case: trial(&has_umlaut, &str::to_uppercase).await?,
            prefixes: trial(&|rare| bare(rare, 8), &|word| word[..word.len() - 3].into()).await?,
            typos: trial(&|rare| bare(rare, 8), &|word| format!("{}x{}", &word[..3], &word[4..])).await?,
        })
    }

    /// How the server matches, and where `target` says otherwise.
    pub(super) fn report(&self, target: &Target) -> String {
        let mut lines = vec!["how the server matches:".to_owned()];
        if self.fills_pages {
            lines.push("  it fills its page with what is nearest, even for a word that occurs nowhere".into());
        } else {
            lines.extend(self.traits());
        }
        let differences = self.differences(target);
        lines.push(if differences.is_empty() { "\nthe file agrees with this" } else { "\nthe file differs:" }.into());
        lines.extend(differences.iter().map(|difference| format!("  {difference}")));
        lines.join("\n")
    }

    fn traits(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, syntax, [right, too_much, too_little]) in [
            ("several words", self.words, ["all must occur (AND)", "one is enough (OR)", "they must be adjacent"]),
            ("\"a b\"", self.phrases, ["a phrase", "the order is ignored", "finds nothing"]),
            ("a -b", self.negation, ["excludes b", "does not exclude b", "does not find a without b"]),
        ] {
            let meaning = match syntax {
                Syntax::Right => right,
                Syntax::TooMuch => too_much,
                Syntax::TooLittle => too_little,
            };
            lines.push(format!("  {name:<20}{meaning}"));
        }
        for (name, Trial { asked, written, finds }) in [
            ("German stemming", &self.german),
            ("English stemming", &self.english),
            ("umlauts folded", &self.umlauts),
            ("case ignored", &self.case),
            ("also of umlauts", &self.umlaut_case),
            ("words completed", &self.prefixes),
            ("typos forgiven", &self.typos),
        ] {
            let (answer, verb) = if *finds { ("yes", "finds") } else { ("no", "does not find") };
            lines.push(format!("  {name:<20}{answer}: `{asked}` {verb} `{written}`"));
        }
        lines
    }

    /// The kind of matching that checks the most, and forgives what the server showed. It comes with the reason for it.
    fn fitting_kind(&self) -> (Matching, &'static str) {
        if self.fills_pages {
            (Matching::Embedding, "the server fills its pages")
        } else if self.typos.finds {
            (Matching::Typos, "the server forgives typos")
        } else if self.words == Syntax::TooMuch {
            (Matching::Typos, "one of several words is enough for the server")
        } else if self.prefixes.finds {
            (Matching::Substring, "the server matches parts of words")
        } else {
            (Matching::Exact, "the server showed no near miss")
        }
    }

    fn differences(&self, target: &Target) -> Vec<String> {
        let mut differences = Vec::new();
        let (kind, reason) = self.fitting_kind();
        if kind != target.matching() {
            differences
                .push(format!("it declares {} matching, and {reason}: set matching = \"{kind}\"", target.matching()));
        }
        if self.fills_pages {
            return differences;
        }
        for (class, syntax) in
            [(Class::TwoWords, self.words), (Class::Phrase, self.phrases), (Class::Negation, self.negation)]
        {
            let is_excused = class == Class::TwoWords && syntax == Syntax::TooMuch;
            match (syntax, !target.supports(class)) {
                (Syntax::Right, true) => {
                    differences.push(format!("it lists `{class}` as unsupported, and the server gets that right"));
                }
                (Syntax::TooMuch | Syntax::TooLittle, false) if !is_excused => differences.push(format!(
                    "it asks `{class}`, which the server gets wrong. If the server has another syntax for it, write \
                     that in operations.search.text; if none, list it in `unsupported`"
                )),
                _ => {}
            }
        }
        if !self.case.finds || !self.umlaut_case.finds {
            differences.push("every target must ignore case, so a run will report missing_hit".into());
        }
        differences
    }
}
