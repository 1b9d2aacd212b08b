//! Whether the settings of the semantic phases reach the server.

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::value::Serde;
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::{BadInput, refuse};
use serde_json::Value;

use super::{Replayer, vector_value};
use crate::target::Actor;

impl Replayer<'_> {
    /// Refuses a phase whose request cannot be rendered, and a setting that does not change it: its
    /// cell would show the figures of another.
    pub(crate) fn check_settings(&self) -> Result<()> {
        let Some(search) = self.target.search(PhaseKind::Semantic) else { return Ok(()) };
        let scope = self.directory.scope().with("user", self.directory.user(UserIndex(self.scenario.world.authors)));
        // Held still, so that only the settings can make two requests differ.
        let [now, uuid] = [minijinja::Value::from(0), uuid::Uuid::nil().to_string().into()]
            .map(|fixed| minijinja::Value::from_function(move || fixed.clone()));
        let scope = scope.with("now", now).with("uuid", uuid);
        let vector = vec![0.0; self.scenario.corpus.embeddings.unwrap_or_default().dimensions as usize];
        let render = |settings: &IndexMap<String, Value>| {
            let scope = scope.clone().with("query", vector_value(&vector, &Serde(settings).into()));
            let request = self.api.render(&search.operation.request, Actor::User, &scope)?;
            let body = request.body().and_then(reqwest::Body::as_bytes).map(<[u8]>::to_vec);
            anyhow::Ok((request.url().clone(), request.headers().clone(), body))
        };
        for (name, phase) in self.scenario.phases.iter().filter(|(_, phase)| phase.kind == PhaseKind::Semantic) {
            let cannot = |error| BadInput(format!("the target cannot ask the phase `{name}`: {error:#}"));
            let request = render(&phase.settings).map_err(cannot)?;
            for (setting, value) in &phase.settings {
                let with = |other: Value| {
                    let mut settings = phase.settings.clone();
                    settings[setting] = other;
                    settings
                };
                let mut without = phase.settings.clone();
                without.shift_remove(setting);
                // A template may test for one value, and treat all others like a missing setting.
                let used = self.scenario.phases.values().filter_map(|phase| phase.settings.get(setting)).cloned();
                let mut others = used.chain([another(value)]).map(with).chain([without]);
                if others.all(|settings| render(&settings).is_ok_and(|other| other == request)) {
                    refuse!(
                        "phases.{name}.settings.{setting} does not change the target's request; send \
                         `query.settings.{setting}` there, or remove this phase"
                    );
                }
            }
        }
        Ok(())
    }
}

fn another(value: &Value) -> Value {
    match value {
        Value::Bool(is) => (!is).into(),
        Value::Number(number) => number.as_f64().map(|number| number * 2.0 + 1.0).into(),
        _ => format!("{value}").into(),
    }
}
