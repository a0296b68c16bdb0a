//! Lowers `if` and `case`, and keeps the conditions that compare a word with literal patterns.

use shuck_ast as ast;
use shuck_ast::{Command, CompoundCommand, ConditionalBinaryOp, ConditionalExpr};

use super::{Comparison, ConditionalArm, LoweringContext, ShellNode, WordSegment};

impl<'a> LoweringContext<'a> {
    pub(super) fn lower_if(&mut self, command: &ast::IfCommand) -> ShellNode<'a> {
        let mut arms = self.new_vec();
        let later_arms = command.elif_branches.iter().map(|(condition, body)| (condition, body));
        for (statements, body) in [(&command.condition, &command.then_branch)].into_iter().chain(later_arms) {
            let condition = self.lower_sequence(statements);
            let comparison = self.lower_comparison(statements, condition);
            arms.push(ConditionalArm { condition, comparison, body: self.lower_sequence(body) });
        }
        if let Some(body) = &command.else_branch {
            let catch_all = Comparison { subject: &[], patterns: &["*"], is_negated: false };
            arms.push(ConditionalArm { condition: &[], comparison: Some(catch_all), body: self.lower_sequence(body) });
        }
        ShellNode::Conditional(arms.into_bump_slice())
    }

    pub(super) fn lower_case(&mut self, command: &ast::CaseCommand) -> ShellNode<'a> {
        let expansions = self.lower_expansions([&command.word]);
        let falls_through = command.cases.iter().any(|case| !matches!(case.terminator, ast::CaseTerminator::Break));
        let subject = self.lower_subject(&command.word).filter(|_| !falls_through);
        let mut arms = self.new_vec();
        for case in &command.cases {
            let patterns: Option<Vec<_>> = case.patterns.iter().map(|pattern| self.get_pattern(pattern.span)).collect();
            let comparison = subject.zip(patterns).map(|(subject, patterns)| Comparison {
                subject,
                patterns: self.alloc_slice(&patterns),
                is_negated: false,
            });
            arms.push(ConditionalArm { condition: &[], comparison, body: self.lower_sequence(&case.body) });
        }
        ShellNode::Sequence(self.alloc_slice(&[expansions, ShellNode::Conditional(arms.into_bump_slice())]))
    }

    /// Recognizes `[ WORD = LITERAL ]` and `[[ WORD == PATTERN ]]`, and their `!=` forms.
    fn lower_comparison(
        &mut self,
        statements: &ast::StmtSeq,
        lowered_nodes: &[ShellNode<'a>],
    ) -> Option<Comparison<'a>> {
        let [statement] = &statements.stmts[..] else { return None };
        if statement.negated {
            return None;
        }
        if let [ShellNode::Command { words: [open_bracket, left, operator, right, _], .. }] = lowered_nodes
            && open_bracket.source_text == "["
            && matches!(operator.source_text, "=" | "==" | "!=")
            && !left.source_text.contains(['(', '`'])
            && let [WordSegment::Text(literal)] = right.parts
            && let Some(literal) = literal.as_known()
            && !literal.contains('*')
        {
            let is_negated = operator.source_text == "!=";
            return Some(Comparison { subject: left.parts, patterns: self.alloc_slice(&[literal]), is_negated });
        }
        let Command::Compound(CompoundCommand::Conditional(conditional)) = &statement.command else { return None };
        let ConditionalExpr::Binary(binary) = &conditional.expression else { return None };
        let is_negated = match binary.op {
            ConditionalBinaryOp::PatternEq | ConditionalBinaryOp::PatternEqShort => false,
            ConditionalBinaryOp::PatternNe => true,
            _ => return None,
        };
        let (ConditionalExpr::Word(left), ConditionalExpr::Pattern(right)) = (&*binary.left, &*binary.right) else {
            return None;
        };
        let patterns = self.alloc_slice(&[self.get_pattern(right.span)?]);
        Some(Comparison { subject: self.lower_subject(left)?, patterns, is_negated })
    }

    /// Returns None if `word` may contain a command substitution, which must be walked only once.
    fn lower_subject(&mut self, word: &ast::Word) -> Option<&'a [WordSegment<'a>]> {
        (!self.text[self.convert_span(word.span).to_range()].contains(['(', '`'])).then(|| self.lower_word(word))
    }

    /// Returns the unquoted pattern at `span`, if its only special character is an unquoted `*`.
    fn get_pattern(&self, span: ast::Span) -> Option<&'a str> {
        let source_text = &self.text[self.convert_span(span).to_range()];
        let quoted_text =
            ['"', '\''].into_iter().find_map(|quote| source_text.strip_prefix(quote)?.strip_suffix(quote));
        Some(quoted_text.unwrap_or(source_text)).filter(|pattern| {
            !source_text.is_empty()
                && pattern.chars().all(|character: char| {
                    character.is_alphanumeric()
                        || "-_./:=".contains(character)
                        || (character == '*' && quoted_text.is_none())
                })
        })
    }
}
