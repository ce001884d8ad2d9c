//! Follows a script's statements. Branches and loops may depend on shapes and settings, which are
//! known, but not on the observation. Nothing outside the tracer can be called.

use super::heap::Heap;
use super::package::{Code, Origin, Storages};
use super::syntax::{self, Expression, Statement};
use super::tokens::{Line, block};
use super::value::{Call, Value};
use crate::pickle::Item;
use crate::tracing::{Cell, Stop, Traced, Tracer, position};
use std::collections::{BTreeMap, HashMap};

/// How deeply calls, blocks and expressions may nest, all together.
const MAX_DEPTH: usize = 100;
/// What one token costs, in the tracer's units of one number made.
const WORK_PER_TOKEN: usize = 8;

/// A TorchScript file, ready to be run.
pub struct Script<'a> {
    pub code: Code,
    pub storages: Storages,
    pub module: Item<'a>,
    pub constants: Item<'a>,
}

pub struct Interpreter<'a> {
    script: &'a Script<'a>,
    pub tracer: Tracer,
    pub heap: Heap<'a>,
    /// The cells that an LSTM or a GRU was given as its state.
    pub recurrent_state: Vec<Cell>,
    /// The attributes that were assigned to, by module and name, with their stored and new values.
    assigned: BTreeMap<(usize, &'a str), [Value<'a>; 2]>,
    depth: usize,
}

type Variables<'a> = HashMap<&'a str, Value<'a>>;

fn class_of(module: Item) -> String {
    let (namespace, name) = module.maker().unwrap_or_default();
    format!("{namespace}.{name}")
}

impl<'a> Interpreter<'a> {
    pub fn new(script: &'a Script<'a>) -> Self {
        let mut tracer = Tracer::new();
        tracer.allow_for(script.storages.numbers.len());
        let heap = Heap::new(&script.storages.numbers);
        Self {
            script,
            tracer,
            heap,
            recurrent_state: Vec::new(),
            assigned: BTreeMap::new(),
            depth: 0,
        }
    }

    /// Whether the file's own module has a method, or declares anything else, of this name.
    pub fn declares(&self, name: &str) -> bool {
        self.script.code.declares(&format!("{}.{name}", class_of(self.script.module)))
    }

    /// Calls a method of the file's own module. Afterwards the heap holds all that it changed.
    pub fn call_method(&mut self, name: &'a str, positional: Vec<Value<'a>>) -> Traced<Value<'a>> {
        let result = self.call(Value::Method(self.script.module, name), positional, Vec::new())?;
        // An attribute that was given a new tensor is, to the next call, the old one overwritten.
        let mut writes = Vec::new();
        for ((_, name), values) in std::mem::take(&mut self.assigned) {
            match values {
                [Value::Tensor(stored), Value::Tensor(new)] if stored.shape == new.shape => {
                    writes.push((stored, self.heap.read(&new)));
                }
                [stored, new] if stored.equals(&new) == Some(true) => {}
                _ => {
                    return Err(Stop::beyond(format!(
                        "an attribute `{name}` that changes as it runs"
                    )));
                }
            }
        }
        for (stored, new) in writes {
            self.heap.write(&stored.items, &new.items);
        }
        Ok(result)
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Traced<T>) -> Traced<T> {
        if self.depth == MAX_DEPTH {
            return Err(Stop::beyond("calls nested too deeply"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn call(
        &mut self,
        callee: Value<'a>,
        mut positional: Vec<Value<'a>>,
        keywords: Vec<(&'a str, Value<'a>)>,
    ) -> Traced<Value<'a>> {
        let name = match callee {
            Value::Name(name) => name,
            Value::Method(module, name) => {
                positional.insert(0, Value::Module(module));
                format!("{}.{name}", class_of(module)).into()
            }
            _ => return Err(Stop::beyond("a call of something that is not a function")),
        };
        let call = Call { name, positional, keywords };
        let Some((header, body)) = self.script.code.function(&call.name) else {
            let arguments =
                call.positional.iter().chain(call.keywords.iter().map(|(_, value)| value));
            self.tracer.spend(arguments.map(Value::size).sum())?;
            let result = self.builtin(&call)?;
            self.tracer.spend(result.size())?;
            return Ok(result);
        };
        self.tracer.spend(header.tokens.len() * WORK_PER_TOKEN)?;
        let mut variables = Variables::new();
        for (index, parameter) in syntax::parameters(header)?.into_iter().enumerate() {
            let value = match (call.given(index, parameter.name), parameter.default) {
                (Some(given), _) => given.clone(),
                (None, Some(default)) => self.evaluate(&default, &Variables::new())?,
                (None, None) => {
                    let method = call.name.rsplit('.').next().unwrap_or_default();
                    let what = format!("a `{method}` that also takes `{}`", parameter.name);
                    return Err(Stop::beyond(what));
                }
            };
            variables.insert(parameter.name, value);
        }
        Ok(self.run(body, &mut variables)?.unwrap_or(Value::None))
    }

    /// Runs a block, and gives the value that it returned, if it did.
    fn run(
        &mut self,
        lines: &'a [Line],
        variables: &mut Variables<'a>,
    ) -> Traced<Option<Value<'a>>> {
        self.deeper(|this| {
            let mut rest = lines;
            while !rest.is_empty() {
                if let Some(returned) = this.run_first(&mut rest, variables)? {
                    return Ok(Some(returned));
                }
            }
            Ok(None)
        })
    }

    /// Runs the first statement with any blocks that it has, and takes them off `lines`.
    fn run_first(
        &mut self,
        lines: &mut &'a [Line],
        variables: &mut Variables<'a>,
    ) -> Traced<Option<Value<'a>>> {
        let line = &lines[0];
        let (body, after) = block(lines);
        let has_else = after.first().is_some_and(|next| next.starts_with("else"));
        let (otherwise, after) = if has_else { block(after) } else { (&after[..0], after) };
        *lines = after;
        self.tracer.spend(line.tokens.len() * WORK_PER_TOKEN + body.len() + otherwise.len())?;
        match syntax::statement(line)? {
            Statement::Pass => {}
            Statement::Evaluate(expression) => drop(self.evaluate(&expression, variables)?),
            Statement::Return(expression) => {
                return self.evaluate(&expression, variables).map(Some);
            }
            Statement::Assign(target, expression) => {
                let value = self.evaluate(&expression, variables)?;
                self.assign(&target, value, variables)?;
            }
            Statement::If(condition) => {
                let holds = self.integer(&condition, variables)? != 0;
                return self.run(if holds { body } else { otherwise }, variables);
            }
            // PyTorch rewrites `break` and `return` inside loops as conditions.
            Statement::While(condition) => {
                while self.integer(&condition, variables)? != 0 {
                    self.run(body, variables)?;
                }
            }
            Statement::For(name, count) => {
                for turn in 0..self.integer(&count, variables)? {
                    self.tracer.spend(WORK_PER_TOKEN)?;
                    variables.insert(name, Value::Int(turn));
                    self.run(body, variables)?;
                }
            }
        }
        Ok(None)
    }

    fn integer(&mut self, expression: &Expression<'a>, variables: &Variables<'a>) -> Traced<i64> {
        let value = self.evaluate(expression, variables)?;
        value
            .integer()
            .ok_or_else(|| Stop::beyond("a condition or an index that is not a plain number"))
    }

    fn assign(
        &mut self,
        target: &Expression<'a>,
        value: Value<'a>,
        variables: &mut Variables<'a>,
    ) -> Traced<()> {
        match (target, value.items()) {
            (Expression::Name(name), _) => drop(variables.insert(name, value)),
            (Expression::Sequence(targets), Some(items)) if targets.len() == items.len() => {
                for (target, item) in targets.iter().zip(items) {
                    self.assign(target, item, variables)?;
                }
            }
            (Expression::Sequence(_), _) => return Err(Stop::misfit("too few or too many parts")),
            (Expression::Attribute(owner, name), _) => {
                let Value::Module(module) = self.evaluate(owner, variables)? else {
                    return Err(Stop::beyond(format!("an assignment to `{name}`")));
                };
                let stored = self.stored_attribute(module, name)?;
                self.assigned.insert((module.id(), name), [stored, value]);
            }
            _ => return Err(Stop::beyond("an assignment to an item")),
        }
        Ok(())
    }

    fn evaluate(
        &mut self,
        expression: &Expression<'a>,
        variables: &Variables<'a>,
    ) -> Traced<Value<'a>> {
        self.tracer.spend(WORK_PER_TOKEN)?;
        self.deeper(|this| match expression {
            Expression::Int(number) => Ok(Value::Int(*number)),
            Expression::Float(number) => Ok(Value::Float(*number)),
            Expression::Text(text) => Ok(Value::Text(text)),
            Expression::Name("None") => Ok(Value::None),
            Expression::Name(flag @ ("True" | "False")) => Ok(Value::Bool(*flag == "True")),
            Expression::Name(name) => {
                let value =
                    variables.get(name).cloned().unwrap_or_else(|| Value::Name((*name).into()));
                this.tracer.spend(name.len() + value.items().map_or(0, |items| items.len()))?;
                Ok(value)
            }
            Expression::Sequence(items) => {
                let items = items.iter().map(|item| this.evaluate(item, variables));
                Value::list(items.collect::<Traced<_>>()?)
            }
            Expression::Attribute(owner, name) => {
                let owner = this.evaluate(owner, variables)?;
                this.attribute(&owner, name)
            }
            Expression::Index(list, index) => {
                let items = this.evaluate(list, variables)?.items();
                let items = items.ok_or_else(|| Stop::beyond("a dict"))?;
                Ok(items[position(this.integer(index, variables)?, items.len())?].clone())
            }
            Expression::Call(callee, arguments) => this.evaluate_call(callee, arguments, variables),
        })
    }

    fn evaluate_call(
        &mut self,
        callee: &Expression<'a>,
        arguments: &[(Option<&'a str>, Expression<'a>)],
        variables: &Variables<'a>,
    ) -> Traced<Value<'a>> {
        // The first argument of these is a type.
        match (callee, arguments) {
            (Expression::Name("annotate" | "unchecked_cast"), [(_, kind), (_, value)]) => {
                let value = self.evaluate(value, variables)?;
                return match kind {
                    Expression::Name(kind @ ("int" | "float" | "number")) => {
                        let name = if *kind == "int" { "int" } else { "float" };
                        self.call(Value::Name(name.into()), vec![value], Vec::new())
                    }
                    _ => Ok(value),
                };
            }
            (Expression::Name("uninitialized"), _) => return Ok(Value::None),
            _ => {}
        }
        let callee = self.evaluate(callee, variables)?;
        let mut positional = Vec::new();
        let mut keywords = Vec::new();
        for (keyword, argument) in arguments {
            let value = self.evaluate(argument, variables)?;
            match keyword {
                Some(keyword) => keywords.push((*keyword, value)),
                None => positional.push(value),
            }
        }
        self.call(callee, positional, keywords)
    }

    pub(super) fn attribute(&mut self, owner: &Value<'a>, name: &'a str) -> Traced<Value<'a>> {
        let unknown = || Stop::beyond(format!("the attribute `{name}`"));
        match owner {
            Value::Name(namespace) if &**namespace == "CONSTANTS" => {
                let index = name.strip_prefix('c').and_then(|digits| digits.parse().ok());
                let item = index.and_then(|index| self.script.constants.item(index));
                self.stored(Origin::Constants, item.ok_or_else(unknown)?)
            }
            Value::Name(namespace) => {
                self.tracer.spend(namespace.len() + name.len())?;
                Ok(Value::Name(format!("{namespace}.{name}").into()))
            }
            Value::Module(module) => match self.assigned.get(&(module.id(), name)) {
                Some([_, new]) => Ok(new.clone()),
                None => self.stored_attribute(*module, name),
            },
            _ => Err(unknown()),
        }
    }

    fn stored_attribute(&mut self, module: Item<'a>, name: &'a str) -> Traced<Value<'a>> {
        let class = class_of(module);
        self.tracer.spend(class.len() + module.attribute_count())?;
        if self.script.code.declares(&format!("{class}.__setstate__")) {
            return Err(Stop::beyond(format!("the module `{class}`, which unpacks itself")));
        }
        match module.attribute(name) {
            // An agent is tested as after `eval()`, whichever mode it was saved in.
            _ if name == "training" => Ok(Value::Bool(false)),
            Some(item) => self.stored(Origin::Data, item),
            None => Ok(Value::Method(module, name)),
        }
    }

    fn stored(&mut self, origin: Origin, item: Item<'a>) -> Traced<Value<'a>> {
        self.tracer.spend(WORK_PER_TOKEN)?;
        if let Some(tensor) = self.script.storages.tensor(origin, item) {
            return Ok(Value::Tensor(tensor.clone()));
        }
        self.deeper(|this| match (item.maker(), item.argument(0), item.items()) {
            // These only tag a list with its type.
            (Some(("torch.jit._pickle", _)), Some(list), _) => this.stored(origin, list),
            (Some((namespace, _)), ..)
                if namespace.starts_with("__torch__") && origin == Origin::Data =>
            {
                Ok(Value::Module(item))
            }
            (_, _, Some(items)) => {
                let items = items.into_iter().map(|item| this.stored(origin, item));
                Value::list(items.collect::<Traced<_>>()?)
            }
            _ if item.is_none() => Ok(Value::None),
            _ => (item.text().map(Value::Text))
                .or(item.integer().map(Value::Int))
                .or(item.number().map(Value::Float))
                .ok_or_else(|| Stop::beyond("a stored dict, or a tensor of an unusual type")),
        })
    }
}
