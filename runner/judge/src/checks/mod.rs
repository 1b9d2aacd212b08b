//! The checks, one to a file.

mod after_loss;
mod agreement;
mod changes;
mod changing_rights;
mod completeness;
mod continuation;
mod failures;
mod gauges;
mod hit_text;
mod influence;
mod inquiries;
mod load;
mod mapping;
mod mentions;
mod new_messages;
mod newest;
mod no_match;
mod patterns;
mod period;
mod precision;
mod probe_members;
mod probe_timing;
mod ranking;
mod read_back;
mod recall;
mod recovery;
mod rewrite;
mod soak;
mod sought;
mod totals;
mod write_audit;
mod wrong_hits;

pub(crate) use self::agreement::DECLINED_AT_TIMES;
pub(crate) use self::failures::failure_of;
use crate::check::Check;

/// A new instance of every check. Findings, metrics and notes come in this order.
pub(crate) fn all() -> Vec<Box<dyn Check>> {
    vec![
        Box::<wrong_hits::WrongHits>::default(),
        Box::<mentions::Mentions>::default(),
        Box::<failures::Failures>::default(),
        Box::<completeness::Completeness>::default(),
        Box::<agreement::Agreement>::default(),
        Box::<newest::Newest>::default(),
        Box::<totals::Totals>::default(),
        Box::<hit_text::HitText>::default(),
        Box::<no_match::NoMatch>::default(),
        Box::<probe_timing::ProbeTiming>::default(),
        Box::<probe_members::Comparison>::default(),
        Box::<precision::Precision>::default(),
        Box::<ranking::Ranking>::default(),
        Box::<recall::Recall>::default(),
        Box::<new_messages::NewMessages>::default(),
        Box::<changes::Changes>::default(),
        Box::<patterns::Patterns>::default(),
        Box::<changing_rights::ChangingRights>::default(),
        Box::<after_loss::AfterLoss>::default(),
        Box::<inquiries::Inquiries>::default(),
        Box::<period::Period>::default(),
        Box::<sought::Sought>::default(),
        Box::<influence::Influence>::default(),
        Box::<mapping::Mapping>::default(),
        Box::<write_audit::WriteAudit>::default(),
        Box::<recovery::Recovery>::default(),
        Box::<gauges::Samples>::default(),
        Box::<soak::Soak>::default(),
        Box::<load::Load>::default(),
        Box::<read_back::ReadBack>::default(),
        Box::<continuation::Continuation>::default(),
        Box::<rewrite::Rewrite>::default(),
    ]
}
