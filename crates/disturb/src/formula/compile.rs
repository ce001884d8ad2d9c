//! From the text of a formula to a [`Node`].

use super::node::{Binary, Unary};
use super::term::{Term, binary};
use super::{InfoEntry, Node};
use crate::{Offer, Shape};
use falter_core::{Error, Result, refuse, text};
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;
use serde_json::{Map, Value};
use std::collections::BTreeSet;

/// These bound the depth of recursion, and the work at each step.
const MAX_CHARACTERS: usize = 1000;
const MAX_NESTED_SIGNALS: usize = 16;
const MAX_NODES: usize = 500_000;

const NAMES: [&str; 9] = [
    "observation",
    "action",
    "reward",
    "info",
    "step",
    "time",
    "pi",
    "action_change",
    "saturation",
];

/// Compiles a test's formulas, and collects what they read.
pub(crate) struct Compiler<'a> {
    offer: &'a Offer,
    /// The `[signals]` table, whose formulas may read one another.
    declared: &'a Map<String, Value>,
    /// The declared signals that are being compiled, outermost first.
    open: Vec<&'a str>,
    nodes_copied: usize,
    pub reads_observations: bool,
    pub reads_actions: bool,
    pub info: Vec<InfoEntry>,
    /// Positions among the environment's own signals.
    pub supplied: BTreeSet<usize>,
}

impl<'a> Compiler<'a> {
    pub fn new(offer: &'a Offer, declared: &'a Map<String, Value>) -> Self {
        Self {
            offer,
            declared,
            open: Vec::new(),
            nodes_copied: 0,
            reads_observations: false,
            reads_actions: false,
            info: Vec::new(),
            supplied: BTreeSet::new(),
        }
    }

    /// A signal by its name, which need not be one that a formula could spell, or else a formula.
    pub fn signal(&mut self, name_or_formula: &str) -> Result<Node> {
        let term = match self.declared.contains_key(name_or_formula) {
            true => self.name(name_or_formula)?,
            false => self.formula(name_or_formula)?,
        };
        self.number(term)
    }

    fn formula(&mut self, source: &str) -> Result<Term> {
        if source.chars().count() > MAX_CHARACTERS {
            refuse!("a formula has at most {MAX_CHARACTERS} characters; name its parts as signals");
        }
        let term = minijinja::machinery::parse_expr(source)
            .map_err(|cause| Error::input(cause.detail().unwrap_or("it is not a formula")))
            .and_then(|expression| self.term(&expression))
            .and_then(|term| self.number(term));
        let is_one_name = source.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        term.map(Term::Number)
            .map_err(|cause| if is_one_name { cause } else { cause.at(format!("in `{source}`")) })
    }

    pub(super) fn number(&mut self, term: Term) -> Result<Node> {
        match term {
            Term::Number(node) => Ok(node),
            Term::Text(word) => refuse!("a signal is a number, and '{word}' is text"),
            Term::Info(entry) if entry.path.is_empty() => {
                refuse!("`info` is a dict; name an entry, as info.speed")
            }
            Term::Info(entry) => {
                if !self.info.contains(&entry) {
                    self.info.push(entry.clone());
                }
                Ok(Node::Info(self.info.iter().take_while(|known| **known != entry).count()))
            }
            several => match <[Term; 1]>::try_from(several.leaves()) {
                Ok([only]) => self.number(only),
                Err(all) => refuse!(
                    "this is {} numbers where one is needed; pick one, as [0], or take their max, mean or norm",
                    all.len()
                ),
            },
        }
    }

    fn term(&mut self, expression: &Expr) -> Result<Term> {
        match expression {
            Expr::Var(variable) => self.name(variable.id),
            Expr::Const(constant) => literal(&constant.value),
            Expr::List(list) => self.list(&list.items),
            Expr::Tuple(tuple) => self.list(&tuple.items),
            Expr::GetAttr(access) => self.term(&access.expr)?.at_key(access.name),
            Expr::GetItem(access) => {
                let whole = self.term(&access.expr)?;
                match self.term(&access.subscript_expr)? {
                    Term::Text(key) => whole.at_key(&key),
                    position => whole.at_position(whole_number(&position)?),
                }
            }
            Expr::Slice(slice) => self.slice(slice),
            Expr::UnaryOp(operation) => {
                let operand = self.term(&operation.expr)?;
                match operation.op {
                    UnaryOpKind::Neg => self.on_each(Unary::Negate, operand),
                    UnaryOpKind::Not => self.on_each(Unary::Not, operand),
                }
            }
            Expr::BinOp(operation) => {
                let left = self.term(&operation.left)?;
                let right = self.term(&operation.right)?;
                match arithmetic(&operation.op) {
                    Some(operator) => self.on_pairs(operator, left, right),
                    None if matches!(operation.op, BinOpKind::In) => self.is_among(left, right),
                    None => refuse!("a signal is a number, and `~` joins text"),
                }
            }
            Expr::Compare(chain) => self.comparisons(chain),
            Expr::IfExpr(choice) => {
                let Some(otherwise) = &choice.false_expr else { refuse!("`if` needs an `else`") };
                let mut part =
                    |expression| self.term(expression).and_then(|term| self.number(term));
                let parts = [part(&choice.test_expr)?, part(&choice.true_expr)?, part(otherwise)?];
                Ok(Term::Number(Node::If(Box::new(parts))))
            }
            Expr::Call(call) => self.call(call),
            Expr::Filter(_) | Expr::Test(_) | Expr::Map(_) => {
                refuse!("a signal's formula has numbers, lists, operators and functions only")
            }
        }
    }

    fn list(&mut self, items: &[Expr]) -> Result<Term> {
        Ok(Term::List(items.iter().map(|item| self.term(item)).collect::<Result<_>>()?))
    }

    /// The user's signals come first, so that one may replace a built-in one. Within its own
    /// formula, its name still means the built-in one.
    fn name(&mut self, name: &str) -> Result<Term> {
        let declared = self.declared;
        if let Some((name, formula)) = declared.get_key_value(name)
            && !self.open.contains(&name.as_str())
        {
            return self.declared_signal(name, formula);
        }
        if let Some(position) = self.offer.signals.iter().position(|signal| signal == name) {
            self.supplied.insert(position);
            return Ok(Term::Number(Node::Supplied(position)));
        }
        let offer = self.offer;
        let shaped = |shape: &Option<Shape>, entry| match shape {
            Some(shape) => Ok(Term::of_shape(shape, entry)),
            None => refuse!(
                "`{name}` cannot be read in this environment, where it is not made of arrays"
            ),
        };
        self.reads_observations |= name == "observation";
        self.reads_actions |= ["action", "action_change", "saturation"].contains(&name);
        Ok(Term::Number(match name {
            "observation" => return shaped(&offer.observation, Node::Observation),
            "action" => return shaped(&offer.action, Node::Action),
            "info" if offer.has_info => return Ok(Term::Info(InfoEntry::default())),
            "info" => refuse!(
                "a native environment has no `info`; its own signals are {}",
                offer.signals.join(", ")
            ),
            "reward" => Node::Reward,
            "step" => Node::Step,
            "time" => binary(
                Binary::Multiply,
                Node::Step,
                Node::Constant(offer.seconds_per_step.unwrap_or(1.0)),
            ),
            "pi" => Node::Constant(std::f64::consts::PI),
            "action_change" => shaped(&offer.action, Node::Action).map(|_| Node::ActionChange)?,
            "saturation"
                if offer.action_entries.iter().any(|entry| entry.half_range().is_some()) =>
            {
                Node::Saturation
            }
            "saturation" => refuse!(
                "`saturation` needs real actions with bounds, and this environment has none"
            ),
            _ if self.open.contains(&name) => refuse!("the signal `{name}` is defined by itself"),
            _ => {
                let signals = declared.keys().chain(&offer.signals).map(String::as_str);
                refuse!(
                    "{}",
                    text::unknown("signal", name, &signals.chain(NAMES).collect::<Vec<_>>())
                )
            }
        }))
    }

    fn declared_signal(&mut self, name: &'a str, formula: &Value) -> Result<Term> {
        let Some(source) = formula.as_str() else {
            refuse!("expected a formula in quotes, not {}", text::brief(formula));
        };
        if self.open.len() == MAX_NESTED_SIGNALS {
            refuse!("signals are built on one another over {MAX_NESTED_SIGNALS} deep");
        }
        self.open.push(name);
        let term = self.formula(source);
        self.open.pop();
        if let Ok(Term::Number(node)) = &term {
            self.nodes_copied += node.size();
        }
        if self.nodes_copied > MAX_NODES {
            refuse!("the signals take over {MAX_NODES} operations at each step");
        }
        term
    }

    fn slice(&mut self, slice: &ast::Slice) -> Result<Term> {
        let whole = self.term(&slice.expr)?;
        let mut bound = |expression: &Option<Expr>| {
            expression.as_ref().map(|expression| whole_number(&self.term(expression)?)).transpose()
        };
        let start = bound(&slice.start)?.unwrap_or(0);
        let stop = bound(&slice.stop)?;
        let stride = bound(&slice.step)?.unwrap_or(1);
        let length = match (&whole, stop) {
            (Term::Info(_), Some(stop @ 0..=4096)) => stop,
            (Term::Info(_), _) => refuse!("a slice of `info` needs an end up to 4096, as [0:3]"),
            _ => whole.clone().items().len() as i64,
        };
        let from_start = |position: i64| if position < 0 { position + length } else { position };
        let positions = from_start(start)..stop.map_or(length, from_start);
        if stride < 1 || positions.is_empty() || positions.start < 0 || positions.end > length {
            refuse!("the slice does not lie within the entries 0 to {}", length - 1);
        }
        let positions = positions.step_by(stride as usize);
        if matches!(whole, Term::Info(_)) {
            return Ok(Term::List(
                positions
                    .map(|position| whole.clone().at_position(position))
                    .collect::<Result<_>>()?,
            ));
        }
        let items = whole.items();
        Ok(Term::List(positions.map(|position| items[position as usize].clone()).collect()))
    }

    /// A chain such as `0 < x <= 1`, which holds if each link does.
    fn comparisons(&mut self, chain: &ast::Compare) -> Result<Term> {
        let mut left = self.term(&chain.expr)?;
        let mut holds = Term::constant(1.0);
        for link in &chain.ops {
            let right = self.term(&link.expr)?;
            let link_holds = match comparison(&link.op) {
                Some(operator) => self.on_pairs(operator, left, right.clone())?,
                None if matches!(link.op, CompareOpKind::In) => {
                    self.is_among(left, right.clone())?
                }
                None => {
                    let is_among = self.is_among(left, right.clone())?;
                    self.on_each(Unary::Not, is_among)?
                }
            };
            holds = self.on_pairs(Binary::And, holds, link_holds)?;
            left = right;
        }
        Ok(holds)
    }

    fn is_among(&mut self, item: Term, list: Term) -> Result<Term> {
        let matches = self.on_pairs(Binary::Equal, item, list)?;
        self.apply("max", vec![matches])
    }

    fn call(&mut self, call: &ast::Call) -> Result<Term> {
        let mut arguments = Vec::new();
        for argument in &call.args {
            let CallArg::Pos(argument) = argument else {
                refuse!("arguments are given by position")
            };
            arguments.push(self.term(argument)?);
        }
        match (&call.expr, &arguments[..]) {
            (Expr::Var(function), _) => self.apply(function.id, arguments),
            (Expr::GetAttr(method), [Term::Text(key), Term::Number(Node::Constant(default))])
                if method.name == "get" =>
            {
                Ok(match self.term(&method.expr)?.at_key(key)? {
                    Term::Info(entry) => Term::Info(InfoEntry { default: Some(*default), ..entry }),
                    known => known,
                })
            }
            _ => refuse!("only functions such as abs(x) can be called, and info.get('name', 0)"),
        }
    }
}

fn literal(value: &minijinja::Value) -> Result<Term> {
    match (value.kind(), value.as_str()) {
        (_, Some(word)) => Ok(Term::Text(word.into())),
        (ValueKind::Bool, _) => Ok(Term::constant(f64::from(value.is_true()))),
        _ => f64::try_from(value.clone())
            .map(Term::constant)
            .map_err(|_| Error::input(format!("{value} is not a number"))),
    }
}

fn whole_number(term: &Term) -> Result<i64> {
    match term {
        Term::Number(Node::Constant(value)) if value.fract() == 0.0 => Ok(*value as i64),
        _ => refuse!("an index is a whole number that is the same at every step"),
    }
}

fn arithmetic(operator: &BinOpKind) -> Option<Binary> {
    Some(match operator {
        BinOpKind::Add => Binary::Add,
        BinOpKind::Sub => Binary::Subtract,
        BinOpKind::Mul => Binary::Multiply,
        BinOpKind::Div => Binary::Divide,
        BinOpKind::FloorDiv => Binary::FloorDivide,
        BinOpKind::Rem => Binary::Remainder,
        BinOpKind::Pow => Binary::Power,
        BinOpKind::ScAnd => Binary::And,
        BinOpKind::ScOr => Binary::Or,
        BinOpKind::Eq => Binary::Equal,
        BinOpKind::Ne => Binary::NotEqual,
        BinOpKind::Lt => Binary::Less,
        BinOpKind::Lte => Binary::LessOrEqual,
        BinOpKind::Gt => Binary::Greater,
        BinOpKind::Gte => Binary::GreaterOrEqual,
        BinOpKind::Concat | BinOpKind::In => return None,
    })
}

fn comparison(operator: &CompareOpKind) -> Option<Binary> {
    Some(match operator {
        CompareOpKind::Eq => Binary::Equal,
        CompareOpKind::Ne => Binary::NotEqual,
        CompareOpKind::Lt => Binary::Less,
        CompareOpKind::Lte => Binary::LessOrEqual,
        CompareOpKind::Gt => Binary::Greater,
        CompareOpKind::Gte => Binary::GreaterOrEqual,
        CompareOpKind::In | CompareOpKind::NotIn => return None,
    })
}
