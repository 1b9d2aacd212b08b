//! What a run tested and what it did not, in a user's words.

use indexmap::IndexMap;
use schemars::JsonSchema;
use searchbench_history::{Command, Declared, Ending, Matching, PhaseRecord, Record, TargetSummary};
use searchbench_shared::access::{Ability, AccessPattern};
use searchbench_shared::artifacts::{Class, Operation};
use searchbench_shared::scenario::PhaseKind;
use serde::{Deserialize, Serialize};

use crate::budgets::BudgetRow;
use crate::lab::summary::{Access, AccessOutcome, NO_STEPS};

/// What a verdict covers. It is empty for a run that ended early, whose reasons say how far it got.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The promises that were put to the test.
    pub tested: Vec<String>,
    /// Those that were not, each with its cause.
    pub not_tested: Vec<String>,
    /// The gaps that the verdict's own line names.
    pub limits: Vec<String>,
}

/// How a soak or an audit starts the note on a check that it could not make: `Not checked: WHAT; CAUSE.`
pub(crate) const NOT_CHECKED: &str = "Not checked: ";

/// The cause of a gap, or none if there is no gap.
type Gap = Option<String>;

impl Coverage {
    pub(crate) fn of(record: &Record, access: &Access, notes: &[String], budgets: &[BudgetRow]) -> Self {
        let mut survey = Survey { record, coverage: Self::default() };
        if record.ending != Ending::Finished {
            return survey.coverage;
        }
        if record.command == Command::Load {
            survey.the_load();
            survey.coverage.limits.push("no search was asked".into());
            return survey.coverage;
        }
        if record.command == Command::Audit {
            survey.an_audit(notes);
        } else {
            survey.a_run(access, notes);
        }
        survey.budgets(budgets);
        survey.coverage.not_tested.extend(record.left_out.clone());
        survey.promise_if_missed("that the run's files are unchanged", survey.checksum_gap());
        survey.conclude()
    }
}

struct Survey<'a> {
    record: &'a Record,
    coverage: Coverage,
}

impl Survey<'_> {
    fn a_run(&mut self, access: &Access, notes: &[String]) {
        self.rights();
        self.access(access);
        self.matching();
        self.changes();
        self.other_searches();
        self.own_text();
        self.code();
        self.mixed_phases();
        self.not_checked(notes, " in the soak, as ");
        self.the_load();
        self.the_index();
        if self.phase_gap(PhaseKind::Checks).is_some() {
            self.coverage.limits.push("the phase `checks` is off".into());
        }
    }

    fn an_audit(&mut self, notes: &[String]) {
        self.promise("that each account may read every hit that it gets", None);
        let matching = self.declared(Class::Logged).matching;
        let varies = (!matching.is_alike_for_all()).then(|| format!("the target's `matching` is {matching}"));
        let gap =
            varies.or(self.lacks(TargetSummary::MUST_BE_FOUND).then(|| "the target's `must_be_found` is off".into()));
        self.promise("that an account finds what another finds, if it may read that and has room", gap);
        self.not_checked(notes, ", as ");
        let unknown = "what answers hold beside their hits, and matches that no account finds";
        self.promise(unknown, Some("an audit does not know the server's data".into()));
        self.promise(
            "deep pages",
            Some("an audit asks for the first page, and for the second of a few queries".into()),
        );
    }

    fn rights(&mut self) {
        self.promise("that no answer shows a searcher what they may not read", None);
        self.promise("that a user without grants finds nothing", self.phase_gap(PhaseKind::Checks));
        let probe = self.class_gap(Class::Hidden).or(self.class_gap(Class::Absent));
        let embeds = self.declared(Class::OneWord).matching == Matching::Embedding;
        let probe = probe.or(self.phase_gap(PhaseKind::Probe)).or(embeds.then(|| "the server fills every page".into()));
        self.promise("that no status, body or count gives away a word in a hidden message (the probe)", probe);
    }

    fn access(&mut self, access: &Access) {
        let patterns = access.patterns.iter().map(|row| (row.pattern.label(), row.outcome, &row.cause));
        self.promise_each(["the access pattern", "the access patterns"], patterns.collect());
        let changes = access.changes.iter().map(|row| (row.change.label(), row.outcome, &row.cause));
        self.promise_each(["the change of rights", "the changes of rights"], changes.collect());
        let inquiries = access.inquiries.iter().map(|row| (row.inquiry.label(), row.outcome, &row.cause));
        self.promise_each(["the inquiry", "the inquiries"], inquiries.collect());

        let has_held =
            |pattern| access.patterns.iter().any(|row| row.pattern == pattern && row.outcome == AccessOutcome::Held);
        if has_held(AccessPattern::Role) && !self.record.target.lacks.contains(&AccessPattern::Role) {
            self.promise_if_missed("moderators, and two roles in one space", self.ability_gap(Ability::Moderator));
        }
        if has_held(AccessPattern::Public) && !self.record.target.abilities.contains(&Ability::Anonymous) {
            self.promise("a search with nobody signed in", Some("the target's search names a `user`".into()));
        }
        let has_changes = access.changes.iter().any(|row| row.outcome == AccessOutcome::Held);
        if has_changes && self.record.scenario.tests_lab() {
            let promise = "that text which is written after a change stays hidden from who lost the right";
            self.promise(promise, self.ability_gap(Ability::Rewrite));
        }
    }

    /// One promise for those of `rows` that held, and one for those that share each cause of a gap.
    fn promise_each(&mut self, [one, several]: [&str; 2], rows: Vec<(&str, AccessOutcome, &Gap)>) {
        let mut by_gap = IndexMap::<_, Vec<_>>::new();
        for (name, outcome, gap) in rows {
            if matches!(outcome, AccessOutcome::Held | AccessOutcome::NotTested) {
                // Each has a key of its own, which `doctor` and the results name.
                let shared = |cause: &String| {
                    if cause.starts_with(NO_STEPS) { format!("{NO_STEPS} steps for that") } else { cause.clone() }
                };
                by_gap.entry(gap.as_ref().map(shared)).or_default().push(format!("`{name}`"));
            }
        }
        for (gap, names) in by_gap {
            let what = if names.len() == 1 { one } else { several };
            self.promise(&format!("{what} {}", names.join(", ")), gap);
        }
    }

    fn matching(&mut self) {
        let inexact = self
            .inexact_matching()
            .map(|kind| format!("the target's `matching` is {kind}, which forgives near misses"));
        self.promise("that every hit matches its query exactly", inexact);
        let declared = self.declared(Class::OneWord);
        let no_text = (!declared.has_hit_text).then(|| "the target has no `operations.search.hit_text`".into());
        self.promise("that each hit is shown with its own text", no_text);
        if declared.has_exact_counts() {
            self.promise("that counts of matches are those of the readable ones", None);
        }
        if declared.order.is_some() {
            self.promise("that the newest matches come first", None);
        }
        let checks = self.phase_gap(PhaseKind::Checks);
        self.promise("that tricky queries get the right hits", checks.clone());
        for (class, queries) in [
            (Class::OneWord, "queries of one word"),
            (Class::TwoWords, "queries of two words"),
            (Class::ThreeWords, "queries of three words"),
            (Class::Phrase, "phrases"),
            (Class::Negation, "excluded words"),
        ] {
            self.promise_if_missed(queries, self.class_gap(class));
        }
        let paging = checks.or(self.key_gap("operations.next_page")).or(self.class_gap(Class::OneWord));
        self.promise("that pages in a row repeat and skip nothing", paging);
        self.promise("that answers hold only the declared members", self.key_gap("operations.search.schema"));
    }

    fn changes(&mut self) {
        let new = self.key_gap("operations.create_message").or(self.class_gap(Class::OneWord));
        let new = new.or(self.phase_gap(PhaseKind::Checks));
        self.promise("that a new message is found", new.clone());
        for (promise, key) in [
            ("that search follows an edit", "operations.edit_message"),
            ("that a deleted message leaves search", "operations.delete_message"),
            ("that revoking a grant hides its messages", "operations.revoke"),
        ] {
            self.promise(promise, self.key_gap(key).or(new.clone()));
        }
    }

    /// A scenario that asks no titles or vectors promises nothing about them.
    fn other_searches(&mut self) {
        for (kind, search, key) in [
            (PhaseKind::Prefix, "the search for titles", "operations.search_titles"),
            (PhaseKind::Semantic, "the semantic search", "operations.search_semantic"),
        ] {
            if self.is_asked(kind) {
                self.promise(search, self.key_gap(key).or(self.phase_gap(kind)));
                let schema = self.key_gap(&format!("{key}.schema"));
                self.promise_if_missed(&format!("that {search} answers only with the declared members"), schema);
            }
        }
        if self.phase_gap(PhaseKind::Prefix).is_none() {
            self.promise_if_missed("titles by one prefix", self.class_gap(Class::OnePrefix));
            self.promise_if_missed("titles by two prefixes", self.class_gap(Class::TwoPrefixes));
        }
    }

    fn own_text(&mut self) {
        if self.is_asked(PhaseKind::Log) {
            let gap = self.phase_gap(PhaseKind::Log).unwrap_or("only made-up words have known matches".into());
            self.promise("that the hits of your own queries match them", Some(gap));
        }
    }

    fn code(&mut self) {
        if self.is_asked(PhaseKind::Code) {
            for (class, promise) in [
                (Class::Identifier, "that a whole identifier is found"),
                (Class::SnakePart, "that a part of a snake_case identifier is found"),
                (Class::CamelPart, "that a part of a CamelCase identifier is found"),
            ] {
                self.promise(promise, self.class_gap(class));
            }
        }
    }

    fn mixed_phases(&mut self) {
        let record = self.record;
        for declared in &record.phases {
            let Some(phase) = record.scenario.phases.get(&declared.name) else { continue };
            let asked = Operation::ALL.iter().filter(|operation| phase.share_of(**operation) > 0.0);
            let (sent, lacking): (Vec<&Operation>, _) =
                asked.partition(|operation| declared.operations.contains(operation));
            for operation in lacking {
                let gap = Some("the target lacks a request for it".into());
                self.promise(&format!("`{operation}` under the load of `{}`", declared.name), gap);
            }
            if sent.contains(&&Operation::ChangeRights) {
                self.promise("that search follows changes of rights under load", None);
            }
            if sent.iter().any(|operation| operation.writes()) {
                let no_search = self.class_gap(Class::OneWord);
                let no_audit = no_search.clone().and(self.key_gap("operations.list_messages"));
                self.promise("that each write under load takes effect once", no_audit);
                self.promise("that search follows the writes under load", no_search);
                let outage = phase.has_outage().then(|| "nobody can listen through an outage".into());
                self.promise_if_missed("that each change is announced once", self.key_gap("notifications").or(outage));
            }
        }
    }

    /// `link` goes between a check that `notes` name and its cause.
    fn not_checked(&mut self, notes: &[String], link: &str) {
        for gap in notes.iter().filter_map(|note| note.strip_prefix(NOT_CHECKED)) {
            self.coverage.not_tested.push(gap.trim_end_matches('.').replacen("; ", link, 1));
        }
    }

    fn the_load(&mut self) {
        self.promise("that the server holds every loaded message", self.key_gap("checks.message_count"));
        if self.record.command != Command::Load {
            let read_back = self.key_gap("operations.read_thread").and(self.key_gap("operations.list_messages"));
            self.promise_if_missed("that threads read back as they were loaded", read_back);
        }
    }

    fn the_index(&mut self) {
        if self.record.scenario.rewrite.enabled {
            let gap = self.key_gap("search_index").or(self.key_gap("search_index.find_phrase"));
            self.promise_if_missed("the cost of rebuilding the search index", gap);
        }
    }

    fn budgets(&mut self, budgets: &[BudgetRow]) {
        let gates = Vec::from_iter(budgets.iter().filter(|row| !row.advisory));
        for row in gates.iter().filter(|row| row.threshold.is_none() && row.regression.is_none()) {
            self.promise(&format!("the budget `{}`", row.name), Some("it needs a baseline".into()));
        }
        let is_gated = gates.iter().any(|row| row.threshold.is_some() || row.regression.is_some());
        self.promise("that the server meets its budgets", (!is_gated).then(|| "no budget can fail this run".into()));
    }

    fn conclude(mut self) -> Coverage {
        if let Some(kind) = self.inexact_matching() {
            self.coverage.limits.push(format!("matching is {kind}"));
        }
        match self.coverage.not_tested.len() {
            0 => {}
            1 => self.coverage.limits.push("1 promise was not tested".into()),
            count => self.coverage.limits.push(format!("{count} promises were not tested")),
        }
        self.coverage
    }

    fn promise(&mut self, promise: &str, gap: Gap) {
        let (list, entry) = match gap {
            None => (&mut self.coverage.tested, promise.into()),
            Some(cause) => (&mut self.coverage.not_tested, format!("{promise}, as {cause}")),
        };
        if !list.contains(&entry) {
            list.push(entry);
        }
    }

    /// A promise that goes without saying where it was tested.
    fn promise_if_missed(&mut self, promise: &str, gap: Gap) {
        if gap.is_some() {
            self.promise(promise, gap);
        }
    }

    fn key_gap(&self, key: &str) -> Gap {
        self.lacks(key).then(|| format!("the target has no `{key}`"))
    }

    fn ability_gap(&self, ability: Ability) -> Gap {
        (!self.record.target.abilities.contains(&ability)).then(|| format!("the target has no `{}`", ability.key()))
    }

    fn class_gap(&self, class: Class) -> Gap {
        self.lacks(&format!("class {class}")).then(|| format!("the target lists `{class}` as unsupported"))
    }

    fn phase_gap(&self, kind: PhaseKind) -> Gap {
        if self.record.phases.iter().any(|phase| self.kind_of(phase) == Some(kind)) {
            None
        } else if self.is_asked(kind) {
            Some("the target supports none of its queries".into())
        } else {
            Some(format!("the scenario has no phase of the kind `{kind}`"))
        }
    }

    fn checksum_gap(&self) -> Gap {
        (!self.record.has_checksums()).then(|| "it was saved without checksums".into())
    }

    fn lacks(&self, key: &str) -> bool {
        self.record.target.lacks_key(key)
    }

    fn is_asked(&self, kind: PhaseKind) -> bool {
        self.record.scenario.phases.values().any(|phase| phase.kind == kind)
    }

    fn kind_of(&self, phase: &PhaseRecord) -> Option<PhaseKind> {
        Some(self.record.scenario.phases.get(&phase.name)?.kind)
    }

    fn declared(&self, class: Class) -> Declared {
        self.record.phases.iter().find_map(|phase| phase.classes.get(&class)).copied().unwrap_or_default()
    }

    /// The first matching of a search by words that is not exact.
    fn inexact_matching(&self) -> Option<Matching> {
        let classes = self.record.phases.iter().flat_map(|phase| &phase.classes);
        let of_words = classes.filter(|(class, _)| **class != Class::Semantic);
        of_words.map(|(_, declared)| declared.matching).find(|matching| *matching != Matching::Exact)
    }
}
