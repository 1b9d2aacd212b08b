//! What templates can call beyond minijinja's own: signatures, tokens, the time and new ids.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use minijinja::value::{Kwargs, Object};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::scope::Scope;
use crate::secrets::Secrets;

/// The functions that every template may call, minijinja's among them.
pub(super) const FUNCTIONS: [&str; 8] = ["basic_auth", "hmac", "jwt", "now", "uuid", "dict", "namespace", "range"];
/// No template can spell this name.
const WITNESS: &str = "derived secrets";
/// The work of one render: one for each instruction, and for each 64 bytes that it makes.
const FUEL: u64 = 1_000_000;

/// Learns what templates derive from secrets, which is as secret as they are.
struct Witness(Secrets);

impl std::fmt::Debug for Witness {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(WITNESS)
    }
}

impl Object for Witness {}

impl Scope {
    /// A scope whose templates add the tokens that they derive to `secrets`.
    pub(crate) fn reporting_to(secrets: &Secrets) -> Self {
        Self::default().with(WITNESS, Value::from_object(Witness(secrets.clone())))
    }
}

pub(super) fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    let variables = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let variables = variables.filter_map(|(name, value)| Some((name, value.into_string().ok()?)));
    environment.add_global("env", Value::from_pairs(variables));
    environment.add_filter("base64", |state: &State, text: &str| secret(state, STANDARD.encode(text)));
    environment.add_function("basic_auth", |state: &State, name: &str, password: &str| {
        format!("Basic {}", secret(state, STANDARD.encode(format!("{name}:{password}"))))
    });
    environment.add_function("hmac", hmac);
    environment.add_function("jwt", jwt);
    environment.add_function("now", || jiff::Timestamp::now().as_second());
    environment.add_function("uuid", || uuid::Uuid::now_v7().to_string());
    environment
}

fn secret(state: &State, derived: String) -> String {
    if let Some(Witness(secrets)) = state.lookup(WITNESS).as_ref().and_then(Value::downcast_object_ref) {
        secrets.add_derived(&derived);
    }
    derived
}

fn sign<M: Mac + KeyInit>(key: &str, text: &str) -> Vec<u8> {
    M::new_from_slice(key.as_bytes()).expect("HMAC takes any key").chain_update(text).finalize().into_bytes().to_vec()
}

fn hmac(state: &State, key: &str, text: &str, options: Kwargs) -> Result<String, Error> {
    let invalid = |remedy| Err(Error::new(ErrorKind::InvalidOperation, remedy));
    let signature = match options.get::<Option<&str>>("hash")?.unwrap_or("sha256") {
        "sha1" => sign::<Hmac<sha1::Sha1>>(key, text),
        "sha256" => sign::<Hmac<sha2::Sha256>>(key, text),
        "sha512" => sign::<Hmac<sha2::Sha512>>(key, text),
        _ => return invalid("use the hash sha1, sha256 or sha512"),
    };
    let signature = match options.get::<Option<&str>>("encoding")?.unwrap_or("hex") {
        "hex" => hex::encode(signature),
        "base64" => STANDARD.encode(signature),
        _ => return invalid("use the encoding hex or base64"),
    };
    options.assert_all_used()?;
    Ok(secret(state, signature))
}

/// A JSON Web Token, signed with HS256.
fn jwt(state: &State, key: &str, claims: &Value) -> Result<String, Error> {
    let claims = serde_json::to_value(claims).ok().filter(serde_json::Value::is_object);
    let claims = claims.ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "give the key, then a map of claims"))?;
    let signed = [r#"{"alg":"HS256","typ":"JWT"}"#, &claims.to_string()].map(|part| URL_SAFE_NO_PAD.encode(part));
    let signed = signed.join(".");
    Ok(secret(state, format!("{signed}.{}", URL_SAFE_NO_PAD.encode(sign::<Hmac<sha2::Sha256>>(key, &signed)))))
}
