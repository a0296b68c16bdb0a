//! The names that every program table imports.

pub use super::behaviors::*;
pub use super::model::CaseCondition::*;
pub use super::model::FixAction::*;
pub use super::model::ProgramCall;
pub use super::model::{
    CaseCondition, CatalogCase, CommandSource, FixAction, NO_OPERANDS, PackageScriptName, ProgramSpec, WrapperEffect,
    blocks_if, define_program, exempt_if, runs_if,
};
