"""Prints {file: {symbol: syntax tree}} for the file arguments, from Python's standard parser, without docstrings."""

import ast
import json
import sys


class DocstringRemover(ast.NodeTransformer):
    def visit_Expr(self, node):
        is_docstring = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return None if is_docstring else self.generic_visit(node)

    def visit_Constant(self, node):
        return ast.Constant(node.value)


def collect_symbols(node, scope, symbols):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            symbols[scope + child.name] = symbols.get(scope + child.name, "") + ast.dump(child)
            collect_symbols(child, f"{scope}{child.name}.", symbols)
        else:
            collect_symbols(child, scope, symbols)
    return symbols


def parse_symbols(path):
    with open(path, "rb") as file:
        return collect_symbols(DocstringRemover().visit(ast.parse(file.read())), "", {})


json.dump({path: parse_symbols(path) for path in sys.argv[1:]}, sys.stdout)
