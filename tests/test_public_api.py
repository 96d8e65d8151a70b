"""The shape of the public API. tests/release holds it to what each release offered."""

import importlib.util
import inspect
import pkgutil

import pytest

from release.record import MODULES

PUBLIC = [name for suffix in MODULES if importlib.util.find_spec(name := f"aiekit{suffix}")]


@pytest.mark.parametrize("name", PUBLIC)
def test_each_export_exists(name):
    module = importlib.import_module(name)
    assert [export for export in module.__all__ if not hasattr(module, export)] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_no_module_shares_a_name_with_a_function(name):
    """Importing such a module would replace the function."""
    package = importlib.import_module(name)
    modules = {found.name for found in pkgutil.iter_modules(getattr(package, "__path__", []))}
    assert not modules & {each for each in package.__all__ if callable(getattr(package, each))}


def members_of(cls):
    """Its public methods and properties, with those that it inherits from our own classes."""
    for base in cls.__mro__:
        for name, member in vars(base).items():
            is_code = inspect.isroutine(member) or inspect.isgetsetdescriptor(member)
            ours = base.__module__.startswith("aiekit") and not name.startswith("_")
            if ours and (is_code or isinstance(member, property)):
                yield name, getattr(cls, name)


@pytest.mark.parametrize("name", [*PUBLIC, "aiekit.txn.ops"])
def test_each_public_name_has_a_docstring(name):
    module, lacking = importlib.import_module(name), []
    for export in module.__all__:
        value = getattr(module, export)
        # A dataclass without a docstring is given its signature for one.
        if not value.__doc__ or value.__doc__.startswith(f"{export}("):
            lacking.append(export)
        if inspect.isclass(value):
            members = members_of(value)
            lacking += [f"{export}.{each}" for each, code in members if not inspect.getdoc(code)]
    assert lacking == []
