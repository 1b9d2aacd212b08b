//! Whether the settings of the semantic phases reach the server.

use anyhow::Result;
use indexmap::IndexMap;
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::{BadInput, refuse};
use serde_json::Value;

use crate::question::Question;
use crate::session::Session;

impl Session<'_> {
    /// Refuses a phase whose request cannot be rendered, and a setting that does not change it: its
    /// cell would show the figures of another.
    pub(crate) fn check_settings(&self) -> Result<()> {
        if self.target.search(PhaseKind::Semantic).is_none() {
            return Ok(());
        }
        let user = UserIndex(self.scenario.world.authors);
        let scope = self.scope_of(user);
        // Held still, so that only the settings can make two requests differ.
        let [now, uuid] = [minijinja::Value::from(0), uuid::Uuid::nil().to_string().into()]
            .map(|fixed| minijinja::Value::from_function(move || fixed.clone()));
        let scope = scope.with("now", now).with("uuid", uuid);
        let vector = vec![0.0; self.scenario.corpus.embeddings.unwrap_or_default().dimensions as usize];
        let render = |settings: &IndexMap<String, Value>| {
            self.prepare_search(&Question::of_vector(user, "", &vector, settings), scope.clone())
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
