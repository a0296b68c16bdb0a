//! Lowers words, including the commands in their substitutions.

use shuck_ast as ast;
use shuck_ast::{ArithmeticExpr, BourneParameterExpansion as Bourne, ConditionalExpr, HeredocBodyPart, WordPart};

use super::{Assignment, LoweringContext, ShellNode, TextOrigin, WordSegment};
use crate::shell::environment::SCRIPT_DIRECTORY_VARIABLE;
use crate::shell::span::Span;
use crate::shell::word::{Word, WordBuf};

type SegmentVec<'a> = bumpalo::collections::Vec<'a, WordSegment<'a>>;

const ELEMENT_TERMINATOR: WordSegment = WordSegment::Text(Word::FIELD_SEPARATOR);

#[derive(Clone, Copy, PartialEq, Eq)]
enum WordQuoting {
    Unquoted,
    /// The value of an assignment, which is not subject to field splitting.
    AssignmentValue,
    DoubleQuoted,
    HereDocument,
}

/// Removes the escaping backslashes before `special_characters`, or before any character if that is `None`.
fn unescape_text(text: &str, special_characters: Option<&str>) -> String {
    let mut characters = text.chars().peekable();
    let mut unescaped_text = String::with_capacity(text.len());
    while let Some(character) = characters.next() {
        match characters.next_if(|next_character: &char| {
            character == '\\'
                && special_characters.is_none_or(|special_characters| special_characters.contains(*next_character))
        }) {
            Some('\n') => {}
            escaped_character => unescaped_text.push(escaped_character.unwrap_or(character)),
        }
    }
    unescaped_text
}

impl<'a> LoweringContext<'a> {
    pub(super) fn alloc_name(&self, name: &ast::Name) -> &'a str {
        self.arena.alloc_str(name.as_str())
    }

    pub(super) fn lower_word(&mut self, word: &ast::Word) -> &'a [WordSegment<'a>] {
        let mut parts = SegmentVec::with_capacity_in(word.parts.len(), self.arena);
        self.lower_parts(&word.parts, WordQuoting::Unquoted, &mut parts);
        if word.has_active_brace_expansion() {
            // Only the text before the braces is known.
            for part in &mut parts {
                if let WordSegment::Text(text) = part
                    && let Some((prefix, _)) = text.split_once('{')
                {
                    *text = WordBuf::concat([prefix, Word::UNKNOWN_TEXT]).copy_to(self.arena);
                }
            }
        }
        parts.into_bump_slice()
    }

    pub(super) fn lower_expansions<'w>(&mut self, words: impl IntoIterator<Item = &'w ast::Word>) -> ShellNode<'a> {
        let mut parts = self.new_vec();
        for word in words {
            self.lower_nested_commands(word, &mut parts);
        }
        ShellNode::Expand(parts.into_bump_slice())
    }

    /// Lowers `word` into `output` only if it may contain a command substitution.
    fn lower_nested_commands(&mut self, word: &ast::Word, output: &mut SegmentVec<'a>) {
        if self.text[self.convert_span(word.span).to_range()].contains(['(', '`']) {
            self.lower_parts(&word.parts, WordQuoting::DoubleQuoted, output);
        }
    }

    fn lower_parts(&mut self, parts: &[ast::WordPartNode], quoting: WordQuoting, output: &mut SegmentVec<'a>) {
        let is_quoted = quoting != WordQuoting::Unquoted;
        for part in parts {
            match &part.kind {
                WordPart::Literal(literal) => output.push(self.lower_literal(literal, part.span, quoting)),
                WordPart::SingleQuoted { value, .. } => {
                    output.push(WordSegment::from_literal(if value.is_source_backed() {
                        &self.text[self.convert_span(value.span()).to_range()]
                    } else {
                        self.arena.alloc_str(value.slice(self.parser_input))
                    }));
                }
                WordPart::DoubleQuoted { parts, .. } if parts.is_empty() => output.push(WordSegment::from_literal("")),
                WordPart::DoubleQuoted { parts, .. } => self.lower_parts(parts, WordQuoting::DoubleQuoted, output),
                WordPart::Variable(name) => {
                    output.push(WordSegment::Variable {
                        name: self.alloc_name(name),
                        default: None,
                        is_quoted,
                        is_all_elements: false,
                    });
                }
                WordPart::ArrayAccess(reference) => {
                    output.push(self.lower_variable_reference(reference, None, is_quoted))
                }
                WordPart::Parameter(parameter) => self.lower_parameter_expansion(parameter, is_quoted, output),
                WordPart::ParameterExpansion { reference, operator, operand_word_ast, .. } => {
                    self.lower_parameter_operation(reference, operator, operand_word_ast.as_deref(), is_quoted, output);
                }
                WordPart::CommandSubstitution { syntax: ast::CommandSubstitutionSyntax::Backtick, .. }
                    if self.text[self.convert_span(part.span).to_range()].contains("\\`") =>
                {
                    output.push(WordSegment::CommandSubstitution {
                        body: self.lower_nested_backticks(self.convert_span(part.span)),
                        splits_fields: !is_quoted,
                    });
                }
                WordPart::CommandSubstitution { body, .. } | WordPart::ProcessSubstitution { body, .. } => {
                    output.push(self.lower_substitution(&part.kind, body, self.convert_span(part.span), quoting));
                }
                WordPart::ArithmeticExpansion { expression_word_ast, .. } => {
                    output.push(WordSegment::Text(Word::UNKNOWN_TEXT));
                    self.lower_nested_commands(expression_word_ast, output);
                }
                WordPart::ArraySlice { .. } => output.push(WordSegment::Text(Word::UNKNOWN_WORDS)),
                _ => output.push(WordSegment::Text(Word::UNKNOWN_TEXT)),
            }
        }
    }

    /// Lowers a literal from its source text, because the parser removes only some of the backslashes.
    fn lower_literal(&self, literal: &ast::LiteralText, span: ast::Span, quoting: WordQuoting) -> WordSegment<'a> {
        let source_text = &self.text[self.convert_span(span).to_range()];
        // If the parser removed all backslashes, its span is only as long as the unescaped text.
        if let ast::LiteralText::Owned(text) | ast::LiteralText::CookedSource(text) = literal
            && **text != *source_text
            && (text.len() >= source_text.len() || matches!(literal, ast::LiteralText::Owned(_)))
        {
            return WordSegment::from_literal(self.arena.alloc_str(text));
        }
        let special_characters = match quoting {
            WordQuoting::Unquoted | WordQuoting::AssignmentValue => None,
            WordQuoting::DoubleQuoted => Some("$`\\\n\""),
            WordQuoting::HereDocument => Some("$`\\\n"),
        };
        WordSegment::from_literal(if source_text.contains('\\') {
            self.arena.alloc_str(&unescape_text(source_text, special_characters))
        } else {
            source_text
        })
    }

    /// Reparses a substitution that contains escaped backticks, which the parser treats as text. Each nesting level
    /// doubles the backslashes, which bounds the depth.
    fn lower_nested_backticks(&mut self, span: Span) -> &'a [ShellNode<'a>] {
        let source_text = &self.text[span.to_range()];
        let inner_text =
            source_text.strip_prefix('`').and_then(|inner_text| inner_text.strip_suffix('`')).unwrap_or("");
        let text = self.arena.alloc_str(&unescape_text(inner_text, Some("$`\\")));
        self.reparse_substitution(text, TextOrigin::DerivedFrom(self.to_source_span(span)), span)
    }

    fn lower_substitution(
        &mut self,
        part: &WordPart,
        body: &ast::StmtSeq,
        span: Span,
        quoting: WordQuoting,
    ) -> WordSegment<'a> {
        // `rewrite_for_parser` may have replaced `<(` or `>(` with `$(`.
        let source_text = &self.text[span.to_range()];
        let is_rewritten = self.parser_input.as_bytes().get(span.start) != self.text.as_bytes().get(span.start);
        let is_input = match part {
            WordPart::ProcessSubstitution { is_input, .. } => *is_input,
            _ if !is_rewritten => return self.lower_command_substitution(body, span, quoting == WordQuoting::Unquoted),
            _ if quoting == WordQuoting::DoubleQuoted => return WordSegment::from_literal(source_text),
            _ => source_text.starts_with('<'),
        };
        if is_input {
            self.lower_command_substitution(body, span, false)
        } else {
            WordSegment::OutputSubstitution(self.lower_substitution_body(body, span))
        }
    }

    /// Lowers the commands of a substitution. An empty `body` is reparsed, because the parser returns neither commands
    /// nor an error for a substitution that it cannot parse.
    fn lower_substitution_body(&mut self, body: &ast::StmtSeq, span: Span) -> &'a [ShellNode<'a>] {
        let source_text = &self.text[span.to_range()];
        let (origin, inner_text) = match source_text.as_bytes() {
            _ if !body.stmts.is_empty() => return self.lower_sequence(body),
            [b'$' | b'<' | b'>', b'(', .., b')'] => (self.origin.advance_by(span.start + 2), &source_text[2..]),
            [b'`', .., b'`'] => (self.origin.advance_by(span.start + 1), &source_text[1..]),
            _ => return &[],
        };
        self.reparse_substitution(&inner_text[..inner_text.len() - 1], origin, span)
    }

    fn lower_command_substitution(&mut self, body: &ast::StmtSeq, span: Span, splits_fields: bool) -> WordSegment<'a> {
        let body = self.lower_substitution_body(body, span);
        // Treat `$(which vim)` as `vim`.
        if let [ShellNode::Command { words, .. }] = body
            && let [lookup_words @ .., name] = words
            && matches!(lookup_words, [which] if which.source_text == "which")
                | matches!(lookup_words, [command, flag] if (command.source_text, flag.source_text) == ("command", "-v"))
            && let [name @ WordSegment::Text(_)] = name.parts
        {
            return *name;
        }
        WordSegment::CommandSubstitution { body, splits_fields }
    }

    fn lower_parameter_expansion(
        &mut self,
        parameter: &ast::ParameterExpansion,
        is_quoted: bool,
        output: &mut SegmentVec<'a>,
    ) {
        match &parameter.syntax {
            ast::ParameterExpansionSyntax::Bourne(Bourne::Access { reference }) => {
                output.push(self.lower_variable_reference(reference, None, is_quoted));
            }
            ast::ParameterExpansionSyntax::Bourne(Bourne::Operation {
                reference, operator, operand_word_ast, ..
            }) => {
                self.lower_parameter_operation(reference, operator, operand_word_ast.as_deref(), is_quoted, output);
            }
            ast::ParameterExpansionSyntax::Bourne(Bourne::Slice { reference, .. })
                if reference.name.as_str() == "@" || reference.has_array_selector() =>
            {
                output.push(WordSegment::Text(Word::UNKNOWN_WORDS));
            }
            ast::ParameterExpansionSyntax::Zsh(ast::ZshParameterExpansion { target, .. }) => {
                output.push(WordSegment::Text(Word::UNKNOWN_TEXT));
                if let ast::ZshExpansionTarget::Word(word) = target {
                    self.lower_nested_commands(word, output);
                }
            }
            ast::ParameterExpansionSyntax::Bourne(_) => output.push(WordSegment::Text(Word::UNKNOWN_TEXT)),
        }
    }

    fn lower_parameter_operation(
        &mut self,
        reference: &ast::VarRef,
        operator: &ast::ParameterOp,
        operand: Option<&ast::Word>,
        is_quoted: bool,
        output: &mut SegmentVec<'a>,
    ) {
        match operator {
            ast::ParameterOp::UseDefault | ast::ParameterOp::AssignDefault => {
                let default = operand.map_or(&[][..], |word| self.lower_word(word));
                output.push(self.lower_variable_reference(reference, Some(default), is_quoted));
            }
            ast::ParameterOp::Error => output.push(self.lower_variable_reference(reference, None, is_quoted)),
            ast::ParameterOp::RemoveSuffixShort { pattern }
                if matches!(reference.name.as_str(), "0" | "BASH_SOURCE")
                    && &self.text[self.convert_span(pattern.span).to_range()] == "/*" =>
            {
                output.push(WordSegment::Variable {
                    name: SCRIPT_DIRECTORY_VARIABLE,
                    default: None,
                    is_quoted,
                    is_all_elements: false,
                });
            }
            _ => {
                // Scripts use `${quiet:+-q}` to pass an option conditionally.
                let is_optional = matches!(operator, ast::ParameterOp::UseReplacement) && !is_quoted;
                output.push(WordSegment::Text(if is_optional { Word::UNKNOWN_WORDS } else { Word::UNKNOWN_TEXT }));
                operand.into_iter().for_each(|word| self.lower_nested_commands(word, output));
            }
        }
    }

    fn lower_variable_reference(
        &self,
        reference: &ast::VarRef,
        default: Option<&'a [WordSegment<'a>]>,
        is_quoted: bool,
    ) -> WordSegment<'a> {
        let is_all_elements = reference.has_array_selector();
        if reference.subscript.is_some() && !is_all_elements && reference.name.as_str() != "BASH_SOURCE" {
            return WordSegment::Text(Word::UNKNOWN_TEXT);
        }
        WordSegment::Variable { name: self.alloc_name(&reference.name), default, is_quoted, is_all_elements }
    }

    pub(super) fn lower_here_document(&mut self, body: &ast::HeredocBody) -> &'a [WordSegment<'a>] {
        let mut parts = self.new_vec();
        for part in &body.parts {
            match &part.kind {
                HeredocBodyPart::Literal(literal) if body.mode == ast::HeredocBodyMode::Literal => {
                    parts.push(WordSegment::from_literal(
                        self.arena.alloc_str(literal.as_str(self.parser_input, part.span)),
                    ));
                }
                HeredocBodyPart::Literal(literal) => {
                    parts.push(self.lower_literal(literal, part.span, WordQuoting::HereDocument))
                }
                HeredocBodyPart::Variable(name) => {
                    parts.push(WordSegment::Variable {
                        name: self.alloc_name(name),
                        default: None,
                        is_quoted: true,
                        is_all_elements: false,
                    });
                }
                HeredocBodyPart::CommandSubstitution { body, .. } => {
                    parts.push(self.lower_command_substitution(body, self.convert_span(part.span), false));
                }
                HeredocBodyPart::Parameter(parameter) => self.lower_parameter_expansion(parameter, true, &mut parts),
                HeredocBodyPart::ArithmeticExpansion { .. } => parts.push(WordSegment::Text(Word::UNKNOWN_TEXT)),
            }
        }
        parts.into_bump_slice()
    }

    pub(super) fn lower_assignments(&mut self, assignments: &[ast::Assignment]) -> &'a [Assignment<'a>] {
        let arena = self.arena;
        arena.alloc_slice_fill_iter(assignments.iter().map(|assignment| self.lower_assignment(assignment)))
    }

    pub(super) fn lower_assignment(&mut self, assignment: &ast::Assignment) -> Assignment<'a> {
        let mut parts = self.new_vec();
        // Assigning a single element makes the array's contents unknown.
        if assignment.target.subscript.is_some() {
            parts.push(WordSegment::Text(Word::UNKNOWN_WORDS));
        }
        match &assignment.value {
            ast::AssignmentValue::Scalar(word) => {
                self.lower_parts(&word.parts, WordQuoting::AssignmentValue, &mut parts)
            }
            ast::AssignmentValue::Compound(array) => {
                for element in &array.elements {
                    self.lower_parts(&element.value().word.parts, WordQuoting::Unquoted, &mut parts);
                    // `("$@")` keeps the parameters as separate elements.
                    if let Some(WordSegment::Variable { name: "@", is_all_elements, .. }) = parts.last_mut() {
                        *is_all_elements = true;
                    }
                    parts.push(ELEMENT_TERMINATOR);
                }
            }
        }
        let name = self.alloc_name(&assignment.target.name);
        Assignment { name, value: Some(parts.into_bump_slice()), is_append: assignment.append }
    }

    pub(super) fn lower_conditional_expression(&mut self, expression: &ConditionalExpr) -> ShellNode<'a> {
        let mut words = Vec::new();
        let mut stack = vec![expression];
        while let Some(expression) = stack.pop() {
            match expression {
                ConditionalExpr::Binary(binary) => stack.extend([&*binary.right, &*binary.left]),
                ConditionalExpr::Unary(unary) => stack.push(&unary.expr),
                ConditionalExpr::Parenthesized(inner_expression) => stack.push(&inner_expression.expr),
                ConditionalExpr::Word(word) | ConditionalExpr::Regex(word) => words.push(word),
                ConditionalExpr::Pattern(pattern) => {
                    words.extend(pattern.parts.iter().filter_map(|part| {
                        if let ast::PatternPart::Word(word) = &part.kind { Some(word) } else { None }
                    }))
                }
                ConditionalExpr::VarRef(_) => {}
            }
        }
        self.lower_expansions(words)
    }

    pub(super) fn lower_arithmetic(&mut self, expression: Option<&ast::ArithmeticExprNode>) -> ShellNode<'a> {
        let mut words = Vec::new();
        let mut stack = Vec::from_iter(expression);
        while let Some(expression) = stack.pop() {
            match &expression.kind {
                ArithmeticExpr::ShellWord(word) => words.push(word),
                ArithmeticExpr::Indexed { index: inner_expression, .. }
                | ArithmeticExpr::Parenthesized { expression: inner_expression }
                | ArithmeticExpr::Unary { expr: inner_expression, .. }
                | ArithmeticExpr::Postfix { expr: inner_expression, .. }
                | ArithmeticExpr::Assignment { value: inner_expression, .. } => stack.push(inner_expression),
                ArithmeticExpr::Binary { left, right, .. } => stack.extend([&**right, &**left]),
                ArithmeticExpr::Conditional { condition, then_expr, else_expr } => {
                    stack.extend([&**else_expr, &**then_expr, &**condition]);
                }
                ArithmeticExpr::Number(_) | ArithmeticExpr::Variable(_) => {}
            }
        }
        self.lower_expansions(words)
    }
}
