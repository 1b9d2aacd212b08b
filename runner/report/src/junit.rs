//! The results of a run as JUnit XML. It has a failure or an error unless the verdict is `pass`.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use searchbench_judge::{Results, Standing, Verdict};
use searchbench_shared::text::printable;

use super::sentences;

/// One case for the verdict, one per budget and one per finding.
pub(super) fn junit(results: &Results) -> Result<String> {
    let name = format!("searchbench.{}.{}", results.scenario.name, results.target.name);
    let case = |class: &str, title: &str, status, output: Vec<String>| {
        let mut case = TestCase::new(printable(title), status);
        case.set_classname(format!("{name}.{class}"));
        if !output.is_empty() {
            case.set_system_out(lines(&output));
        }
        case
    };
    let kind = if results.verdict == Verdict::Fail { NonSuccessKind::Failure } else { NonSuccessKind::Error };
    let mut verdict = TestCaseStatus::success();
    if results.verdict != Verdict::Pass {
        verdict = explained(TestCaseStatus::non_success(kind), &results.reasons);
        verdict.set_type(results.verdict.to_string());
    }
    let output = [
        sentences::settings(results),
        sentences::coverage(results),
        sentences::cautions(results),
        results.hints.clone(),
        results.notes.clone(),
    ];

    let mut suite = TestSuite::new(&name);
    suite.add_test_case(case("run", "verdict", verdict, output.concat()));
    for row in &results.budgets {
        let why = Vec::from_iter(row.sentences(results.change(&row.metric)).into_iter().flatten());
        let status = match (row.pass, row.advisory) {
            (true, _) if row.threshold.is_none() && row.regression.is_none() => {
                explained(TestCaseStatus::skipped(), &["there is no baseline".into()])
            }
            (true, _) => TestCaseStatus::success(),
            (false, true) => explained(TestCaseStatus::skipped(), &why),
            (false, false) if row.standing == Standing::Unmeasured => {
                explained(TestCaseStatus::non_success(NonSuccessKind::Error), &why)
            }
            (false, false) => explained(TestCaseStatus::non_success(kind), &why),
        };
        let value = row.value.map(|value| format!("{} = {value}", row.metric));
        suite.add_test_case(case("budgets", &row.name, status, Vec::from_iter(value)));
    }
    for finding in &results.findings {
        let examples = finding.examples.iter().flat_map(sentences::example);
        let why = Vec::from_iter([sentences::finding(finding)].into_iter().chain(examples));
        // Whether there were too many errors is for the verdict to say.
        let status = if finding.kind.is_error() {
            TestCaseStatus::skipped()
        } else {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        };
        suite.add_test_case(case("findings", &finding.title(), explained(status, &why), vec![]));
    }
    document(suite)
}

/// Jenkins's xUnit schema allows `skipped` on a suite, and refuses it on the root, where the library always writes it.
fn document(suite: TestSuite) -> Result<String> {
    let skipped = format!(r#" skipped="{}""#, suite.skipped);
    let xml = Report::new("searchbench").add_test_suite(suite).to_string()?;
    Ok(xml.trim_end().replacen(&skipped, "", 1))
}

fn explained(mut status: TestCaseStatus, why: &[String]) -> TestCaseStatus {
    status.set_message(lines(&why[..why.len().min(1)])).set_description(lines(why));
    status
}

fn lines(lines: &[String]) -> String {
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}
