//! Finding a workspace's plans.

use anyhow::{Result, bail};
use rusqlite::Params;

use super::Queue;
use crate::error::Failure;
use crate::ids::PlanId;
use crate::store::{Sql, Workspace};

impl<'a> Queue<'a> {
    /// Every plan, oldest first.
    pub fn all(workspace: &'a Workspace) -> Result<Vec<Self>> {
        Self::select_plans(workspace, "SELECT id, number FROM plan ORDER BY number", [])
    }

    /// The plan that a command means when it names none.
    pub fn current(workspace: &'a Workspace) -> Result<Option<Self>> {
        let sql = "SELECT id, number FROM plan WHERE number = (SELECT current_plan FROM workspace)";
        Ok(Self::select_plans(workspace, sql, [])?.pop())
    }

    /// The plan whose id, or branch, begins as the user typed; or else the current one.
    pub fn open(workspace: &'a Workspace, typed: Option<&str>) -> Result<Self> {
        match Self::find(workspace, typed)? {
            Some(queue) => Ok(queue),
            None => bail!(Failure::new("there is no plan yet").hint("make one: cuer plan GOAL")),
        }
    }

    /// Like `open`, except that having no plan yet is no error.
    pub fn find(workspace: &'a Workspace, typed: Option<&str>) -> Result<Option<Self>> {
        let Some(typed) = typed else {
            return Self::current(workspace);
        };
        let beginning = typed.to_lowercase().replace("cuer/", "");
        let with_prefix = format!("{}{beginning}", PlanId::PREFIX);
        let sql = "SELECT id, number FROM plan WHERE instr(id, ?) = 1 OR instr(id, ?) = 1";
        let mut found = Self::select_plans(workspace, sql, [beginning, with_prefix])?;
        let failure = match found.len() {
            1 => return Ok(found.pop()),
            0 => Failure::new(format!("there is no plan `{typed}`")),
            _ => Failure::usage(format!("several plans begin with `{typed}`")),
        };
        bail!(failure.hint("list them: cuer plans"))
    }

    pub fn make_current(&self) -> Result<()> {
        let sql = "UPDATE workspace SET current_plan = ?";
        self.db.run(sql, [self.number])?;
        Ok(())
    }

    pub(super) fn is_current(&self) -> Result<bool> {
        let current = self.db.value("SELECT current_plan FROM workspace", [])?;
        Ok(current == Some(self.number))
    }

    fn select_plans(workspace: &'a Workspace, sql: &str, params: impl Params) -> Result<Vec<Self>> {
        workspace.db().rows(sql, params, |row| {
            Ok(Self {
                workspace,
                id: row.get(0)?,
                db: workspace.db(),
                number: row.get(1)?,
            })
        })
    }
}
