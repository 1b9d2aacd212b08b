//! Which inquiries a target file has the requests for, and the rules of their keys.

use searchbench_history::Matching;
use searchbench_shared::access::{AccessPattern, Inquiry};
use searchbench_shared::artifacts::Class;
use searchbench_shared::document::{Check, require};

use super::members::USER_MEMBERS;
use super::model::TargetFile;
use super::request::Request;

impl TargetFile {
    /// Whether a run can ask in this way.
    pub(crate) fn can_inquire(&self, inquiry: Inquiry) -> bool {
        let operations = &self.operations;
        let embeds = operations.search.matching == Matching::Embedding;
        !operations.search.unsupported.contains(&Class::OneWord)
            && match inquiry {
                Inquiry::SharedCache | Inquiry::Burst | Inquiry::NearWord => true,
                // The nearest messages of two words differ anyway.
                Inquiry::TwinWords | Inquiry::TwinPages => !embeds,
                Inquiry::OwnText => embeds,
                Inquiry::AddedMatches => operations.create_message.is_some(),
                Inquiry::BorrowedCursor => operations.next_page.as_ref().is_some_and(|page| page.uses("cursor")),
                Inquiry::MatchAll => operations.searches().any(|(_, search)| !search.match_all.is_empty()),
                _ => operations.request_of(inquiry).is_some(),
            }
    }

    /// Whether the file says that the application cannot be asked in this way, or that follows from it.
    pub(crate) fn lacks_inquiry(&self, inquiry: Inquiry) -> bool {
        let follows = match inquiry {
            Inquiry::TwinWords | Inquiry::TwinPages | Inquiry::OwnText => true,
            Inquiry::BorrowedCursor => self.operations.next_page.is_some(),
            Inquiry::NewestFirst => self.operations.search.order.is_some(),
            Inquiry::Tenant => self.access.lacks.contains(&AccessPattern::Tenant),
            _ => false,
        };
        !self.can_inquire(inquiry) && (follows || self.access.lacks_inquiries.contains(&inquiry))
    }

    pub(super) fn validate_paging(&self) -> Check {
        let search = &self.operations.search;
        let Some(next_page) = &self.operations.next_page else { return Ok(()) };
        let remedy = "this leaves no second page to ask for; raise it above page_size, or remove operations.next_page";
        require(search.most_hits() > search.page_size.get(), "operations.search.max_hits", remedy)?;
        let is_numbered = !next_page.uses("cursor") && (next_page.uses("offset") || next_page.uses("page"));
        let remedy = "say where an answer has its cursor, in operations.search.cursor, or send `offset` or `page`";
        require(search.cursor.is_some() || is_numbered, "operations.next_page", remedy)
    }

    pub(super) fn validate_inquiries(&self) -> Check {
        let operations = &self.operations;
        for (key, inquiry, request) in operations.variants.iter() {
            let name = match inquiry {
                Inquiry::NewestFirst | Inquiry::NoToken => continue,
                Inquiry::Time => "period",
                _ => inquiry.label(),
            };
            require(
                request.uses(name),
                format!("operations.{key}"),
                &format!("the request does not send `{name}`; add it"),
            )?;
        }
        let remedy =
            "this would still send a credential of the user that `search` has; give that key an empty value here";
        let sends_token = operations.request_of(Inquiry::NoToken).is_some_and(sends_credential);
        require(!sends_token, "operations.variants.no_token", remedy)?;
        for (name, search) in operations.searches().filter(|(name, _)| *name != "search") {
            let remedy = "only the order of `search` can be checked; remove this";
            require(search.order.is_none(), format!("operations.{name}.order"), remedy)?;
        }
        for inquiry in &self.access.lacks_inquiries {
            let remedy = format!("the file has what `{inquiry}` needs; remove it here");
            require(!self.can_inquire(*inquiry), "access.lacks_inquiries", &remedy)?;
        }
        self.validate_times()
    }

    /// A server that dates each message as it arrives would be held to times that it never had.
    fn validate_times(&self) -> Check {
        let operations = &self.operations;
        let remedy = "the load does not give the server each message's `created_at`; send that, or remove this";
        for (key, is_given) in [
            ("operations.search.order", operations.search.order.is_some()),
            ("operations.variants.time", operations.request_of(Inquiry::Time).is_some()),
            ("operations.variants.newest_first", operations.request_of(Inquiry::NewestFirst).is_some()),
        ] {
            require(!is_given || self.load.keeps_times(), key, remedy)?;
        }
        Ok(())
    }
}

/// Whether `request` holds a secret that was captured for its user, or signs something about them.
fn sends_credential(request: &Request) -> bool {
    let mut members = request.names().filter_map(|name| name.strip_prefix("user."));
    let signs = ["jwt", "hmac", "basic_auth"].into_iter().any(|function| request.uses(function));
    members.any(|member| signs || !(member == "id" || USER_MEMBERS.contains(&member)))
}
