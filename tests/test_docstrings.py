"""Public names explain themselves, their examples run, and the reference page says the same."""

import doctest
import enum
import inspect
from importlib import import_module
from pathlib import Path

import pytest

from docs import make_reference
from docs.make_reference import entries, sections

ROOT = Path(__file__).parents[1]
PUBLIC = {name: item for module in make_reference.MODULES for name, item in make_reference.public(module).items()}
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("drmst", "experiments")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


def arguments(item):
    """What a caller passes; for an enumeration, its members."""
    if isinstance(item, enum.EnumType):
        return list(item.__members__)
    if inspect.isclass(item) and not inspect.isfunction(item.__init__):
        return []
    return [name for name in inspect.signature(item).parameters if not name.startswith("_")]


def gaps(item):
    parts, is_class = sections(item), inspect.isclass(item)
    found = [] if parts[""] else ["a summary"]
    listed = {
        heading: {name.strip(" *") for names, _, text in entries(parts[heading]) for name in names.split(",") if text}
        for heading in ("Parameters", "Attributes")
        if heading in parts
    }
    wanted = arguments(item)
    found += [name for name in wanted if not any(name in names for names in listed.values())]
    if not (is_class and issubclass(item, Exception)):
        found += [f"no such parameter: {name}" for name in sorted(listed.get("Parameters", set()) - set(wanted))]
    found += ["Parameters or Attributes"] * (is_class and not listed)
    found += ["Returns"] * (not is_class and "Returns" not in parts)
    return found + ["Examples"] * (">>>" not in parts.get("Examples", ""))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    assert not gaps(PUBLIC[name])


def test_gaps_are_noticed():
    def scale(x, factor, shift):
        """Scale x.

        Parameters
        ----------
        x, size : float
            Numbers.
        factor : float
        """

    assert gaps(scale) == ["factor", "shift", "no such parameter: size", "Returns", "Examples"]
    assert gaps(type("Bare", (), {})) == ["a summary", "Parameters or Attributes", "Examples"]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module, tmp_path, monkeypatch):
    """Each example starts with no names, as it does for a reader who copies it."""
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(import_module(module), globs={}):
        runner.run(example)
    assert runner.tries
    assert not runner.failures


def test_the_reference_is_up_to_date():
    written = make_reference.PAGE.read_text(encoding="utf-8")
    assert written == make_reference.page(), "Run python docs/make_reference.py"
