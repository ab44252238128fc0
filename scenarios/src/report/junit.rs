//! JUnit XML: a suite for each scenario, and a case for each seed.

use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Record, Status};
use crate::model::printable;

pub fn render(records: &[Record], waived: &[&str]) -> String {
    let mut report = Report::new("lbsim");
    for runs in records.chunk_by(|a, b| a.scenario == b.scenario) {
        let mut suite = TestSuite::new(printable(&runs[0].scenario));
        suite.add_properties((!waived.is_empty()).then(|| Property::new("waived", waived.join(","))));
        suite.add_test_cases(runs.iter().map(case));
        report.add_test_suite(suite);
    }
    report.to_string().expect("writing to memory cannot fail")
}

fn case(record: &Record) -> TestCase {
    let told = |mut status: TestCaseStatus, headline: &str, details: Option<&String>| {
        status.set_message(printable(headline));
        details.into_iter().for_each(|details| _ = status.set_description(printable(details)));
        status
    };
    let status = match &record.status {
        Status::Passed => TestCaseStatus::success(),
        Status::Failed { check, message } => {
            let mut failure = TestCaseStatus::non_success(NonSuccessKind::Failure);
            failure.set_type(*check);
            told(failure, message.lines().next().unwrap_or_default(), Some(message))
        }
        Status::Known { check, message, .. } => {
            told(TestCaseStatus::skipped(), &format!("known failure of {check}"), Some(message))
        }
        Status::Skipped(reason) => told(TestCaseStatus::skipped(), reason, None),
        Status::Broken(error) => told(TestCaseStatus::non_success(NonSuccessKind::Error), error, None),
    };
    let name = printable(&record.scenario);
    let mut case = TestCase::new(format!("{name} seed {}", record.seed), status);
    case.set_classname(name);
    case
}
