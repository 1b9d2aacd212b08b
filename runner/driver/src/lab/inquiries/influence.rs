//! Takes samples of answers that must be alike, as they differ only in matches that their user may not read.

use std::time::Instant;

use anyhow::{Context, Result};
use searchbench_history::{Aim, Setting};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;

use super::inquirer::Inquirer;
use super::sample;
use super::writer::Writer;
use crate::answer_reader::Found;
use crate::question::Question;

/// Whether each search is for a twinned word. No clock and no round of a balancer's nodes keeps step with this order.
const TWIN_ORDER: [bool; 16] =
    [false, true, true, false, true, false, false, true, true, false, false, true, false, true, true, false];
/// The searches of each user before a hidden match is written, and after.
const REPEATS: usize = 3;

impl Inquirer<'_> {
    /// The reader of the study, and a user who may read no match of its words.
    fn sampled_users(&self) -> [UserIndex; 2] {
        [self.lab.study.user_index, self.own_cases()[0].user_index]
    }

    fn compared_words(&self) -> Vec<String> {
        let study = &self.lab.study;
        match self.inquiry {
            Inquiry::TwinWords => [&study.lone_words[..], &study.twinned_words].concat(),
            Inquiry::TwinPages => [&study.lone_page_words[..], &study.twinned_page_words].concat(),
            _ => study.spare_words.clone(),
        }
    }

    /// Asks on a connection of its own, so that what depends on the connection varies among all samples.
    async fn sample(&self, user: UserIndex, class: Class, word: &str, setting: Setting) -> Result<()> {
        let session = &self.session.on_own_connections();
        let note =
            |found: &Found| Aim::Sample(sample::of(found, &self.compared_words(), self.inquiry, setting, session));
        Inquirer { session, ..*self }.ask_and_note(Question::of_text(user, class, word), note).await.map(drop)
    }

    pub(super) async fn twin_words(&self) -> Result<()> {
        let study = &self.lab.study;
        let of_user = async |user| {
            for class in self.classes() {
                self.twins(user, class, &study.lone_words, &study.twinned_words).await?;
            }
            Ok(())
        };
        self.asker.for_users(self.sampled_users().into_iter().map(of_user)).await
    }

    pub(super) async fn twin_pages(&self) -> Result<()> {
        let study = &self.lab.study;
        self.twins(study.user_index, Class::OneWord, &study.lone_page_words, &study.twinned_page_words).await
    }

    async fn twins(&self, user: UserIndex, class: Class, lone: &[String], twinned: &[String]) -> Result<()> {
        for (nth, is_twinned) in TWIN_ORDER.into_iter().enumerate() {
            let words = if is_twinned { twinned } else { lone };
            let setting = if is_twinned { Setting::With(0) } else { Setting::Without(0) };
            self.sample(user, class, &words[nth / 2 % words.len()], setting).await?;
        }
        Ok(())
    }

    /// Writes a hidden match of each spare word, and deletes them again whatever comes of that.
    pub(super) async fn added_matches(&self) -> Result<()> {
        let mut writer = Writer::new(*self)?;
        let sampled = self.sample_around_writes(&mut writer).await;
        sampled.and(writer.delete_all().await)
    }

    async fn sample_around_writes(&self, writer: &mut Writer<'_>) -> Result<()> {
        let words = &self.lab.study.spare_words;
        let classes = &writer.classes();
        let start = Instant::now();
        for (word, round) in words.iter().zip(0..) {
            self.samples(classes, word, Setting::Without(round)).await?;
            writer.open_post(word).await?;
            if !writer.write_and_find(word).await? {
                return Ok(());
            }
            self.samples(classes, word, Setting::With(round)).await?;
        }
        // A clock that ticked during each write ticks in this time too.
        tokio::time::sleep(start.elapsed()).await;
        writer.show_up().await?;
        self.samples(classes, words.last().context("no spare word")?, Setting::Later).await
    }

    async fn samples(&self, classes: &[Class], word: &str, setting: Setting) -> Result<()> {
        let of_user = async |user| {
            for class in classes.iter().flat_map(|class| [*class; REPEATS]) {
                self.sample(user, class, word, setting).await?;
            }
            Ok(())
        };
        self.asker.for_users(self.sampled_users().into_iter().map(of_user)).await
    }
}
