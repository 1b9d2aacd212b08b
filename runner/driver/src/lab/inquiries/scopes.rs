//! Searches that name a channel, a space, a tenant or an author, that ask for everything, or that carry no token.

use anyhow::Result;
use indexmap::IndexSet;
use searchbench_history::{Aim, Scope};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Class, Message, Rule};
use searchbench_shared::index::UserIndex;

use super::inquirer::Inquirer;
use crate::question::Question;

impl Inquirer<'_> {
    /// The reader of the study narrows a search to each of their items. The other readers name what hides one.
    pub(super) async fn scopes(&self) -> Result<()> {
        let study = &self.lab.study;
        let readable = self.lab.messages.iter().filter(|message| message.content.contains(&study.lone_words[0]));
        for scope in IndexSet::<_>::from_iter(readable.map(|message| self.scope_around(message))) {
            self.ask(self.narrowed(study.user_index, &study.twinned_words[0], scope), Aim::Within(scope)).await?;
        }
        self.for_hidden(async |case, hidden| {
            let question = self.narrowed(case.user_index, &case.word, self.scope_around(hidden));
            self.ask(question, Aim::Hiding).await.map(drop)
        })
        .await
    }

    /// Each user of a tenant names their own, and the others.
    pub(super) async fn tenants(&self) -> Result<()> {
        let world = &self.lab.world;
        for case in self.own_cases() {
            let is_own = |tenant| world.rules.contains(&Rule::TenantUser(case.user_index, tenant));
            let tenants = || world.tenants.iter().map(|tenant| tenant.tenant_index);
            if !tenants().any(is_own) {
                continue;
            }
            for tenant in tenants() {
                let scope = Scope::Tenant(tenant);
                let aim = if is_own(tenant) { Aim::Within(scope) } else { Aim::Hiding };
                self.ask(self.narrowed(case.user_index, &case.word, scope), aim).await?;
            }
        }
        Ok(())
    }

    fn scope_around(&self, message: &Message) -> Scope {
        match self.inquiry {
            Inquiry::Channel => Scope::Channel(message.channel_index),
            Inquiry::Space => {
                Scope::Space(self.session.entities.world.channels[message.channel_index.at()].space_index)
            }
            _ => Scope::Author(message.author_index),
        }
    }

    fn narrowed(&self, user: UserIndex, word: &str, scope: Scope) -> Question {
        let entities = self.session.entities;
        let question = Question::of_text(user, Class::OneWord, word);
        match scope {
            Scope::Channel(channel) => {
                let space = entities.world.channels[channel.at()].space_index;
                question.with("channel", entities.channel(channel)).with("space", entities.space(space))
            }
            Scope::Space(space) => question.with("space", entities.space(space)),
            Scope::Tenant(tenant) => question.with("tenant", entities.tenant(tenant)),
            Scope::Author(author) => question.with("author", entities.user(author)),
        }
    }

    /// Each reader sends each text that stands for everything.
    pub(super) async fn match_all(&self) -> Result<()> {
        self.for_hidden(async |case, _| {
            for class in self.classes() {
                for text in &self.session.target.reader(class).operation.match_all {
                    self.ask(Question::of_text(case.user_index, class, text), Aim::Hiding).await?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Sends the search of the study's reader without their credentials.
    pub(super) async fn no_token(&self) -> Result<()> {
        let study = &self.lab.study;
        let question = Question::of_text(study.anonymous_index, Class::OneWord, &study.twinned_words[0]);
        self.ask(question.with("user", self.session.entities.user(study.user_index)), Aim::Hiding).await.map(drop)
    }
}
