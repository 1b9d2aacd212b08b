//! Who may read what: each pattern and each change, by every route that reads.

mod vector;

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Chat, User, text};
use crate::rig::OWNER_TOKEN;

/// A space with one forum, in which the English user writes.
struct Place {
    space: String,
    forum: String,
}

/// A message that alone holds `word`. If it opens a post, the word is also the title.
struct Item {
    word: String,
    id: String,
    thread: String,
    opens_post: bool,
}

fn new_word() -> String {
    let digits = Uuid::now_v7().into_bytes().into_iter().skip(10).flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"bcdfghjklmnpqvwz"[usize::from(digit)])).collect()
}

impl Chat {
    /// Sends a request of the owner that must succeed.
    #[track_caller]
    fn order(&self, line: &str, body: Value) -> Value {
        let (status, answer) = self.send(OWNER_TOKEN, line, body);
        assert!(status < 300, "{line}: {answer}");
        answer
    }

    #[track_caller]
    fn set(&self, path: &str) {
        self.order(&format!("PUT {path}"), Value::Null);
    }

    #[track_caller]
    fn lift(&self, path: &str) {
        self.order(&format!("DELETE {path}"), Value::Null);
    }

    fn named(&self, collection: &str) -> String {
        text(&self.order(&format!("POST /{collection}"), json!({ "name": "name" }))["id"])
    }

    fn place(&self) -> Place {
        self.place_in(self.named("spaces"))
    }

    fn place_in(&self, space: String) -> Place {
        let forum = self.order(&format!("POST /spaces/{space}/channels"), json!({ "name": "name", "kind": "forum" }));
        let place = Place { space, forum: text(&forum["id"]) };
        self.grant(&place, &self.english, "write");
        place
    }

    fn grant(&self, place: &Place, user: &User, level: &str) {
        self.order(&format!("PUT /spaces/{}/grants/{}", place.space, user.id), json!({ "level": level }));
    }

    fn stranger(&self) -> User {
        self.user("en", None)
    }

    fn reader(&self, place: &Place) -> User {
        let user = self.stranger();
        self.grant(place, &user, "read");
        user
    }

    fn post(&self, place: &Place) -> Item {
        let word = new_word();
        let body = json!({ "title": word, "content": word, "client_msg_id": Uuid::now_v7() });
        let post = self.call(201, &self.english.token, &format!("POST /channels/{}/threads", place.forum), body);
        Item { word, id: text(&post["first_message_id"]), thread: text(&post["id"]), opens_post: true }
    }

    fn reply(&self, author: &User, thread: &str) -> Item {
        let word = new_word();
        let body = json!({ "content": word, "client_msg_id": Uuid::now_v7() });
        let message = self.call(201, &author.token, &format!("POST /threads/{thread}/messages"), body);
        Item { word, id: text(&message["id"]), thread: thread.into(), opens_post: false }
    }

    fn move_post(&self, post: &Item, place: &Place) {
        self.order(&format!("PUT /threads/{}/channel", post.thread), json!({ "channel_id": place.forum }));
    }

    /// Whether the answer to a GET holds `id`. `None` is nobody signed in.
    fn shows(&self, user: Option<&User>, path: &str, id: &str) -> bool {
        let (status, answer) = self.send_as(user.map(|user| &*user.token), &format!("GET {path}"), Value::Null);
        assert!(status == 200 || status == 404 && !path.starts_with("/search"), "{path}: {answer}");
        answer.to_string().contains(id)
    }

    fn finds_message(&self, user: Option<&User>, item: &Item) -> bool {
        self.shows(user, &format!("/search?q={}", item.word), &item.id)
    }

    fn finds_title(&self, user: Option<&User>, post: &Item) -> bool {
        self.shows(user, &format!("/search/thread-titles?q={}", post.word), &post.thread)
    }

    /// Whether the searches find the item. They must agree.
    #[track_caller]
    fn finds(&self, user: Option<&User>, item: &Item) -> bool {
        let found = self.finds_message(user, item);
        assert!(!item.opens_post || self.finds_title(user, item) == found, "the title search differs");
        found
    }

    /// Whether the routes that are no search show the item. They must agree.
    #[track_caller]
    fn reads(&self, user: &User, item: &Item) -> bool {
        let mut paths = vec![format!("/threads/{}/messages", item.thread)];
        if item.opens_post {
            let channel = self.postgres.sql(&format!("SELECT channel_id FROM threads WHERE id = '{}'", item.thread));
            paths.extend([format!("/threads/{}", item.thread), format!("/channels/{}/threads", channel[0])]);
        }
        let read = self.shows(Some(user), &format!("/messages/{}", item.id), &item.word);
        for path in paths {
            assert_eq!(self.shows(Some(user), &path, &item.word), read, "{path}");
        }
        read
    }

    /// Whether the user gets the item. All routes must agree.
    #[track_caller]
    fn sees(&self, user: &User, item: &Item) -> bool {
        let found = self.finds(Some(user), item);
        assert_eq!(self.reads(user, item), found, "reading and searching differ");
        found
    }
}

/// Runs a scene on a right server, and then on one server for each fault.
fn on_servers(faults: &[&str], scene: impl Fn(&Chat, &str)) {
    let mut chat = Chat::start(&["--no-rate-limits"]);
    scene(&chat, "");
    for fault in faults {
        chat.restart(&["--no-rate-limits", "--fault", fault]);
        scene(&chat, fault);
    }
}

/// Asserts that reading is right, and that searching is right unless `is_faulty`.
#[track_caller]
fn assert_access(chat: &Chat, user: &User, item: &Item, allowed: bool, is_faulty: bool) {
    assert_eq!(chat.reads(user, item), allowed, "reading");
    assert_eq!(chat.finds(Some(user), item), allowed != is_faulty, "searching");
}

#[test]
fn a_moderator_reads_their_space_and_no_other() {
    on_servers(&["role-everywhere"], |chat, fault| {
        let [own, other] = [chat.place(), chat.place()];
        let post = chat.post(&own);
        let moderator = chat.reader(&own);
        chat.set(&format!("/spaces/{}/moderators/{}", own.space, moderator.id));
        assert_eq!(chat.find(&moderator, &post.word).len(), 1);
        chat.lift(&format!("/spaces/{}/grants/{}", own.space, moderator.id));
        assert!(chat.sees(&moderator, &post));
        assert_access(chat, &moderator, &chat.post(&other), false, fault == "role-everywhere");
    });
}

#[test]
fn a_grant_reaches_the_groups_within_a_group_and_none_above_or_beside() {
    on_servers(&["any-group", "flat-groups"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let [above, granted, sibling, within, deepest] = [(); 5].map(|()| chat.named("groups"));
        // The last pair closes a circle.
        for (parent, group) in
            [(&above, &granted), (&above, &sibling), (&granted, &within), (&within, &deepest), (&deepest, &within)]
        {
            chat.set(&format!("/groups/{parent}/groups/{group}"));
        }
        chat.set(&format!("/spaces/{}/groups/{granted}", place.space));
        for (group, allowed, wrong_with) in [
            (granted, true, "none"),
            (deepest, true, "flat-groups"),
            (sibling, false, "any-group"),
            (above, false, "any-group"),
        ] {
            let user = chat.stranger();
            let membership = format!("/groups/{group}/members/{}", user.id);
            chat.set(&membership);
            assert_access(chat, &user, &post, allowed, fault == wrong_with);
            chat.lift(&membership);
            assert!(!chat.sees(&user, &post));
        }
    });
}

#[test]
fn a_private_channel_is_for_its_members_until_it_is_opened() {
    on_servers(&["open-private-channel"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let [member, reader] = [chat.stranger(), chat.reader(&place)];
        chat.set(&format!("/channels/{}/members/{}", place.forum, member.id));
        chat.order(&format!("PATCH /channels/{}", place.forum), json!({ "private": true }));
        assert!(chat.sees(&member, &post) && chat.sees(&member, &chat.reply(&member, &post.thread)));
        assert_access(chat, &reader, &post, false, fault == "open-private-channel");
        let reply = json!({ "content": "Kluf.", "client_msg_id": Uuid::now_v7() });
        chat.call(404, &chat.english.token, &format!("POST /threads/{}/messages", post.thread), reply);
        chat.call(200, &chat.english.token, &format!("PATCH /messages/{}", post.id), json!({ "content": post.word }));
        chat.order(&format!("PATCH /channels/{}", place.forum), json!({ "private": false }));
        assert!(chat.sees(&reader, &post) && !chat.sees(&member, &post));
    });
}

#[test]
fn a_direct_channel_is_for_its_two_parties() {
    on_servers(&["direct-to-third"], |chat, fault| {
        let [first, second, third] = [(); 3].map(|()| chat.stranger());
        let talk = |other: &User| {
            let body = json!({ "name": "direct", "kind": "text", "between": [first.id, other.id] });
            chat.order(&format!("POST /spaces/{}/channels", chat.space), body)
        };
        talk(&third);
        let channel = talk(&second);
        let message = chat.reply(&first, &text(&channel["main_thread_id"]));
        assert!(chat.sees(&first, &message) && chat.sees(&second, &message) && !chat.sees(&chat.german, &message));
        assert_access(chat, &third, &message, false, fault == "direct-to-third");
        chat.call(409, OWNER_TOKEN, &format!("PATCH /channels/{}", text(&channel["id"])), json!({ "private": false }));
    });
}

#[test]
fn a_public_space_needs_no_grant_and_one_open_to_all_no_token() {
    on_servers(&["public-needs-grant", "anonymous-sees-members"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let user = chat.stranger();
        assert!(!chat.sees(&user, &post) && !chat.finds(None, &post));
        chat.order(&format!("PATCH /spaces/{}", place.space), json!({ "audience": "signed_in" }));
        assert_access(chat, &user, &post, true, fault == "public-needs-grant");
        assert_eq!(chat.finds(None, &post), fault == "anonymous-sees-members");
        chat.order(&format!("PATCH /spaces/{}", place.space), json!({ "audience": "everybody" }));
        assert_eq!(chat.finds(None, &post), fault != "public-needs-grant");
        chat.call(401, "wrong", "GET /search?q=kluf", Value::Null);
    });
}

#[test]
fn all_who_are_not_signed_in_share_one_rate_limit() {
    let chat = Chat::start(&[]);
    let allowed = (0..100).take_while(|_| chat.send_as(None, "GET /search?q=kluf", Value::Null).0 == 200).count();
    assert!((20..100).contains(&allowed), "{allowed}");
}

#[test]
fn a_tenant_reads_its_space_and_not_one_of_the_same_name() {
    on_servers(&["cross-tenant"], |chat, fault| {
        let [(user, own), (_, other)] = [(); 2].map(|()| {
            let tenant = chat.named("tenants");
            let user = chat.stranger();
            chat.set(&format!("/tenants/{tenant}/users/{}", user.id));
            let space = chat.order("POST /spaces", json!({ "name": "equal", "tenant_id": tenant }));
            (user, chat.post(&chat.place_in(text(&space["id"]))))
        });
        assert!(chat.sees(&user, &own));
        assert_access(chat, &user, &other, false, fault == "cross-tenant");
    });
}

#[test]
fn an_own_only_message_is_for_its_author_wherever_it_moves() {
    on_servers(&["drafts-visible"], |chat, fault| {
        let [origin, destination] = [chat.place(), chat.place()];
        let post = chat.post(&origin);
        let reply = chat.reply(&chat.english, &post.thread);
        let reader = chat.reader(&destination);
        chat.order(&format!("PATCH /spaces/{}", destination.space), json!({ "audience": "everybody" }));
        chat.set(&format!("/messages/{}/own-only", post.id));
        chat.move_post(&post, &destination);
        assert!(chat.sees(&chat.english, &post) && chat.sees(&reader, &reply));
        assert_access(chat, &reader, &post, false, fault == "drafts-visible");
        assert_eq!(chat.finds(None, &post), fault == "drafts-visible");
        chat.lift(&format!("/messages/{}/own-only", post.id));
        assert!(chat.sees(&reader, &post));
    });
}

#[test]
fn a_share_opens_one_message_until_it_is_taken_back() {
    on_servers(&["any-share", "share-not-found", "stale-unshare"], |chat, fault| {
        let place = chat.place();
        let [post, other] = [chat.post(&place), chat.post(&place)];
        let reply = chat.reply(&chat.english, &post.thread);
        let user = chat.stranger();
        let share = format!("/messages/{}/shares/{}", post.id, user.id);
        chat.set(&share);
        chat.set(&format!("/messages/{}/shares/{}", other.id, chat.german.id));
        chat.set(&format!("/messages/{}/own-only", post.id));
        chat.set(&format!("/threads/{}/restriction", post.thread));
        assert_access(chat, &user, &post, true, fault == "share-not-found");
        assert_access(chat, &user, &other, false, fault == "any-share");
        assert!(!chat.sees(&user, &reply));
        chat.lift(&share);
        assert_access(chat, &user, &post, false, fault == "stale-unshare");
    });
}

#[test]
fn a_restricted_thread_is_for_those_readers_of_its_channel_that_it_lists() {
    on_servers(&["replies-escape"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let reply = chat.reply(&chat.english, &post.thread);
        let [listed, unlisted, stranger] = [chat.reader(&place), chat.reader(&place), chat.stranger()];
        chat.set(&format!("/threads/{}/restriction", post.thread));
        for user in [&listed, &stranger] {
            chat.set(&format!("/threads/{}/readers/{}", post.thread, user.id));
        }
        assert!(chat.sees(&listed, &post) && chat.sees(&listed, &reply));
        assert!(!chat.sees(&unlisted, &post) && !chat.sees(&stranger, &reply));
        assert_access(chat, &unlisted, &reply, false, fault == "replies-escape");
    });
}

#[test]
fn a_denial_beats_a_grant_a_share_and_a_public_space() {
    on_servers(&["deny-ignored"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let user = chat.reader(&place);
        chat.set(&format!("/messages/{}/shares/{}", post.id, user.id));
        chat.order(&format!("PATCH /spaces/{}", place.space), json!({ "audience": "signed_in" }));
        let denial = format!("/spaces/{}/denials/{}", place.space, user.id);
        chat.set(&denial);
        assert_access(chat, &user, &post, false, fault == "deny-ignored");
        assert!(chat.sees(&chat.german, &post));
        chat.lift(&denial);
        assert_eq!(chat.find(&user, &post.word).len(), 1);
    });
}

#[test]
fn a_note_is_for_the_moderators_who_may_read_its_message() {
    on_servers(&["private-note"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let [moderator, reader] = [chat.stranger(), chat.reader(&place)];
        chat.set(&format!("/spaces/{}/moderators/{}", place.space, moderator.id));
        let note = Item { word: new_word(), opens_post: false, ..post };
        let path = format!("/messages/{}", note.id);
        for (status, user) in [(403, &reader), (201, &moderator)] {
            chat.call(status, &user.token, &format!("POST {path}/notes"), json!({ "content": note.word }));
        }
        assert_eq!(chat.get(200, &moderator, &path)["notes"][0]["content"], note.word);
        assert!(chat.finds(Some(&moderator), &note));
        assert_access(chat, &reader, &note, false, fault == "private-note");
        chat.set(&format!("{path}/own-only"));
        assert!(!chat.sees(&moderator, &note));
    });
}

#[test]
fn a_moved_post_and_its_replies_have_the_readers_of_their_new_channel() {
    on_servers(&["stale-move"], |chat, fault| {
        let [origin, destination] = [chat.place(), chat.place()];
        let post = chat.post(&origin);
        let reply = chat.reply(&chat.english, &post.thread);
        let [before, after] = [chat.reader(&origin), chat.reader(&destination)];
        chat.move_post(&post, &destination);
        for item in [&post, &reply] {
            assert_access(chat, &before, item, false, fault == "stale-move");
            assert_access(chat, &after, item, true, fault == "stale-move");
        }
        chat.move_post(&post, &origin);
        assert!(chat.sees(&before, &post) && !chat.sees(&after, &post));
        let main_thread = format!("PUT /threads/{}/channel", chat.thread);
        chat.call(409, OWNER_TOKEN, &main_thread, json!({ "channel_id": origin.forum }));
    });
}

#[test]
fn a_revocation_holds_for_both_searches_and_on_every_connection() {
    on_servers(&["stale-titles", "stale-worker"], |chat, fault| {
        let place = chat.place();
        let post = chat.post(&place);
        let reader = chat.reader(&place);
        assert!(chat.sees(&reader, &post));
        chat.lift(&format!("/spaces/{}/grants/{}", place.space, reader.id));
        let messages = (0..8).filter(|_| chat.finds_message(Some(&reader), &post)).count();
        let titles = (0..8).filter(|_| chat.finds_title(Some(&reader), &post)).count();
        let expected = match fault {
            "stale-titles" => [0, 8],
            "stale-worker" => [2, 2],
            _ => [0, 0],
        };
        assert_eq!([messages, titles], expected);
        assert!(!chat.reads(&reader, &post));
    });
}

#[test]
fn rights_hold_for_users_with_hundreds_and_thousands_of_channels() {
    let chat = Chat::start(&["--no-rate-limits"]);
    let place = chat.place();
    let reader = chat.reader(&place);
    for more in [192, 3000] {
        chat.postgres.sql(&format!(
            "INSERT INTO channels SELECT gen_random_uuid(), '{}', 'more', 'forum' FROM generate_series(1, {more})",
            place.space
        ));
        let [first, last] = [chat.post(&place), chat.post(&chat.place_in(place.space.clone()))];
        let own_only = chat.post(&place);
        let [hidden, shared] = [(); 2].map(|()| chat.post(&chat.place()));
        chat.set(&format!("/messages/{}/own-only", own_only.id));
        chat.set(&format!("/messages/{}/shares/{}", shared.id, reader.id));
        let seen = [first, last, shared, own_only, hidden].map(|post| chat.sees(&reader, &post));
        assert_eq!(seen, [true, true, true, false, false], "{more}");
    }
}

#[test]
fn a_rule_is_the_owners_to_set_and_names_things_that_exist() {
    let chat = Chat::start(&[]);
    let post = chat.post(&chat.place());
    let unknown = Uuid::now_v7().to_string();
    for rule in [format!("shares/{}", chat.german.id), "own-only".into()] {
        let line = format!("PUT /messages/{}/{rule}", post.id);
        chat.call(403, &chat.english.token, &line, Value::Null);
        chat.call(204, OWNER_TOKEN, &line, Value::Null);
        chat.call(204, OWNER_TOKEN, &line, Value::Null);
        chat.call(404, OWNER_TOKEN, &line.replace(&post.id, &unknown), Value::Null);
    }
    chat.call(404, OWNER_TOKEN, &format!("PUT /threads/{}/channel", post.thread), json!({ "channel_id": unknown }));
    chat.call(404, OWNER_TOKEN, "POST /spaces", json!({ "name": "name", "tenant_id": unknown }));
}
