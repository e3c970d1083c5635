"""Rules that hold for the whole package."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

PACKAGE = Path(__file__).parents[1] / "clustertrader"


@pytest.fixture(scope="module")
def nodes():
    trees = {path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def test_no_modules_import_each_other_even_late_or_for_types():
    graph = grimp.build_graph("clustertrader", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(imports) > 100
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])), pytrace=False)


def test_messages_outside_the_command_line_name_no_flag(nodes):
    docstrings = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    flags = [
        f"{path}:{node.lineno} {flag}"
        for path, node in nodes
        if path.parts[0] != "cli" and isinstance(node, ast.Constant) and node not in docstrings
        for flag in re.findall(r"(?<![\w!<-])--[a-z][\w-]*", str(node.value))
    ]
    assert not flags


def test_no_two_classes_share_a_name_or_differ_by_an_s(nodes):
    """But for the presets, which users know by the name of the signal or engine that each one trades."""
    places = defaultdict(list)
    for path, node in nodes:
        if isinstance(node, ast.ClassDef) and path != Path("strategies/presets.py"):
            places[node.name.lstrip("_").rstrip("s")].append(f"{path}:{node.name}")
    alike = [found for found in places.values() if len(found) > 1]
    assert not alike, "\n".join(map(" and ".join, alike))
