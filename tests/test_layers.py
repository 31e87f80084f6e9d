"""Data flows one way through the source, and only the families know which family they are."""

import ast
import graphlib
from pathlib import Path

import lidstone

SOURCE = Path(lidstone.__file__).parent
# A folder imports only from the lines above its own.
LAYERS = [
    "errors lazy",
    "kernels files",
    "text",
    "columns",
    "families",
    "model",
    "storage corpus",
    "grouping evaluation",
    "tuning",
    "learning insight export",
    "estimators plot",
    "report server spark",
    "cli",
    "__main__",
]
RANKS = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py"  # which imports lazily, for users
}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def imports(tree):
    """The package's modules that are imported anywhere in a file, even inside a function."""
    for node in nodes(tree, ast.ImportFrom):
        if node.module.startswith("lidstone"):
            parent = node.module.removeprefix("lidstone").lstrip(".")
            for alias in node.names:
                whole = f"{parent}.{alias.name}".lstrip(".")
                yield from [whole] if whole in TREES else [parent] if parent else []


def test_each_folder_imports_only_from_lower_layers():
    steps = {(name.split(".")[0], m.split(".")[0]) for name in TREES for m in imports(TREES[name])}
    assert {(a, b) for a, b in steps if a != b and RANKS[b] >= RANKS[a]} == set()


def test_no_imports_form_a_circle():
    graph = {name: set(imports(tree)) for name, tree in TREES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(TREES)


def test_only_the_estimators_import_scikit_learn():
    users = {n for n, t in TREES.items() for i in nodes(t, ast.ImportFrom) if "sklearn" in i.module}
    assert {name.split(".")[0] for name in users} == {"estimators"}


def test_nothing_outside_the_families_tests_a_familys_class():
    inside = {name for name in TREES if name.startswith("families")}
    classes = [node for name in inside for node in nodes(TREES[name], ast.ClassDef)]
    families = {"Family"}
    for _ in classes:
        families |= {
            c.name for c in classes for b in c.bases for n in nodes(b, ast.Name) if n.id in families
        }
    assert {"Gaussian", "Codes", "FeatureSet"} < families
    for name in TREES.keys() - inside:
        tests = [
            c
            for c in nodes(TREES[name], ast.Call)
            if ast.unparse(c.func) in ("isinstance", "issubclass")
        ]
        named = {
            n.id for test in tests + nodes(TREES[name], ast.Compare) for n in nodes(test, ast.Name)
        }
        assert not named & families, name
