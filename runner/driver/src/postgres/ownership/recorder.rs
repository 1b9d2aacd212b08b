//! Keeps the record of the tool's rows in a user's database, while a command runs.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::spans::{self, Writing};
use super::{format, rows};
use crate::postgres::catalog::Table;
use crate::postgres::catalog::rights::{self, Right};
use crate::postgres::database::Database;
use crate::progress::note;

/// Clones share the record. The default records nothing, as suits a database that is removed as a whole.
#[derive(Clone, Default)]
pub(crate) struct Recorder {
    database: Option<Rc<Database>>,
    /// The spans of work that is under way. That of work which was cut short lasts until the server has stopped.
    open: Rc<RefCell<Vec<Writing>>>,
}

impl Recorder {
    /// Starts to record in a marked database, if this role may.
    pub(crate) async fn start(database: Rc<Database>) -> Result<Self> {
        let mut client = database.connect().await?;
        let mark = Table::find(&client, format::MARK).await?.context("the database has lost its mark")?;
        if rights::first_lacking(&client, Right::Alter, &[mark.oid]).await?.is_some() {
            note("another role loaded this database, so what is written now is not recorded, and will not be removed");
            return Ok(Self::default());
        }
        format::upgrade(&mut client).await?;
        spans::wait_until_closed(&client).await?;
        let transaction = client.transaction().await?;
        rows::record_keys_of_others(&transaction).await?;
        transaction.commit().await?;
        spans::begin_command(&client).await?;
        Ok(Self { database: Some(database), ..Self::default() })
    }

    /// Runs `work`, in which the server adds rows for the tool.
    pub(crate) async fn writes<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.writes_if(true, work).await
    }

    /// Runs `work`, in which it does so only if `adds_rows`.
    pub(crate) async fn writes_if<T>(&self, adds_rows: bool, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(database) = self.database.as_ref().filter(|_| adds_rows) else { return work.await };
        let writing = Writing::begin(database).await?;
        self.open.borrow_mut().push(writing);
        let outcome = work.await?;
        let writing = self.open.borrow_mut().pop().expect("it was pushed above");
        writing.end().await?;
        Ok(outcome)
    }

    /// Records the keys of the rows so far.
    pub(crate) async fn keys(&self) -> Result<()> {
        let Some(database) = &self.database else { return Ok(()) };
        let mut client = database.connect().await?;
        let transaction = client.transaction().await?;
        rows::record_keys(&transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Ends the record of this command, however its work ended.
    pub(crate) async fn stop(&mut self) -> Result<()> {
        let Some(database) = self.database.take() else { return Ok(()) };
        let end = async {
            for writing in self.open.take() {
                writing.end().await?;
            }
            spans::end_command(&database).await
        };
        database.unless_silent(end).await
    }
}
