//! The search among an address's hosts for one that serves.

use anyhow::{Result, anyhow};

use super::attempt::{self, Failure};
use super::{Address, Wanted};
use crate::pooler;
use crate::route::Route;

impl Address {
    /// Finds the first host that serves. A pooler that shares sessions between its clients is a
    /// [`Refusal`](crate::Refusal).
    pub async fn reach(&self) -> Result<Route> {
        let route = self.search().await.map_err(|failures| {
            let unused_passfile = self.passfile.as_ref().err().map(ToString::to_string);
            let causes = Vec::from_iter(failures.into_iter().chain(unused_passfile));
            anyhow!("cannot connect to the database: {}", causes.join("; "))
        })?;
        pooler::require_own_sessions(&route).await?;
        Ok(route)
    }

    /// A route, or what each host that was tried has failed with.
    async fn search(&self) -> Result<Route, Vec<String>> {
        let rounds = match self.wanted {
            Wanted::PreferStandby => vec![Wanted::Standby, Wanted::Any],
            wanted => vec![wanted],
        };
        let endpoints = self.in_order(Vec::from_iter(&self.endpoints));
        let mut failures = Vec::new();
        for wanted in rounds {
            failures.clear();
            for endpoint in &endpoints {
                match self.try_host(endpoint, wanted).await {
                    Ok(route) => return Ok(route),
                    Err(Failure { error, is_final }) => {
                        failures.push(format!("at {endpoint}: {}", attempt::describe(&error)));
                        if is_final {
                            return Err(failures);
                        }
                    }
                }
            }
        }
        Err(failures)
    }
}
