//! Response schemas as frameworks write them.

use axum::Json;
use serde_json::{Value, json};

use super::{MESSAGES_ONLY, QUICK};
use crate::rig::{Loaded, Proxy};

const POINTER: &str = "/paths/~1spaces~1{id}~1search/get/responses/200/content/application~1json/schema";

fn description(version: &str, page: Value) -> Value {
    let answer = json!({ "content": { "application/json": { "schema": page } } });
    json!({
        "openapi": version,
        "paths": { "/spaces/{id}/search": { "get": { "responses": { "200": answer } } } },
        "components": { "schemas": {
            "Author": { "type": "object", "properties": { "name": { "type": "string" } } },
            "Anything": { "type": "object" },
        } },
    })
}

/// A page whose `extra` has the schema `extra`.
fn page(cursor: Value, extra: Value) -> Value {
    json!({ "properties": {
        "items": {}, "candidates_capped": {}, "total": {}, "channels": {}, "next_cursor": cursor, "extra": extra,
    } })
}

fn adding(loaded: &Loaded, extra: Value) -> Proxy {
    Proxy::start(loaded, move |search| {
        let extra = extra.clone();
        async move {
            let mut page = search.forward().await;
            page["extra"] = extra;
            Json(page)
        }
    })
}

#[test]
fn an_openapi_3_0_file_is_read_by_its_own_rules() {
    let loaded = Loaded::start();
    let author = json!({ "$ref": "#/components/schemas/Author" });
    let extra = json!({
        "required": ["password", "score"],
        "properties": {
            "password": { "type": "string", "writeOnly": true },
            "score": { "type": "number", "minimum": 0, "exclusiveMinimum": true, "maximum": 1, "exclusiveMaximum": false },
            "kind": { "type": "string", "enum": ["post"], "nullable": true },
            "authors": { "items": { "allOf": [author], "nullable": true } },
            "editor": { "$ref": author["$ref"], "type": "string" },
            "owner": { "oneOf": [author, author], "discriminator": { "propertyName": "name" } },
            "nullable": { "type": "boolean" },
        },
    });
    let mut file = description("3.0.3", json!({ "$ref": "#/components/schemas/Page" }));
    file["components"]["schemas"]["Page"] = page(json!({ "type": "string", "nullable": true }), extra);
    std::fs::write(loaded.sandbox.path("api.json"), file.to_string()).unwrap();
    let sets = [QUICK, MESSAGES_ONLY, "target.operations.search.schema=api.json#/components/schemas/Page"];

    let named = json!({ "name": "a" });
    let right = json!({ "score": 1, "kind": null, "authors": [null, named], "editor": named, "owner": named });
    loaded.replay(&adding(&loaded, right), &sets).expect(0, "");
    for (wrong, place) in [
        (json!({ "score": 0 }), "`/extra/score`"),
        (json!({ "score": 1, "nullable": null }), "`/extra/nullable`"),
        (json!({ "score": 1, "authors": [{ "email": "a@example.com" }] }), "`/extra/authors/0`"),
    ] {
        assert_eq!(loaded.replay(&adding(&loaded, wrong), &sets).expect(1, place).findings(), ["bad_body in messages"]);
    }
}

#[test]
fn a_pointer_may_lead_through_a_path_with_a_parameter_and_must_end_at_a_schema() {
    let loaded = Loaded::start();
    let free_form = json!({ "anyOf": [{ "$ref": "#/components/schemas/Anything" }, { "type": "null" }] });
    let file = description("3.1.0", page(json!({ "$ref": format!("#{POINTER}/properties/items") }), free_form));
    std::fs::write(loaded.sandbox.path("api.json"), file.to_string()).unwrap();
    let replay = |extra, pointer: &str| {
        let set = format!("target.operations.search.schema=api.json#{pointer}");
        loaded.replay(&adding(&loaded, extra), &[QUICK, MESSAGES_ONLY, &set])
    };
    replay(json!({ "any": 1 }), POINTER).expect(0, "");
    replay(json!(7), &POINTER.replace("{id}", "%7Bid%7D")).expect(1, "breaks the schema at `/extra`");
    replay(json!(7), POINTER.trim_end_matches("/schema")).expect(2, "has no schema at");
}
