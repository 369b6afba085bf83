"""Write docs/reference.md from the docstrings: python docs/make_reference.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
MODULES = ("drmst", "drmst.weighted_chi2", "drmst.geometry", "drmst.extend", "experiments")
# Users get these from a function, and never import them.
RETURNED = {
    "drmst": [
        "drmst.inference.contrast.VarianceTest",
        "drmst.inference.outcome.DifferenceTest",
        "drmst.results.diagnostics.Diagnostics",
        "drmst.results.diagnostics.ModelChecks",
        "drmst.analysis.many.Ranking",
        "drmst.analysis.stability.Trace",
    ]
}
LISTS = ("Parameters", "Attributes", "Returns", "Raises")
INTRODUCTION = """\
# Reference

Every public function and class, as `help()` shows it. The [glossary](glossary.md) defines the terms.
`python docs/make_reference.py` writes this page from the docstrings, so edit those."""


def public(module_name: str) -> dict[str, object]:
    """A module's functions and then its classes, by the name that users write."""
    module = import_module(module_name)
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module_name]
    names = getattr(module, "__all__", None) or [name for name in own if not name.startswith("_")]
    found = {f"{module_name}.{name}": getattr(module, name) for name in names}
    for path in RETURNED.get(module_name, ()):
        home, _, name = path.rpartition(".")
        found[name] = getattr(import_module(home), name)
    return {name: item for kind in (inspect.isfunction, inspect.isclass) for name, item in found.items() if kind(item)}


def sections(item: object) -> dict[str, str]:
    """The text under each heading of a numpydoc docstring. What stands before the first has the heading ""."""
    parts = ["", *re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(item.__doc__ or ""), flags=re.MULTILINE)]
    return {heading: text.strip("\n") for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(text: str) -> Iterator[tuple[str, str, str]]:
    """The names, type and description of each entry in a section such as Parameters."""
    for head, body in re.findall(r"^(\S.*)\n?((?:(?: .*)?\n| .*)*)", text, re.MULTILINE):
        names, _, kind = head.partition(" : ")
        yield names, kind, textwrap.dedent(body).strip()


def call(name: str, item: object) -> str:
    """The signature without annotations, which the entries give in words, or functions as defaults."""
    parameters = inspect.signature(item).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return name + re.sub(r"<[^<>]*(<\w+>[^<>]*)*>", "...", str(inspect.Signature(plain)))


def members(item: object) -> Iterator[str]:
    """A class's documented methods and properties, each with its first paragraph, unless they are attributes."""
    listed = [name for names, _, _ in entries(sections(item).get("Attributes", "")) for name in names.split(", ")]
    for name, member in inspect.getmembers(item) if inspect.isclass(item) else ():
        is_method = inspect.isfunction(member)
        is_public = not name.startswith("_") and name not in listed
        if is_public and (is_method or isinstance(member, property | cached_property)) and member.__doc__:
            summary = " ".join(sections(member)[""].split("\n\n")[0].split())
            yield f"- `{call(name, member) if is_method else name}`: {summary}"


def bullet(names: str, kind: str, description: str) -> str:
    head = f"- `{names}`" + f" ({kind})" * bool(kind)
    return f"{head}: {textwrap.indent(description, '  ').lstrip()}" if description else head


def paragraphs(name: str, item: object) -> Iterator[str]:
    parts = sections(item)
    yield f"### {name}"
    if inspect.isfunction(item) or ("Parameters" in parts and not issubclass(item, Exception)):
        yield f"`{call(name, item)}`"
    for heading, text in parts.items():
        if heading == "Examples" and (listed := list(members(item))):
            yield from ("**Methods and properties**", "\n".join(listed))
        if heading:
            yield f"**{heading}**"
        if heading in LISTS:
            yield "\n".join(bullet(*entry) for entry in entries(text))
        else:
            yield re.sub(r"^>>>.*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)


def page() -> str:
    contents, body = ["| Module | Names |", "|---|---|"], []
    for module in MODULES:
        items = public(module)
        links = (f"[{name.rpartition('.')[2]}](#{name.replace('.', '').lower()})" for name in items)
        contents.append(f"| `{module}` | {', '.join(links)} |")
        body += [f"## Module {module}", inspect.getdoc(import_module(module))]
        body += [paragraph for name, item in items.items() for paragraph in paragraphs(name, item)]
    return "\n\n".join([INTRODUCTION, "\n".join(contents), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
