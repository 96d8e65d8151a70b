"""The shape of the public API. tests/release holds it to what each release offered."""

import importlib.util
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
