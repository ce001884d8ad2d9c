//! Python pickles, read as data. A call or a class becomes a record of its name and arguments.

mod machine;
mod numpy;
mod torch;

pub use torch::{StateDict, StoredTensor, require_little_endian};

/// An index into a pickle's nodes. Indices allow sharing and cycles without recursion.
type Id = usize;

#[derive(Debug)]
enum Node<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A tuple, list or set.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Global {
        module: &'a str,
        name: &'a str,
    },
    /// What calling `callee` would give, with the state and the dict entries set on it later.
    Object {
        callee: Id,
        arguments: Id,
        state: Option<Id>,
        entries: Vec<Id>,
    },
    /// A reference to data outside the pickle.
    Persistent(Id),
    /// Something that no agent needs, such as a huge integer.
    Opaque,
}

pub struct Pickle<'a> {
    nodes: Vec<Node<'a>>,
    root: Id,
    /// The bytes after the pickle's end.
    pub rest: &'a [u8],
}

impl Pickle<'_> {
    pub fn root(&self) -> Item<'_> {
        Item { nodes: &self.nodes, id: self.root }
    }
}

/// One value of a pickle.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    nodes: &'a [Node<'a>],
    id: Id,
}

impl<'a> Item<'a> {
    fn node(self) -> &'a Node<'a> {
        &self.nodes[self.id]
    }

    fn to(self, id: Id) -> Self {
        Self { id, ..self }
    }

    /// What tells it from the other values of its pickle.
    pub fn id(self) -> Id {
        self.id
    }

    /// Every value of its pickle.
    pub fn whole_pickle(self) -> impl Iterator<Item = Self> {
        (0..self.nodes.len()).map(move |id| self.to(id))
    }

    /// A Python integer, or a truth value as 0 or 1.
    pub fn integer(self) -> Option<i64> {
        match *self.node() {
            Node::Bool(flag) => Some(flag.into()),
            Node::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_none(self) -> bool {
        matches!(self.node(), Node::None)
    }

    pub fn text(self) -> Option<&'a str> {
        match self.node() {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A Python or NumPy number, or a truth value as 0 or 1.
    pub fn number(self) -> Option<f64> {
        match *self.node() {
            Node::Bool(flag) => Some(flag.into()),
            Node::Int(number) => Some(number as f64),
            Node::Float(number) => Some(number),
            _ => self.numpy_scalar(),
        }
    }

    pub fn count(self) -> Option<usize> {
        self.number().filter(|x| *x >= 0.0 && x.fract() == 0.0).map(|x| x as usize)
    }

    pub fn counts(self) -> Option<Vec<usize>> {
        self.items()?.into_iter().map(Item::count).collect()
    }

    pub fn items(self) -> Option<Vec<Self>> {
        match self.node() {
            Node::Sequence(ids) => Some(ids.iter().map(|&id| self.to(id)).collect()),
            _ => None,
        }
    }

    pub fn item(self, index: usize) -> Option<Self> {
        match self.node() {
            Node::Sequence(ids) => ids.get(index).map(|&id| self.to(id)),
            _ => None,
        }
    }

    /// The entries of a dict or an `OrderedDict` whose keys are text.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let ids = match self.node() {
            Node::Dict(ids) | Node::Object { entries: ids, .. } => &ids[..],
            _ => &[],
        };
        ids.chunks_exact(2)
            .filter_map(move |pair| Some((self.to(pair[0]).text()?, self.to(pair[1]))))
    }

    pub fn entry(self, key: &str) -> Option<Self> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The module and name of a class or function.
    pub fn global(self) -> Option<(&'a str, &'a str)> {
        match *self.node() {
            Node::Global { module, name } => Some((module, name)),
            _ => None,
        }
    }

    /// The module and name of the class or function that makes this object.
    pub fn maker(self) -> Option<(&'a str, &'a str)> {
        match *self.node() {
            Node::Object { callee, .. } => self.to(callee).global(),
            _ => None,
        }
    }

    pub fn argument(self, index: usize) -> Option<Self> {
        match *self.node() {
            Node::Object { arguments, .. } => self.to(arguments).item(index),
            _ => None,
        }
    }

    fn state(self) -> Option<Self> {
        match *self.node() {
            Node::Object { state, .. } => state.map(|id| self.to(id)),
            _ => None,
        }
    }

    pub fn attribute_count(self) -> usize {
        self.state().and_then(|state| state.entries().size_hint().1).unwrap_or(0)
    }

    pub fn attribute(self, name: &str) -> Option<Self> {
        self.state()?.entry(name)
    }
}
