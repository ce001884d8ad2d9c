"""Reads the comments on the members of a Rust struct, enum or list of names."""

import re

from markdown import ROOT

# A member's comment, any attributes, and its name. `r#type` is the field `type`.
MEMBER = re.compile(
    r'((?:^    //.*\n)*)((?:^    #\[.*\n)*)^    (?:pub )?(?:r#|")?(\w+)"?[:,(]', re.MULTILINE
)


def members(file: str, item: str) -> dict[str, str]:
    """Each member's comment, by the name that a user writes. `item` is such as `struct Options`."""
    source = (ROOT / file).read_text(encoding="utf-8")
    body = re.search(rf"\b{item}\b.*\n((?:.*\n)*?)[}}\]]", source)
    if body is None:
        raise LookupError(f"{file} has no `{item}`")
    return {_snake_case(name): _joined(comment) for comment, _, name in MEMBER.findall(body[1])}


def settings() -> dict[str, str]:
    """The comment on each setting that is declared to clap, also those that are not flags."""
    return {
        name: _joined(comment)
        for file in sorted((ROOT / "src").rglob("*.rs"))
        for comment, attributes, name in MEMBER.findall(file.read_text(encoding="utf-8"))
        if "#[arg(" in attributes
    }


def _joined(comment: str) -> str:
    return " ".join(line.strip(" /") for line in comment.splitlines())


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
