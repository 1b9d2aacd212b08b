//! Which handler answers which request. `openapi.json` describes the same routes.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post, put};
use axum::{Router, middleware};

use crate::app::App;
use crate::{fault, health, messages, metrics, problem, search, spaces, threads, users};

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
        .route("/search", get(search::messages::search))
        .route("/search/semantic", post(search::semantic::search))
        .route("/search/thread-titles", get(search::titles::search));
    Router::new()
        .nest("/api/v1", api)
        .route("/health", get(health::check))
        .route("/metrics", get(metrics::export))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::map_response(problem::wrap_rejection))
        .layer(middleware::from_fn_with_state(app.clone(), metrics::record))
        .layer(middleware::from_fn_with_state(app.clone(), fault::layer::around))
        .with_state(app)
}
