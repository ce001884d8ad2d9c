//! The statements and expressions of saved TorchScript. PyTorch writes every operator as a call,
//! such as `torch.add(a, b)`, so there is no precedence to parse.

use super::tokens::{Line, Token};
use crate::tracing::{Stop, Traced};

/// Bounds the recursion of the parser, and of whatever walks its result.
const MAX_DEPTH: usize = 24;

pub enum Expression<'a> {
    Name(&'a str),
    Int(i64),
    Float(f64),
    Text(&'a str),
    /// A tuple or a list.
    Sequence(Vec<Self>),
    Attribute(Box<Self>, &'a str),
    Index(Box<Self>, Box<Self>),
    /// Each argument has its keyword, if it is given by one.
    Call(Box<Self>, Vec<(Option<&'a str>, Self)>),
}

pub enum Statement<'a> {
    Assign(Expression<'a>, Expression<'a>),
    Evaluate(Expression<'a>),
    Return(Expression<'a>),
    If(Expression<'a>),
    While(Expression<'a>),
    /// `for name in range(count)`
    For(&'a str, Expression<'a>),
    Pass,
}

pub struct Parameter<'a> {
    pub name: &'a str,
    pub default: Option<Expression<'a>>,
}

pub fn statement(line: &Line) -> Traced<Statement<'_>> {
    let mut parser = Parser { rest: &line.tokens, depth: 0 };
    let unreadable = || match line.tokens.first() {
        Some(Token::Name(first)) => Stop::beyond(format!("a statement that begins with `{first}`")),
        _ => Stop::beyond("a statement that is not understood"),
    };
    parser.statement().filter(|_| parser.rest.is_empty()).ok_or_else(unreadable)
}

/// The parameters in a line such as `def forward(self: Actor, x: Tensor, scale: float=1.) -> Tensor:`.
pub fn parameters(line: &Line) -> Traced<Vec<Parameter<'_>>> {
    let mut parser = Parser { rest: line.tokens.get(2..).unwrap_or_default(), depth: 0 };
    parser
        .parameters()
        .ok_or_else(|| Stop::beyond("a function whose parameters are not understood"))
}

struct Parser<'a> {
    rest: &'a [Token],
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Takes the next token if it is this symbol.
    fn takes(&mut self, symbol: char) -> bool {
        let is_next = self.rest.first() == Some(&Token::Symbol(symbol));
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn takes_word(&mut self, word: &str) -> bool {
        let is_next = matches!(self.rest.first(), Some(Token::Name(next)) if next == word);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, symbol: char) -> Option<()> {
        self.takes(symbol).then_some(())
    }

    fn name(&mut self) -> Option<&'a str> {
        match self.rest.split_off_first()? {
            Token::Name(name) => Some(name),
            _ => None,
        }
    }

    fn statement(&mut self) -> Option<Statement<'a>> {
        let header = if self.takes_word("if") {
            Statement::If(self.expression()?)
        } else if self.takes_word("while") {
            Statement::While(self.expression()?)
        } else if self.takes_word("for") {
            let name = self.name()?;
            (self.takes_word("in") && self.takes_word("range")).then_some(())?;
            Statement::For(name, self.expression()?)
        } else {
            return self.simple_statement();
        };
        self.expect(':').map(|()| header)
    }

    fn simple_statement(&mut self) -> Option<Statement<'a>> {
        if self.takes_word("pass") {
            return Some(Statement::Pass);
        }
        if self.takes_word("return") {
            return self.tuple_or_single().map(Statement::Return);
        }
        let first = self.tuple_or_single()?;
        if self.takes(':') {
            // A type, which nothing here needs.
            self.expression()?;
        }
        Some(match self.takes('=') {
            true => Statement::Assign(first, self.tuple_or_single()?),
            false => Statement::Evaluate(first),
        })
    }

    fn parameters(&mut self) -> Option<Vec<Parameter<'a>>> {
        self.expect('(')?;
        self.list_until(')', |parser| {
            let name = parser.name()?;
            if parser.takes(':') {
                parser.expression()?;
            }
            let default = if parser.takes('=') { Some(parser.expression()?) } else { None };
            Some(Parameter { name, default })
        })
    }

    /// Items that commas separate, up to and including the closing bracket.
    fn list_until<T>(&mut self, closing: char, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.takes(closing) {
            items.push(item(self)?);
            if !self.takes(',') {
                self.expect(closing)?;
                break;
            }
        }
        Some(items)
    }

    /// An expression, or a tuple without brackets, as in `h, c, = state`.
    fn tuple_or_single(&mut self) -> Option<Expression<'a>> {
        let first = self.expression()?;
        if self.rest.first() != Some(&Token::Symbol(',')) {
            return Some(first);
        }
        let mut items = vec![first];
        while self.takes(',') && !matches!(self.rest, [] | [Token::Symbol('=' | ')' | ']'), ..]) {
            items.push(self.expression()?);
        }
        Some(Expression::Sequence(items))
    }

    fn expression(&mut self) -> Option<Expression<'a>> {
        let outer_depth = self.depth;
        self.deepen()?;
        let mut expression = self.atom()?;
        while let Some(Token::Symbol(symbol @ ('.' | '[' | '('))) = self.rest.first() {
            self.takes(*symbol);
            self.deepen()?;
            let inner = Box::new(expression);
            expression = match symbol {
                '.' => Expression::Attribute(inner, self.name()?),
                '(' => Expression::Call(inner, self.list_until(')', Self::argument)?),
                _ => {
                    let index = self.tuple_or_single()?;
                    self.expect(']')?;
                    Expression::Index(inner, Box::new(index))
                }
            };
        }
        self.depth = outer_depth;
        Some(expression)
    }

    fn deepen(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(())
    }

    fn argument(&mut self) -> Option<(Option<&'a str>, Expression<'a>)> {
        let mut keyword = None;
        if let [Token::Name(name), Token::Symbol('='), rest @ ..] = self.rest {
            keyword = Some(name.as_str());
            self.rest = rest;
        }
        Some((keyword, self.expression()?))
    }

    fn atom(&mut self) -> Option<Expression<'a>> {
        Some(match self.rest.split_off_first()? {
            Token::Name(name) if name == "inf" => Expression::Float(f64::INFINITY),
            Token::Name(name) => Expression::Name(name),
            Token::Int(number) => Expression::Int(*number),
            Token::Float(number) => Expression::Float(*number),
            Token::Text(text) => Expression::Text(text),
            Token::Symbol('-') => match self.expression()? {
                Expression::Int(number) => Expression::Int(-number),
                Expression::Float(number) => Expression::Float(-number),
                _ => return None,
            },
            Token::Symbol('[') => Expression::Sequence(self.list_until(']', Self::expression)?),
            Token::Symbol('(') if self.takes(')') => Expression::Sequence(Vec::new()),
            Token::Symbol('(') => {
                let inner = self.tuple_or_single()?;
                self.expect(')')?;
                inner
            }
            Token::Symbol(_) => return None,
        })
    }
}
