"""Prints a C file with its conditions wrapped in GUARD.

Switched off, an operand of && is true and an operand of || is false, and a lone `if` that bails out is not taken.
"""

import json
import re
import sys
from pathlib import Path

BAILS_OUT = re.compile(r"\s*(return( false| NO_INDEX| NULL| OP_none)?|continue|break);")


def outermost(text, start):
    """The positions from `start` that are in no bracket opened since, and last that of an unmatched closing one."""
    depth = 0
    for position in range(start, len(text)):
        depth += (text[position] in "([{") - (text[position] in ")]}")
        if depth <= 0:
            yield position, depth < 0


def end_of(text, start):
    return next(at for at, is_closing in outermost(text, start) if is_closing or text[at] == ";")


def operands(text, operator):
    cuts = [at for at, _ in outermost(text, 0) if text.startswith(operator, at)]
    return [text[start + len(operator):end] for start, end in zip([-len(operator), *cuts], [*cuts, len(text)])]


def wrap(text, path, line, when_off):
    if len(operands(text, "?")) > 1:
        return text
    for operator, neutral in (("||", "false"), ("&&", "true")):
        parts = operands(text, operator)
        if len(parts) > 1:
            lines = [line + "".join(parts[:index]).count("\n") for index in range(len(parts))]
            return operator.join(wrap(part, path, at, neutral) for part, at in zip(parts, lines))
    line += text[:len(text) - len(text.lstrip())].count("\n")
    bare = text.strip()
    if bare.startswith("(") and end_of(bare, 1) == len(bare) - 1:
        text = f"({wrap(bare[1:-1], path, line, None)})"
    shown = json.dumps(" ".join(bare.split()))
    return f' GUARD("{path}:{line}", {shown}, {when_off}, {text}) ' if when_off else text


def instrument(path):
    source = re.sub(r"//.*", "", Path(path).read_text())
    pieces, done = ['#include "tests/sabotage/guard.h"\n'], 0
    for match in re.finditer(r"\bif \(|\breturn |\bbool \w+ =", source):
        start, end = match.end(), end_of(source, match.end())
        bails_out = match[0] == "if (" and BAILS_OUT.match(source, end + 1)
        line = source.count("\n", 0, start) + 1
        pieces += [source[done:start], wrap(source[start:end], path, line, "false" if bails_out else None)]
        done = end
    return "".join([*pieces, source[done:]])


if __name__ == "__main__":
    sys.stdout.write(instrument(sys.argv[1]))
