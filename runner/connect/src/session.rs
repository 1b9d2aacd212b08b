//! What is asked of a connection, whichever host it goes to.

use std::time::Duration;

use strum::{EnumString, VariantNames};
use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use crate::parameters::{Parameters, SESSION_VARIABLES, variable};
use crate::refusal::Refusal;

/// libpq would wait for ever.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Binding {
    Disable,
    Prefer,
    Require,
}

/// The settings of tokio-postgres, but for host, password and TLS.
pub(crate) fn config(parameters: &Parameters) -> Result<Config, Refusal> {
    let mut config = Config::new();
    let Ok(user) = parameters.get("user").map_or_else(whoami::username, |user| Ok(user.into())) else {
        refuse!("this user has no name to connect with; give `user` in --database-url");
    };
    config.dbname(parameters.get("dbname").unwrap_or(&user)).user(user);
    if let Some(name) = parameters.get("application_name").or(parameters.get("fallback_application_name")) {
        config.application_name(name);
    }
    if let Some(options) = options(parameters)? {
        config.options(options);
    }
    config.channel_binding(match parameters.choice("channel_binding")? {
        Some(Binding::Disable) => ChannelBinding::Disable,
        Some(Binding::Prefer) | None => ChannelBinding::Prefer,
        Some(Binding::Require) => ChannelBinding::Require,
    });
    tune_tcp(&mut config, parameters)?;
    Ok(config)
}

/// How long one address may take to give a connection.
pub(crate) fn timeout(parameters: &Parameters) -> Result<Duration, Refusal> {
    Ok(match parameters.number("connect_timeout")? {
        None => DEFAULT_TIMEOUT,
        Some(..=0) => Duration::MAX,
        Some(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
    })
}

/// `options`, and after them the settings that have a variable of their own.
fn options(parameters: &Parameters) -> Result<Option<String>, Refusal> {
    let mut words = Vec::from_iter(parameters.get("options").map(String::from));
    for (name, setting) in SESSION_VARIABLES {
        if let Some(value) = variable(name)?.filter(|value| !value.is_empty() && !value.eq_ignore_ascii_case("default"))
        {
            words.push(format!("-c {setting}={}", value.replace('\\', r"\\").replace(char::is_whitespace, r"\ ")));
        }
    }
    Ok((!words.is_empty()).then(|| words.join(" ")))
}

fn tune_tcp(config: &mut Config, parameters: &Parameters) -> Result<(), Refusal> {
    // Zero stands for the system's default.
    let positive = |name| Ok::<_, Refusal>(parameters.number(name)?.filter(|value| *value > 0).map(i32::unsigned_abs));
    config.keepalives(parameters.number("keepalives")? != Some(0));
    if let Some(seconds) = positive("keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = positive("keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = positive("keepalives_count")?.or(positive("keepalives_retries")?) {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = positive("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(())
}
