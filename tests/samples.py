"""Inputs that the tests of several commands use. Each is built once."""

import functools
import json

from support import DATA, gcnrewrite, kernel, routines, run, scratch

FOLDABLE = "s_mov_b32 s20, 12 | v_mul_lo_u32 v0, v4, s20"
UNKNOWN_WORD = ".long 0xffffffff"
MISCOMPILED = DATA / "llvm11" / "pick-gfx900.co"
AXPY = "_ZN4blas4axpyIfEEvPT_i"

# The compare has a reader of its own, so the second select may mean the SCC that set-inactive leaves.
UNCLEAR_SCC = """s_cmp_lt_u32 s10, s11 | s_cselect_b32 s21, s14, s15 | s_not_b64 exec, exec | v_mov_b32 v4, 42
    s_not_b64 exec, exec | s_cselect_b32 s20, s12, s13 | v_add_u32 v0, s20, v5 | v_add_u32 v1, s21, v6"""


@functools.cache
def foldable(target="gfx900"):
    return kernel(FOLDABLE, target)


@functools.cache
def mixed():
    """Kernels that can be improved, cannot be improved, and cannot be decoded."""
    return routines({AXPY: FOLDABLE, "second": FOLDABLE, "tight": "v_xor_b32 v0, v4, v5", "odd": UNKNOWN_WORD})


def bundle(objects, *options):
    """An offload bundle of {processor: path}, after an empty host entry."""
    output = scratch("kernels.hipfb")
    targets = ["host-x86_64-unknown-linux-gnu"] + [f"hipv4-amdgcn-amd-amdhsa--{target}" for target in objects]
    inputs = [f"-input={path}" for path in ["/dev/null", *objects.values()]]
    run("clang-offload-bundler-22", "-type=o", "-bundle-align=4096", "-targets=" + ",".join(targets), *inputs,
        f"-output={output}", *options)
    return output


def host_object(*bundles):
    """An object for this machine whose .hip_fatbin section holds the bundles."""
    source = '.section .hip_fatbin,"a"\n' + "".join(f'.p2align 12\n.incbin "{path}"\n' for path in bundles)
    output = scratch("host.o")
    run("llvm-mc-22", "-filetype=obj", scratch("host.s", source), "-o", output)
    return output


@functools.cache
def two_targets():
    return bundle({"gfx900": foldable(), "gfx1030": foldable("gfx1030")})


def patched(path, old, new):
    """A copy with each occurrence of some bytes replaced by as many others."""
    content = path.read_bytes()
    assert old in content and len(old) == len(new)
    return scratch(path.name, content.replace(old, new))


def for_future_target(path):
    """A copy of a code object for a processor that does not exist."""
    content = bytearray(path.read_bytes())
    content[48] = 0xFE
    return scratch(path.name, bytes(content))


def as_json(*arguments, **options):
    return json.loads(gcnrewrite(*arguments, "--json", **options).stdout)
