"""Which names a function reads and which it changes, found in its compiled code.

This tells an object's settings from its running state without running it. It goes by names alone,
so it is an estimate.
"""

import dis
import inspect
import re
from collections.abc import Iterator
from types import CodeType

# The methods through which falter runs an environment or an agent.
_ENTRY_POINTS = ("reset", "step", "seed", "close", "act", "predict", "forward", "__call__")
_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")
_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL", "LOAD_DEREF")
# What follows the container and the index in `counts[0] = 1` and in `counts[0] += 1`.
_ITEM_STORES = ("STORE_SUBSCR", "STORE_SLICE", "DUP_TOP_TWO", "COPY")
_INDEX_PARTS = ("LOAD_CONST", "LOAD_SMALL_INT", "BUILD_SLICE")
_MUTATORS = re.compile(
    r"(append|extend|pop)(left)?|insert|update|setdefault|remove|clear|(add|fill)_?|copy_|zero_"
)


def names_used(code: CodeType) -> set[str]:
    """The globals and attributes that it mentions."""
    return {name for each in _with_inner_code(code) for name in each.co_names}


def globals_read(code: CodeType) -> set[str]:
    steps = (step for each in _with_inner_code(code) for step in dis.get_instructions(each))
    return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}


def names_changed(code: CodeType) -> set[str]:
    """The attributes and outer variables that it assigns, or changes in place."""
    changed = set()
    for each in _with_inner_code(code):
        loaded = None  # the name whose value the latest instruction loaded, indices aside
        for instruction in dis.get_instructions(each):
            operation = instruction.opname
            if operation in _STORES:
                changed.add(instruction.argval)
            stores_item = operation in _ITEM_STORES and instruction.arg != 1
            calls_mutator = operation in _LOADS and _MUTATORS.fullmatch(instruction.argval)
            if loaded is not None and (stores_item or calls_mutator):
                changed.add(loaded)
            if operation not in _INDEX_PARTS:
                loaded = instruction.argval if operation in _LOADS else None
    return changed


def modules_imported(code: CodeType) -> list[str]:
    """The modules that it imports inside its body."""
    steps = (step for each in _with_inner_code(code) for step in dis.get_instructions(each))
    return [step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval]


def running_state(kind: type) -> set[str]:
    """The attributes that an instance changes in the course of an episode."""
    changed: set[str] = set()
    pending = list(_ENTRY_POINTS)
    visited = {*pending, "__init__"}
    while pending:
        name = pending.pop()
        for base in kind.__mro__:
            member = vars(base).get(name)
            function = member.fget if isinstance(member, property) else member
            if inspect.isfunction(function):
                code = inspect.unwrap(function).__code__
                changed |= names_changed(code)
                called = names_used(code) - visited
                visited |= called
                pending += called
    return changed


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)
