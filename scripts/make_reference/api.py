"""The page of the Python API. griffe reads the source, so no optional library is imported."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import falter
import griffe
from falter._support.meanings import MEANINGS
from markdown import ROOT, code_list, link_to_heading, table

# A function with one of this module's decorators takes its keywords' meanings from `MEANINGS`.
KEYWORD_DECORATORS = "falter._support.keywords."

INTRODUCTION = """\
[Using falter from Python](../python.md) shows how these fit together. Many functions take the same
keywords, so those are described once, under [Shared keywords](#shared-keywords). A keyword that is
`None` counts as not given."""


def page() -> list[str]:
    package = griffe.load(
        "falter", search_paths=[ROOT / "python"], allow_inspection=False, docstring_parser="google"
    )
    modules = list(_public_modules(package))
    writer = Writer()
    index = []
    sections = []
    for module, members in _members_by_module(modules).items():
        links = [link_to_heading(member.path, member.name) for member in members]
        index.append((f"`{module.path}`", ", ".join(links)))
        sections += [f"## Module {module.path}", _prose(module)]
        for member in members:
            sections += writer.section(member)
    return [
        "# Python API",
        INTRODUCTION,
        table(["Module", "Functions and classes"], index),
        *sections,
        "## Shared keywords",
        writer.shared_keywords(),
        "## Type aliases",
        table(["Name", "Stands for"], _type_aliases(modules)),
    ]


def _public_modules(package: griffe.Module) -> Iterator[griffe.Module]:
    yield package
    # `modules` also has the modules that a package imports, and those are not its own.
    for name, module in sorted(package.modules.items()):
        if not name.startswith("_") and not module.is_alias:
            yield from _public_modules(module)


def _members_by_module(modules: list[griffe.Module]) -> dict[griffe.Module, list[Any]]:
    """Each public function and class, under the first module that offers it. Functions lead."""
    seen = set()
    found = defaultdict(list)
    for module in modules:
        defined = [name for name, member in module.members.items() if not member.is_alias]
        names = [str(name) for name in module.exports or defined]
        members = [module[name] for name in names if not name.startswith("_")]
        for member in sorted(members, key=lambda member: (member.is_class, member.name)):
            if _is_for_users(member) and member.canonical_path not in seen:
                seen.add(member.canonical_path)
                found[module].append(member)
    return found


def _is_for_users(member: Any) -> bool:
    """The pytest plugin's nodes and holders have public names only so that pytest can find them."""
    if member.is_class and member.canonical_path.startswith("falter.pytest_plugin."):
        return False
    return bool(member.is_function or member.is_class)


def _type_aliases(modules: list[griffe.Module]) -> list[tuple[str, str]]:
    return sorted(
        (f"`{name}`", f"`{member.value}`")
        for module in modules
        for name, member in module.members.items()
        if re.fullmatch("([A-Z][a-z]+)+", name) and not member.is_alias and member.is_attribute
    )


def _docstring_parts(member: Any, kind: str) -> list[Any]:
    sections = member.docstring.parse(warnings=False) if member.docstring else []
    return [section.value for section in sections if section.kind.value == kind]


def _prose(member: Any) -> str:
    return "\n\n".join(_docstring_parts(member, "text"))


def _explained_arguments(member: Any) -> dict[str, str]:
    lists = _docstring_parts(member, "parameters")
    return {argument.name: argument.description for listed in lists for argument in listed}


class Writer:
    """Writes the members' sections, and collects the shared keywords that they take."""

    def __init__(self) -> None:
        self._keyword_types: dict[str, set[str]] = defaultdict(set)

    def section(self, member: Any) -> list[str]:
        function = member if member.is_function else member.members.get("__init__")
        blocks = [f"### {member.path}"]
        arguments = _explained_arguments(member)
        if function is not None:
            arguments |= _explained_arguments(function)
            signature = self._signature(member.name, function)
            lines = textwrap.wrap(signature, 100, subsequent_indent="    ", break_on_hyphens=False)
            blocks.append("\n".join(["```text", *lines, "```"]))
        rows = [(f"`{name}`", meaning) for name, meaning in arguments.items()]
        blocks += [_prose(member), table(["Argument", "Meaning"], rows)]
        if member.is_class:
            blocks += self._class_members(member)
        return blocks

    def _class_members(self, owner: Any) -> list[str]:
        public_bases = [base for base in owner.resolved_bases if "._" not in base.canonical_path]
        # A private base has no section of its own, so what it adds is listed here.
        private_bases = [base for base in owner.resolved_bases if base not in public_bases]
        rows = []
        self_explaining = []
        for source in [owner, *private_bases]:
            for name, member in source.members.items():
                if name.startswith("_"):
                    continue
                if member.is_function:
                    usage = self._signature(name, member)
                else:
                    usage = f"{name}: {member.annotation}" if member.annotation else name
                arguments = _explained_arguments(member).items()
                meaning = [_prose(member), *(f"`{key}`: {text}" for key, text in arguments)]
                if any(meaning):
                    rows.append((f"`{usage}`", " ".join(meaning)))
                else:
                    self_explaining.append(f"{name}()" if member.is_function else name)
        blocks = [table(["Member", "Meaning"], rows)]
        if self_explaining:
            blocks.append(f"It {'also has' if rows else 'has'} {code_list(self_explaining)}.")
        return blocks + [
            f"It is a subclass of {link_to_heading(f'falter.{base.name}', base.name)}."
            if base.name in falter.__all__
            else f"It is a subclass of `{base.name}`."
            for base in public_bases
        ]

    def _signature(self, name: str, function: Any) -> str:
        has_shared_keywords = any(
            decorator.callable_path.startswith(KEYWORD_DECORATORS)
            for decorator in function.decorators
        )
        explained = _explained_arguments(function)
        parts = []
        for parameter in function.parameters:
            if parameter.name in ("self", "cls") or parameter.name.startswith("_"):
                continue
            if parameter.kind.name == "keyword_only" and not any(p[0] == "*" for p in parts):
                parts.append("*")
            is_shared = parameter.name in MEANINGS and parameter.name not in explained
            parts.append(self._parameter(parameter, has_shared_keywords and is_shared))
        has_result = function.returns is not None and function.name != "__init__"
        return f"{name}({', '.join(parts)})" + (f" -> {function.returns}" if has_result else "")

    def _parameter(self, parameter: griffe.Parameter, is_shared: bool) -> str:
        kind = parameter.kind.name if parameter.kind else ""
        stars = {"var_positional": "*", "var_keyword": "**"}.get(kind, "")
        has_default = parameter.default is not None and not stars
        if is_shared:
            self._keyword_types[parameter.name].add(
                str(parameter.annotation).removesuffix(" | None")
            )
            return parameter.name + (f"={parameter.default}" if has_default else "")
        typed = f"{stars}{parameter.name}: {parameter.annotation}"
        return typed + (f" = {parameter.default}" if has_default else "")

    def shared_keywords(self) -> str:
        rows = [
            (f"`{name}`", " or ".join(f"`{one}`" for one in sorted(types)), MEANINGS[name])
            for name, types in sorted(self._keyword_types.items())
        ]
        return table(["Keyword", "Type", "Meaning"], rows)
