//! Lowers statements and commands.

use std::mem;

use shuck_ast as ast;
use shuck_ast::{BinaryOp, BuiltinCommand, Command, CompoundCommand, DeclOperand};

use super::{
    Assignment, LoweringContext, Redirect, RedirectKind, ShellFunction, ShellNode, UnexpandedWord, WordSegment,
};
use crate::shell::span::{SourceLocation, Span};
use crate::shell::word::Word;

const EMPTY_NODE: ShellNode = ShellNode::Sequence(&[]);

impl<'a> LoweringContext<'a> {
    pub(super) fn lower_sequence(&mut self, sequence: &ast::StmtSeq) -> &'a [ShellNode<'a>] {
        self.collect_comments(sequence.leading_comments.iter().chain(&sequence.trailing_comments));
        let arena = self.arena;
        self.depth += 1;
        let nodes = arena.alloc_slice_fill_iter(sequence.stmts.iter().map(|statement| self.lower_statement(statement)));
        self.depth -= 1;
        nodes
    }

    fn lower_statement(&mut self, statement: &ast::Stmt) -> ShellNode<'a> {
        self.collect_comments(statement.leading_comments.iter().chain(&statement.inline_comment));
        let statement_span = self.pipeline_span.take().unwrap_or_else(|| self.get_statement_span(statement));
        let mut node = match &statement.command {
            Command::Simple(simple_command) => self.lower_simple_command(simple_command, statement_span),
            Command::Builtin(builtin) => self.lower_builtin(builtin),
            Command::Decl(clause) => self.lower_declaration(clause),
            Command::Binary(binary) => self.lower_binary_chain(binary, statement_span),
            Command::Compound(compound) => self.lower_compound_command(compound),
            Command::Function(function) => self.lower_function(function),
            Command::AnonymousFunction(function) => self.lower_statement(&function.body),
        };
        if !statement.redirects.is_empty() {
            node = ShellNode::Redirected {
                body: self.arena.alloc(node),
                redirects: self.lower_redirects(&statement.redirects),
            };
        }
        if matches!(statement.terminator, Some(ast::StmtTerminator::Background(_))) {
            node = ShellNode::Background { body: self.arena.alloc(node), span: self.to_source_span(statement_span) };
        }
        node
    }

    /// Returns the span of `statement`, including its redirections and excluding its `;` or `&` terminator.
    fn get_statement_span(&self, statement: &ast::Stmt) -> Span {
        let mut last_statement = statement;
        while let Command::Binary(binary) = &last_statement.command {
            last_statement = &binary.right;
        }
        // The parser's span can extend into the next token.
        let command_end = match &last_statement.command {
            Command::Simple(simple_command) => {
                self.convert_span(simple_command.args.last().unwrap_or(&simple_command.name).span).end
            }
            _ => self
                .convert_span(last_statement.span)
                .end
                .min(statement.terminator_span.map_or(usize::MAX, |end| self.convert_span(end).start)),
        };
        let start = self.convert_span(statement.span).start;
        let end = last_statement
            .redirects
            .iter()
            .map(|redirect: &ast::Redirect| match &redirect.target {
                ast::RedirectTarget::Word(word) => self.convert_span(word.span).end,
                ast::RedirectTarget::Heredoc(heredoc) => self.convert_span(heredoc.delimiter.span).end,
            })
            .fold(command_end.max(start), usize::max);
        Span { start, end: start + self.text[start..end].trim_end().len() }
    }

    fn lower_simple_command(&mut self, simple_command: &ast::SimpleCommand, statement_span: Span) -> ShellNode<'a> {
        let assignments = self.lower_assignments(&simple_command.assignments);
        let mut words = bumpalo::collections::Vec::with_capacity_in(simple_command.args.len() + 1, self.arena);
        let command_end = self.convert_span(simple_command.args.last().unwrap_or(&simple_command.name).span).end;
        for word in std::iter::once(&simple_command.name).chain(&simple_command.args) {
            let span = self.convert_span(word.span);
            if span.start < span.end {
                let location = self.build_location(span, command_end, statement_span);
                words.push(UnexpandedWord {
                    parts: self.lower_word(word),
                    source_text: &self.text[span.to_range()],
                    location,
                });
            }
        }
        if let Some((name, arguments)) = words.split_first() {
            self.called_names.push(name.source_text);
            self.has_loop_exit |= matches!(name.source_text, "exec" | "kill");
            self.forwards_arguments |= name.parts.iter().any(is_parameter)
                || (!matches!(name.source_text, "echo" | "printf" | "[" | "test")
                    && arguments.iter().any(|argument| argument.parts.iter().any(is_all_parameters)));
        }
        ShellNode::Command { assignments, words: words.into_bump_slice() }
    }

    fn lower_builtin(&mut self, builtin: &BuiltinCommand) -> ShellNode<'a> {
        self.has_loop_exit |= !matches!(builtin, BuiltinCommand::Continue(_));
        let (code, node) = match builtin {
            BuiltinCommand::Return(command) => (&command.code, ShellNode::Return),
            BuiltinCommand::Exit(command) => (&command.code, ShellNode::Exit),
            BuiltinCommand::Break(_) | BuiltinCommand::Continue(_) => return EMPTY_NODE,
        };
        let expansions = self.lower_expansions(code);
        ShellNode::Sequence(self.alloc_slice(&[expansions, node]))
    }

    fn lower_declaration(&mut self, clause: &ast::DeclClause) -> ShellNode<'a> {
        let mut assignments = self.new_vec();
        let mut flags = String::new();
        for operand in &clause.operands {
            match operand {
                DeclOperand::Flag(word) => flags.push_str(&self.text[self.convert_span(word.span).to_range()]),
                DeclOperand::Name(name) => {
                    assignments.push(Assignment { name: self.alloc_name(&name.name), value: None, is_append: false });
                }
                DeclOperand::Assignment(assignment) => assignments.push(self.lower_assignment(assignment)),
                // `export "NAME=value"`
                DeclOperand::Dynamic(word) => {
                    assignments.push(Assignment { name: "", value: Some(self.lower_word(word)), is_append: false });
                }
            }
        }
        let variant = clause.variant.as_str();
        ShellNode::Declare {
            assignments: assignments.into_bump_slice(),
            export: match variant {
                "export" => Some(!flags.contains('n')),
                _ => flags.contains('x').then(|| !flags.starts_with('+')),
            },
            is_local: matches!(variant, "local" | "declare" | "typeset") && !flags.contains('g'),
        }
    }

    /// Lowers a pipeline or an `&&` list. These are left-associative and can be very long, so they are flattened
    /// iteratively.
    fn lower_binary_chain(&mut self, mut binary: &ast::BinaryCommand, statement_span: Span) -> ShellNode<'a> {
        let is_pipeline = is_pipe(binary);
        let mut operands = vec![&*binary.right];
        while let Command::Binary(left) = &binary.left.command
            && is_pipe(left) == is_pipeline
            && binary.left.redirects.is_empty()
        {
            self.collect_comments(binary.left.leading_comments.iter().chain(&binary.left.inline_comment));
            binary = left;
            operands.push(&binary.right);
        }
        operands.push(&binary.left);
        let arena = self.arena;
        let nodes = arena.alloc_slice_fill_iter(operands.iter().rev().map(|operand| {
            self.pipeline_span = is_pipeline.then_some(statement_span);
            self.lower_statement(operand)
        }));
        if is_pipeline {
            ShellNode::Pipeline(nodes)
        } else {
            ShellNode::Sequence(self.alloc_slice(&[nodes[0], ShellNode::Branch(&nodes[1..])]))
        }
    }

    fn lower_compound_command(&mut self, compound: &CompoundCommand) -> ShellNode<'a> {
        let mut nodes = self.new_vec();
        match compound {
            CompoundCommand::If(command) => return self.lower_if(command),
            CompoundCommand::Case(command) => return self.lower_case(command),
            CompoundCommand::For(command)
                if let ast::ForCommand { targets, words: Some(words), body, .. } = &**command
                    && let [ast::ForTarget { name: Some(name), .. }] = &targets[..] =>
            {
                let mut items = self.new_vec();
                for word in words {
                    let span = self.convert_span(word.span);
                    let location = SourceLocation::from_enclosing_span(self.to_source_span(span));
                    items.push(UnexpandedWord {
                        parts: self.lower_word(word),
                        source_text: &self.text[span.to_range()],
                        location,
                    });
                }
                return ShellNode::For {
                    name: self.alloc_name(name),
                    items: items.into_bump_slice(),
                    body: self.lower_sequence(body),
                };
            }
            CompoundCommand::For(command) => {
                nodes.push(self.lower_expansions(command.words.iter().flatten()));
                nodes.extend(
                    command
                        .targets
                        .iter()
                        .filter_map(|target| Some(self.build_unknown_assignment(target.name.as_ref()?))),
                );
                nodes.push(ShellNode::Loop(self.lower_sequence(&command.body)));
            }
            CompoundCommand::Foreach(command) => {
                nodes.extend([self.lower_expansions(&command.words), self.build_unknown_assignment(&command.variable)]);
                nodes.push(ShellNode::Loop(self.lower_sequence(&command.body)));
            }
            CompoundCommand::Select(command) => {
                nodes.extend([self.lower_expansions(&command.words), self.build_unknown_assignment(&command.variable)]);
                nodes.push(self.build_keyword_command(
                    "select",
                    command.span,
                    self.convert_span(command.variable_span).end,
                ));
                nodes.push(ShellNode::Loop(self.lower_sequence(&command.body)));
            }
            CompoundCommand::Repeat(command) => nodes.push(ShellNode::Loop(self.lower_sequence(&command.body))),
            CompoundCommand::ArithmeticFor(command) => {
                let header_end = self.convert_span(command.right_paren_span).end;
                return self.lower_loop(
                    EMPTY_NODE,
                    &command.body,
                    command.condition_ast.is_none().then_some((command.span, header_end)),
                );
            }
            CompoundCommand::While(command) => {
                return self.lower_conditional_loop(
                    &command.condition,
                    &command.body,
                    command.span,
                    &["true", ":", "[ 1 ]"],
                );
            }
            CompoundCommand::Until(command) => {
                return self.lower_conditional_loop(&command.condition, &command.body, command.span, &["false"]);
            }
            CompoundCommand::Subshell(body) => return ShellNode::Subshell(self.lower_sequence(body)),
            CompoundCommand::BraceGroup(body) => return ShellNode::Sequence(self.lower_sequence(body)),
            CompoundCommand::Always(command) => {
                nodes.extend(
                    [&command.body, &command.always_body].map(|body| ShellNode::Sequence(self.lower_sequence(body))),
                );
            }
            CompoundCommand::Time(command) => {
                nodes.extend(command.command.iter().map(|timed_statement| self.lower_statement(timed_statement)))
            }
            CompoundCommand::Coproc(command) => {
                let body = self.arena.alloc(self.lower_statement(&command.body));
                return ShellNode::Background { body, span: self.to_source_span(self.convert_span(command.span)) };
            }
            CompoundCommand::Conditional(command) => return self.lower_conditional_expression(&command.expression),
            CompoundCommand::Arithmetic(command) => return self.lower_arithmetic(command.expr_ast.as_ref()),
        }
        ShellNode::Sequence(nodes.into_bump_slice())
    }

    fn lower_conditional_loop(
        &mut self,
        condition: &ast::StmtSeq,
        body: &ast::StmtSeq,
        span: ast::Span,
        infinite_conditions: &[&str],
    ) -> ShellNode<'a> {
        let condition_span =
            condition.stmts.last().map(|statement| self.get_statement_span(statement)).filter(|condition_span| {
                let text = &self.text[condition_span.to_range()];
                infinite_conditions.contains(&text)
                    || (infinite_conditions.contains(&"true") && text.starts_with("sleep ") && !text.contains('&'))
            });
        let condition = ShellNode::Sequence(self.lower_sequence(condition));
        self.lower_loop(condition, body, condition_span.map(|condition_span| (span, condition_span.end)))
    }

    /// Lowers a loop. `infinite_header` is the loop's span and the end offset of its header, if the condition is always
    /// true.
    fn lower_loop(
        &mut self,
        condition: ShellNode<'a>,
        body: &ast::StmtSeq,
        infinite_header: Option<(ast::Span, usize)>,
    ) -> ShellNode<'a> {
        let outer_has_loop_exit = mem::take(&mut self.has_loop_exit);
        let body = ShellNode::Sequence(self.lower_sequence(body));
        let infinite_loop_node = infinite_header
            .filter(|_| !self.has_loop_exit)
            .map_or(EMPTY_NODE, |(span, end)| self.build_keyword_command("while", span, end));
        self.has_loop_exit |= outer_has_loop_exit;
        ShellNode::Loop(self.alloc_slice(&[infinite_loop_node, condition, body]))
    }

    /// Represents a blocking construct as a command named `keyword`, so that the catalog analyzes it like any other
    /// command.
    fn build_keyword_command(&self, keyword: &'static str, construct_span: ast::Span, end: usize) -> ShellNode<'a> {
        let start = self.convert_span(construct_span).start;
        let span = Span { start, end: end.max(start) };
        let location = SourceLocation::from_enclosing_span(self.to_source_span(span));
        let word = UnexpandedWord {
            parts: self.alloc_slice(&[WordSegment::from_literal(keyword)]),
            source_text: &self.text[span.to_range()],
            location,
        };
        ShellNode::Command { assignments: &[], words: self.alloc_slice(&[word]) }
    }

    fn build_unknown_assignment(&self, name: &ast::Name) -> ShellNode<'a> {
        let assignment = Assignment {
            name: self.alloc_name(name),
            value: Some(&[WordSegment::Text(Word::UNKNOWN_TEXT)]),
            is_append: false,
        };
        ShellNode::Command { assignments: self.alloc_slice(&[assignment]), words: &[] }
    }

    fn lower_function(&mut self, definition: &ast::FunctionDef) -> ShellNode<'a> {
        let outer_forwards_arguments = mem::take(&mut self.forwards_arguments);
        let first_call_index = self.called_names.len();
        let body = self.lower_statement(&definition.body);
        let called_names = self.alloc_slice(&self.called_names[first_call_index..]);
        let forwards_arguments = mem::replace(&mut self.forwards_arguments, outer_forwards_arguments);
        ShellNode::Sequence(self.arena.alloc_slice_fill_iter(definition.header.entries.iter().map(
            |entry: &ast::FunctionHeaderEntry| {
                let name = entry.static_name.as_ref().map_or("", |name| self.alloc_name(name));
                ShellNode::Function(self.arena.alloc(ShellFunction { name, body, forwards_arguments, called_names }))
            },
        )))
    }

    fn lower_redirects(&mut self, redirects: &[ast::Redirect]) -> &'a [Redirect<'a>] {
        use ast::RedirectKind as Kind;
        let mut lowered_redirects = self.new_vec();
        for redirect in redirects {
            let (default_descriptor, kind) = match redirect.kind {
                Kind::Output | Kind::Clobber | Kind::Append | Kind::OutputBoth => (1, RedirectKind::File),
                Kind::Input | Kind::ReadWrite => (0, RedirectKind::File),
                Kind::HereDoc | Kind::HereDocStrip | Kind::HereString => (0, RedirectKind::HereDocument),
                Kind::DupOutput => (1, RedirectKind::Duplicate),
                Kind::DupInput => (0, RedirectKind::Duplicate),
            };
            let target = match &redirect.target {
                ast::RedirectTarget::Word(word) => self.lower_word(word),
                ast::RedirectTarget::Heredoc(heredoc) => self.lower_here_document(&heredoc.body),
            };
            let descriptor = match redirect.fd_var {
                Some(_) => usize::MAX,
                None => redirect.fd.map_or(default_descriptor, |descriptor| descriptor.unsigned_abs() as usize),
            };
            lowered_redirects.push(Redirect { descriptor, kind, target });
            if redirect.kind == Kind::OutputBoth {
                lowered_redirects.push(Redirect {
                    descriptor: 2,
                    kind: RedirectKind::Duplicate,
                    target: const { &[WordSegment::from_literal("1")] },
                });
            }
        }
        lowered_redirects.into_bump_slice()
    }
}

fn is_parameter(part: &WordSegment) -> bool {
    matches!(part, WordSegment::Variable { name: "@" | "*" | "1" | "2", .. })
}

fn is_all_parameters(part: &WordSegment) -> bool {
    matches!(part, WordSegment::Variable { name: "@" | "*", .. })
}

fn is_pipe(binary: &ast::BinaryCommand) -> bool {
    matches!(binary.op, BinaryOp::Pipe | BinaryOp::PipeAll)
}
