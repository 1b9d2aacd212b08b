//! Which handler answers which request. `openapi.json` describes the same routes.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, patch, post, put};
use axum::{Router, middleware};

use crate::app::App;
use crate::{fault, groups, health, messages, metrics, notes, problem, rules, search, spaces, threads, users};

/// Holds the longest message even when every character is escaped as a surrogate pair.
const MAX_BODY_BYTES: usize = 128 * 1024;

/// The whole HTTP interface.
pub fn router(app: Arc<App>) -> Router {
    let api = Router::new()
        .route("/spaces", post(spaces::create))
        .route("/spaces/{id}/channels", post(spaces::create_channel))
        .route("/spaces/{id}/grants/{user_id}", put(spaces::grant).delete(spaces::revoke))
        .route("/users", post(users::create))
        .route("/enrollments", post(users::enroll))
        .route("/me", get(users::profile).patch(users::update_profile))
        .route("/channels/{id}/threads", get(threads::list).post(threads::create))
        .route("/threads/{id}", get(threads::read))
        .route("/threads/{id}/messages", get(messages::list).post(messages::create))
        .route("/messages/{id}", get(messages::read).patch(messages::edit).delete(messages::delete))
        .route("/messages/{id}/notes", post(notes::create))
        .route("/search", get(search::messages::search))
        .route("/search/channels", get(search::names::search))
        .route("/search/completions", get(search::completions::complete))
        .route("/search/semantic", post(search::semantic::search))
        .route("/search/thread-titles", get(search::titles::search));
    Router::new()
        .nest("/api/v1", api.merge(access_routes()))
        .route("/health", get(health::check))
        .route("/metrics", get(metrics::export))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::map_response(problem::wrap_rejection))
        .layer(middleware::from_fn_with_state(app.clone(), metrics::record))
        .layer(middleware::from_fn_with_state(app.clone(), fault::layer::around))
        .with_state(app)
}

/// The owner's routes for rights beyond a grant.
fn access_routes() -> Router<Arc<App>> {
    Router::new()
        .route("/spaces/{id}", patch(spaces::update))
        .route("/spaces/{id}/moderators/{user_id}", rules::row("moderators", "space_id, user_id"))
        .route("/spaces/{id}/denials/{user_id}", rules::row("denials", "space_id, user_id"))
        .route("/spaces/{id}/groups/{group_id}", rules::row("group_grants", "space_id, group_id"))
        .route("/groups", post(groups::create))
        .route("/groups/{id}/members/{user_id}", rules::row("group_members", "group_id, user_id"))
        .route("/groups/{id}/groups/{group_id}", rules::row("subgroups", "parent_id, group_id"))
        .route("/tenants", post(groups::create_tenant))
        .route("/tenants/{id}/users/{user_id}", rules::row("tenant_users", "tenant_id, user_id"))
        .route("/channels/{id}", patch(spaces::update_channel))
        .route("/channels/{id}/members/{user_id}", rules::row("channel_members", "channel_id, user_id"))
        .route("/threads/{id}/channel", put(threads::move_post))
        .route("/threads/{id}/restriction", rules::row("restricted_threads", "thread_id"))
        .route("/threads/{id}/readers/{user_id}", rules::row("thread_readers", "thread_id, user_id"))
        .route("/messages/{id}/own-only", put(rules::make_own_only).delete(rules::publish))
        .route("/messages/{id}/shares/{user_id}", rules::insert("shares", "message_id, user_id").delete(rules::unshare))
}
