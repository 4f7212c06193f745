"""The arithmetic of `[derived]`, read into a small tree. Nothing here or later runs it as code."""

import ast
import re
import sys
from dataclasses import dataclass

from riskgraph.errors import InputError

MOST_CHARACTERS = 1000
MOST_TERMS = 60
# Each function, with the number of arguments that it takes.
FUNCTIONS = {"abs": 1, "log": 1, "sqrt": 1, "min": 2, "max": 2}
OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
COMPARISONS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
# A name in backticks, or a word that is neither part of a number nor followed by a bracket.
NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d]\w*+)(?!\s*\()")
HELP = (
    "it may hold only columns, numbers, brackets, + - * / < <= > >=, abs(x), log(x), sqrt(x), "
    "min(x, y) and max(x, y). Put a name that has spaces or signs in backticks: `loan amount`"
)


@dataclass(frozen=True)
class Call:
    """A function, an operator or a comparison, applied to its arguments."""

    function: str
    arguments: tuple["Expression", ...]


# Text is the name of a column.
Expression = Call | str | float


def parse(text: str) -> Expression:
    """The tree of an expression.

    >>> parse("`monthly debt` / 12")
    Call(function='/', arguments=('monthly debt', 12.0))
    """
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"it has {len(text):,} characters, and may have {MOST_CHARACTERS:,}")
    names: dict[str, str] = {}

    def stand_in(found: re.Match) -> str:
        names[word := f"column{len(names)}"] = found[1] or found[2]
        return f" {word} "

    plain = " ".join(NAME.sub(stand_in, text).split())
    try:
        if stray := re.search(r"[^\w .,()+*/<>=-]", plain):
            raise InputError(f"it has the sign {stray[0]}, but {HELP}")
        tree = ast.parse(plain, mode="eval").body
    except SyntaxError:
        raise InputError(f"it cannot be read as arithmetic; {HELP}") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MOST_TERMS:
        raise InputError(f"it has over {MOST_TERMS} columns, numbers and operations")
    if not names:
        raise InputError("it reads no column")
    return _expression(tree, names)


def columns_of(expression: Expression) -> list[str]:
    """The columns that an expression reads, each once."""
    if isinstance(expression, Call):
        found = (name for argument in expression.arguments for name in columns_of(argument))
        return list(dict.fromkeys(found))
    return [expression] if isinstance(expression, str) else []


def _expression(node: ast.expr, names: dict[str, str]) -> Expression:
    def call(function: str, *arguments: ast.expr) -> Call:
        return Call(function, tuple(_expression(argument, names) for argument in arguments))

    match node:
        case ast.Name(word) if word in names:
            return names[word]
        case ast.Constant(int() | float() as number) if number <= sys.float_info.max:
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return call("-", ast.Constant(0), operand)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return call(OPERATORS[type(operator)], left, right)
        case ast.Compare(left, [operator], [right]) if type(operator) in COMPARISONS:
            return call(COMPARISONS[type(operator)], left, right)
        case ast.Call(ast.Name(word), arguments, []) if FUNCTIONS.get(word) == len(arguments):
            return call(word, *arguments)
        case ast.Call(ast.Name(word)) if word not in names:
            raise InputError(f"it calls {word} with {len(node.args)} values, but {HELP}")
    raise InputError(HELP)
