//! The rules of reading, as the one statement that turns them into a user's [`Rights`].

use deadpool_postgres::GenericClient;
use uuid::Uuid;

use super::rights::Rights;
use crate::problem::Result;

/// SQL over a row of `messages`: the id of the post that it opens, or NULL.
pub const OPENED_POST: &str = "(SELECT id FROM threads WHERE id = thread_id AND thread_seq = 1 AND title IS NOT NULL)";

/// The rules that a fault may replace, each as SQL. `$1` is the user, and NULL for nobody signed in.
pub struct Model {
    /// The spaces that the user reads as a moderator.
    pub moderated_spaces: &'static str,
    /// The user's groups. It may refer to itself as `own_groups`.
    pub groups: &'static str,
    /// The spaces that need no grant.
    pub public_spaces: &'static str,
    /// The spaces of the user's tenant.
    pub tenant_spaces: &'static str,
    /// Whether a row of `channels` is open to the user, given `own_spaces` and `memberships`.
    pub channel_is_open: &'static str,
    /// The messages that are shared with the user.
    pub shares: &'static str,
    /// The spaces that the user is shut out of.
    pub denials: &'static str,
}

impl Model {
    /// The rules as they should be.
    pub const RIGHT: Self = Self {
        moderated_spaces: "SELECT space_id FROM moderators WHERE user_id = $1",
        groups: "SELECT group_id FROM group_members WHERE user_id = $1
                 UNION SELECT parent_id FROM subgroups JOIN own_groups USING (group_id)",
        public_spaces: "SELECT id FROM spaces WHERE audience = 'everybody' OR audience = 'signed_in' AND $1 IS NOT NULL",
        tenant_spaces: "SELECT id FROM spaces JOIN tenant_users USING (tenant_id) WHERE user_id = $1",
        channel_is_open: "CASE access WHEN 'space' THEN space_id IN (TABLE own_spaces) ELSE id IN (TABLE memberships) END",
        shares: "SELECT message_id FROM shares WHERE user_id = $1",
        denials: "SELECT space_id FROM denials WHERE user_id = $1",
    };

    /// What these rules let the user read. The statement is prepared once for each connection, since
    /// planning it takes longer than running it.
    pub async fn rights(&self, client: &impl GenericClient, user: Option<Uuid>) -> Result<Rights> {
        let row = client.query_one(&client.prepare_cached(&self.statement()).await?, &[&user]).await?;
        Ok(Rights {
            user,
            channels: row.get("channels"),
            hidden_threads: row.get("hidden_threads"),
            meets_own_only: row.get("meets_own_only"),
            shared_messages: row.get("shared_messages"),
            shared_posts: row.get("shared_posts"),
            moderated_channels: row.get("moderated_channels"),
        })
    }

    fn statement(&self) -> String {
        let Self { moderated_spaces, groups, public_spaces, tenant_spaces, channel_is_open, shares, denials } = self;
        format!(
            "WITH RECURSIVE own_groups (group_id) AS ({groups}),
             own_spaces AS (
                 SELECT space_id FROM grants WHERE user_id = $1::uuid
                 UNION ALL SELECT space_id FROM group_grants WHERE group_id = ANY (ARRAY(TABLE own_groups))
                 UNION ALL {moderated_spaces}
                 UNION ALL {public_spaces}
                 UNION ALL {tenant_spaces}
             ),
             memberships AS (SELECT channel_id FROM channel_members WHERE user_id = $1),
             denied AS ({denials}),
             readable AS (SELECT id FROM channels WHERE ({channel_is_open}) AND space_id NOT IN (TABLE denied)),
             shared AS (
                 SELECT id, {OPENED_POST} AS post_id FROM messages
                 WHERE id = ANY (ARRAY({shares}))
                   AND (SELECT space_id FROM channels WHERE id = channel_id) NOT IN (TABLE denied)
             )
             SELECT ARRAY(TABLE readable) AS channels,
                    ARRAY(
                        SELECT thread_id FROM restricted_threads
                        WHERE thread_id NOT IN (SELECT thread_id FROM thread_readers WHERE user_id = $1)
                          AND ((SELECT channel_id FROM threads WHERE id = thread_id) IN (TABLE readable)) IS TRUE
                    ) AS hidden_threads,
                    EXISTS (
                        SELECT FROM readable, LATERAL (SELECT FROM own_only WHERE channel_id = id LIMIT 1) AS one
                    ) AS meets_own_only,
                    ARRAY(SELECT id FROM shared) AS shared_messages,
                    ARRAY(SELECT post_id FROM shared WHERE post_id IS NOT NULL) AS shared_posts,
                    ARRAY(
                        SELECT id FROM channels JOIN moderators USING (space_id) WHERE user_id = $1
                    ) AS moderated_channels"
        )
    }
}
