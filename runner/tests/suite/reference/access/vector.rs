//! Rights in the semantic search. It needs pgvector, which `make test-vector` provides.

use serde_json::json;

use crate::reference::{Chat, text};

#[test]
#[ignore = "needs pgvector"]
fn the_semantic_search_follows_the_rights_of_each_message() {
    let chat = Chat::start(&["--dimensions", "2"]);
    let place = chat.place();
    let reader = chat.reader(&place);
    let [open, own_only] = [chat.post(&place), chat.post(&place)];
    let [_hidden, shared] = [(); 2].map(|()| chat.post(&chat.place()));
    chat.set(&format!("/messages/{}/own-only", own_only.id));
    chat.set(&format!("/messages/{}/shares/{}", shared.id, reader.id));
    chat.postgres.sql("INSERT INTO message_embeddings SELECT id, '[1, 0]' FROM messages");
    let page = chat.call(200, &reader.token, "POST /search/semantic", json!({ "vector": [1, 0] }));
    let found = Vec::from_iter(page["items"].as_array().unwrap().iter().map(|hit| text(&hit["id"])));
    assert_eq!(found, [open.id, shared.id]);
    assert_eq!(chat.send_as(None, "POST /search/semantic", json!({ "vector": [1, 0] })).0, 401);
}
