"""Marks as `outside` each test that can reach `program`, so that `make test` leaves it out.

It follows the names in the test, its fixtures and its parameters through all code under tests/.
"""

import functools
import inspect

import pytest

from tests.support import peers


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if any(map(_needs_a_program, _ours([item.function, *fixtures, *parameters]))):
            item.add_marker("outside")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A test that was missed fails everywhere, and not only where its program is absent."""
    peers.programs_allowed = item.get_closest_marker("outside") is not None


@functools.cache
def _needs_a_program(start):
    seen, todo = set(), {start}
    while todo:
        seen |= todo
        todo = {used for each in todo for used in _ours(_uses(each))} - seen
    return peers.program in seen


def _ours(values):
    code = [each for each in values if inspect.isfunction(each) or inspect.isclass(each)]
    return [inspect.unwrap(each) for each in code if each.__module__.startswith("tests.")]


def _uses(code):
    if inspect.isclass(code):
        return [*code.__bases__, *vars(code).values()]
    names = _names(code.__code__)
    values = [code.__globals__.get(name) for name in names]
    values += [vars(each).get(name) for each in values if inspect.ismodule(each) for name in names]
    # Hypothesis hides the test in a function of its own.
    return values + ([code.hypothesis.inner_test] if hasattr(code, "hypothesis") else [])


def _names(code):
    return set(code.co_names).union(*map(_names, filter(inspect.iscode, code.co_consts)))
