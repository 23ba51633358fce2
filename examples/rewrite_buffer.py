"""Rewrites a code object in memory through ctypes, as a JIT such as Triton would with a freshly compiled kernel.

    python3 rewrite_buffer.py in.co out.co

GCNREWRITE_LIBRARY gives the library's path, if the loader does not find it by itself.
"""

import ctypes
import json
import os
import sys
from ctypes import POINTER, c_bool, c_char, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any


class Error(ctypes.Structure):
    _fields_ = [("text", c_char * 1024)]


class Report(ctypes.Structure):
    """The first fields of GcnrReport. The rest are read as JSON."""

    _fields_ = [("output", c_void_p), ("output_size", c_size_t)]


Sink = ctypes.CFUNCTYPE(c_bool, c_void_p, c_void_p, c_size_t)

library = ctypes.CDLL(os.environ.get("GCNREWRITE_LIBRARY", "libgcnrewrite.so.0"))
library.gcnr_open_memory.argtypes = [c_char_p, c_size_t, POINTER(Error)]
library.gcnr_open_memory.restype = c_void_p
library.gcnr_rewrite.argtypes = [c_void_p, c_void_p, POINTER(Error)]
library.gcnr_rewrite.restype = POINTER(Report)
library.gcnr_write_json.argtypes = [c_void_p, Sink, c_void_p, POINTER(Error)]
library.gcnr_write_json.restype = c_bool
library.gcnr_close.argtypes = library.gcnr_free.argtypes = [c_void_p]
library.gcnr_close.restype = library.gcnr_free.restype = None


def rewrite(code: bytes) -> tuple[bytes, Any]:
    """The rewritten code object and the report. Raises ValueError for input that cannot be rewritten."""
    error = Error()
    pieces: list[bytes] = []

    def collect(_context: int, text: int, length: int) -> bool:
        pieces.append(ctypes.string_at(text, length))
        return True

    file = library.gcnr_open_memory(code, len(code), error)
    report = library.gcnr_rewrite(file, None, error) if file else None
    try:
        if not report or not library.gcnr_write_json(report, Sink(collect), None, error):
            raise ValueError(error.text.decode(errors="replace"))
        return ctypes.string_at(report.contents.output, report.contents.output_size), json.loads(b"".join(pieces))
    finally:
        library.gcnr_free(report)
        library.gcnr_close(file)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        output, report = rewrite(Path(sys.argv[1]).read_bytes())
        Path(sys.argv[2]).write_bytes(output)
    except (OSError, ValueError) as problem:
        sys.exit(str(problem))
    totals = report["totals"]
    print(f"{totals['before']['instructions']} -> {totals['after']['instructions']} instructions")


if __name__ == "__main__":
    main()
