//! Refuses a template that would overflow the stack, or fail at its first render.

use minijinja::Environment;
use minijinja::machinery::{Instruction, get_compiled_template, tokenize};
use minijinja::tests::{is_filter, is_test};

/// minijinja compiles a chain such as `a ~ b ~ c` by recursion, and bounds only the nesting of brackets.
const MAX_TOKENS: usize = 1000;

/// Checks the length of `source`, and that its filters and tests exist. Its syntax is not judged here.
pub(super) fn check(environment: &Environment, source: &str) -> Result<(), String> {
    let tokens = tokenize(source, false, environment.syntax().clone()).map_while(Result::ok);
    if tokens.count() > MAX_TOKENS {
        return Err(format!("a template has more than {MAX_TOKENS} names, values and signs; shorten it"));
    }
    let Ok(template) = environment.template_from_str(source) else { return Ok(()) };
    let compiled = get_compiled_template(&template);
    let state = environment.empty_state();
    let blocks = [&compiled.instructions].into_iter().chain(compiled.blocks.values());
    blocks.flat_map(|block| (0..).map_while(|at| block.get(at))).try_for_each(|instruction| match instruction {
        Instruction::ApplyFilter(name, ..) if !is_filter(&state, name) => Err(format!("there is no filter `{name}`")),
        Instruction::PerformTest(name, ..) if !is_test(&state, name) => Err(format!("there is no test `{name}`")),
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use super::MAX_TOKENS;
    use crate::target_file::template::{Condition, JsonTemplate};
    use crate::target_file::{Scope, Template};

    fn refusals(expression: &str) -> [Option<String>; 3] {
        let source = format!("{{{{ {expression} }}}}");
        let json = JsonTemplate::try_from(serde_json::json!(source)).err();
        [Template::try_from(source).err(), json, Condition::try_from(expression.to_owned()).err()]
    }

    #[test]
    fn an_unknown_filter_or_test_or_a_long_chain_is_refused_wherever_it_stands() {
        for (expression, expected) in [
            ("a | uper", "there is no filter `uper`"),
            ("a if b else c is evn", "there is no test `evn`"),
            (&"a ~ ".repeat(100_000), "more than 1000 names"),
        ] {
            assert!(
                refusals(expression).iter().all(|refusal| refusal.as_ref().unwrap().contains(expected)),
                "{expected}"
            );
        }
        assert_eq!(refusals("a | base64 | length is even and '| b' in c"), [None, None, None]);
        let longest = format!("a{}", " ~ a".repeat(MAX_TOKENS / 2 - 2));
        // As much as the main thread has, which opens a target.
        let main = std::thread::Builder::new().stack_size(8 << 20).spawn(move || refusals(&longest));
        assert_eq!(main.unwrap().join().unwrap(), [None, None, None]);
    }

    #[test]
    fn a_render_ends_before_it_takes_long_or_fills_the_memory() {
        for source in
            ["{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "{{ 'a' * 99999999 }}"]
        {
            let error = Template::try_from(source.to_owned()).unwrap().render(&Scope::default()).unwrap_err();
            assert!(error.to_string().contains("ran out of fuel"), "{error}");
        }
    }
}
