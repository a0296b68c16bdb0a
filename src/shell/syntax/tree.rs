//! A reduced shell AST, with only the constructs that determine which programs run and with which streams and
//! variables.

use crate::shell::span::{SourceLocation, Span};
use crate::shell::word::Word;

#[derive(Clone, Copy)]
pub enum ShellNode<'a> {
    /// A simple command. If `words` is empty, the assignments persist in the shell.
    Command {
        assignments: &'a [Assignment<'a>],
        words: &'a [UnexpandedWord<'a>],
    },
    /// `export`, `local` and similar declaration builtins.
    Declare {
        assignments: &'a [Assignment<'a>],
        /// The new export attribute: `Some(false)` for `export -n`, and `None` to leave it unchanged.
        export: Option<bool>,
        is_local: bool,
    },
    /// Words that are expanded but not run, as in `case` or `[[ ]]`.
    Expand(&'a [WordSegment<'a>]),
    Sequence(&'a [ShellNode<'a>]),
    /// Statements that are executed conditionally.
    Branch(&'a [ShellNode<'a>]),
    Loop(&'a [ShellNode<'a>]),
    /// `for name in items`
    For {
        name: &'a str,
        items: &'a [UnexpandedWord<'a>],
        body: &'a [ShellNode<'a>],
    },
    /// `if` or `case`.
    Conditional(&'a [ConditionalArm<'a>]),
    Exit,
    Return,
    Pipeline(&'a [ShellNode<'a>]),
    Subshell(&'a [ShellNode<'a>]),
    Background {
        body: &'a ShellNode<'a>,
        span: Span,
    },
    Redirected {
        body: &'a ShellNode<'a>,
        redirects: &'a [Redirect<'a>],
    },
    Function(&'a ShellFunction<'a>),
}

impl ShellNode<'_> {
    /// Returns whether this is the command `name` without arguments.
    pub fn is_bare_command(&self, name: &str) -> bool {
        matches!(self, Self::Command { words: [word], .. } if word.source_text == name)
    }
}

#[derive(Clone, Copy)]
pub struct ConditionalArm<'a> {
    pub condition: &'a [ShellNode<'a>],
    /// The comparison that selects the arm, or `None` if evaluating the condition requires running a program.
    pub comparison: Option<Comparison<'a>>,
    pub body: &'a [ShellNode<'a>],
}

/// A test of whether `subject` matches any of `patterns`, in which `*` matches any text.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub subject: &'a [WordSegment<'a>],
    pub patterns: &'a [&'a str],
    pub is_negated: bool,
}

pub struct ShellFunction<'a> {
    pub name: &'a str,
    pub body: ShellNode<'a>,
    /// Whether the function executes its arguments, or passes all of them to another command.
    pub forwards_arguments: bool,
    /// The first word of each command in the body.
    pub called_names: &'a [&'a str],
}

#[derive(Clone, Copy)]
pub struct Assignment<'a> {
    pub name: &'a str,
    /// The assigned value, or `None` for `export NAME`.
    pub value: Option<&'a [WordSegment<'a>]>,
    pub is_append: bool,
}

/// A word before expansion.
#[derive(Clone, Copy)]
pub struct UnexpandedWord<'a> {
    pub parts: &'a [WordSegment<'a>],
    pub source_text: &'a str,
    pub location: SourceLocation,
}

#[derive(Clone, Copy)]
pub enum WordSegment<'a> {
    Text(Word<'a>),
    /// `$name` or `${name:-default}`. The value is split into fields unless `is_quoted`. `is_all_elements` is set for
    /// `${name[@]}`.
    Variable {
        name: &'a str,
        default: Option<&'a [WordSegment<'a>]>,
        is_quoted: bool,
        is_all_elements: bool,
    },
    /// `$(…)` or `<(…)`, which captures the stdout of `body`.
    CommandSubstitution {
        body: &'a [ShellNode<'a>],
        splits_fields: bool,
    },
    /// `>(…)`, which supplies the stdin of the commands.
    OutputSubstitution(&'a [ShellNode<'a>]),
}

impl<'a> WordSegment<'a> {
    pub const fn from_literal(text: &'a str) -> Self {
        Self::Text(Word::new(text))
    }
}

#[derive(Clone, Copy)]
pub struct Redirect<'a> {
    pub descriptor: usize,
    pub kind: RedirectKind,
    pub target: &'a [WordSegment<'a>],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RedirectKind {
    File,
    /// `>&` and `<&`.
    Duplicate,
    /// A here-document or here-string.
    HereDocument,
}
