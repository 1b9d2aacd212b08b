//! The schedules of mixed phases.

use super::*;

fn tables(name: &str, assignments: &[&str]) -> (Scenario, Tables) {
    let assignments = ["corpus={messages=2000, stems=6000}"].iter().chain(assignments).map(|set| set.parse().unwrap());
    let scenario = Scenario::open(name, &Vec::from_iter(assignments)).unwrap().0;
    let tables = Tables::of(&scenario);
    (scenario, tables)
}

#[test]
fn operations_keep_their_weights_and_their_users_rights() {
    let (scenario, tables) = tables("soak", &["replay.window_s=300"]);
    let queries = &tables.schedules["soak"];
    let rights = Rights::new(&tables.world);
    for &operation in Operation::ALL {
        assert_share(queries, scenario.phases["soak"].share_of(operation), |query| query.operation == operation);
    }
    for query in queries {
        let user = &tables.world.users[query.searcher_index.at()];
        assert_eq!(user.role == Role::Scratch, query.operation.writes() && query.operation != Operation::Workflow);
        let is_right = match query.operation {
            Operation::ReadThread => {
                let channel = tables.threads[query.thread.unwrap() as usize].channel_index;
                rights.may_read(user.user_index, rights.audience(channel))
            }
            Operation::Workflow => query.must_count > 0,
            Operation::Create => (2..34).contains(&query.thread.unwrap()) && query.language == Some(user.locale),
            Operation::HotCreate => query.thread.unwrap() < 2,
            _ => true,
        };
        assert!(is_right, "{query:?}");
    }
}

#[test]
fn poisson_arrivals_have_exponential_gaps_and_stay_within_their_stage() {
    let (scenario, tables) = tables("stress", &[]);
    let course = scenario.plans().into_iter().find_map(|plan| plan.course).unwrap();
    let queries = &tables.schedules["stress"];
    assert!(queries.is_sorted_by_key(|query| query.due_us));
    for (name, leg) in course.stages() {
        let own = &queries[leg.requests.start as usize..leg.requests.end as usize];
        assert!(
            own.iter().all(|query| (leg.start_s..=leg.start_s + leg.seconds).contains(&query.due_us.as_secs_f64()))
        );
        if name == "peak" {
            let gaps =
                Vec::from_iter(own.windows(2).map(|two| (two[1].due_us - two[0].due_us).as_secs_f64() * leg.rate()));
            [0.1, 1.0, 3.0f64].into_iter().for_each(|length| assert_share(&gaps, (-length).exp(), |gap| *gap > length));
        }
    }
}
