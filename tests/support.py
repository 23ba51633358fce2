"""What the Python tests share. A target is a processor with any of :wave32, :wave64, :xnack+/- and :sramecc+/-."""

import atexit
import itertools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
TESTS = Path(__file__).resolve().parent
DATA = TESTS / "data"
SCRATCH = Path(tempfile.mkdtemp(prefix="gcnrewrite-test-"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

# A processor of each family.
PROCESSORS = "gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250"
FAMILIES = PROCESSORS.split()

# What frames.s puts before and after a body; see Frame in support/support.h.
FRAMES = {
    "kernel": ("load_inputs", "store_outputs"),
    "bare kernel": ("", ""),
    "function": ("wait_for_caller", "return_to_caller"),
    "bare function": ("", ""),
}

_serial = itertools.count()


def scratch(name, content=None):
    """A path with that name in a new temporary folder, holding `content` (text or bytes) if given."""
    path = SCRATCH / str(next(_serial)) / name
    path.parent.mkdir()
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def run(*command, status=0, **options):
    """Runs a program and returns its CompletedProcess, as text. Fails unless it exits with `status` (None: any)."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace", **options)
    if status is not None and result.returncode != status:
        raise AssertionError(
            f"{' '.join(words)} exited with {result.returncode}, not {status}:\n{result.stdout}{result.stderr}"
        )
    return result


def gcnrewrite(*arguments, **options):
    return run(BUILD / "gcnrewrite", *arguments, **options)


def tool(name, *arguments, **options):
    """Runs the program built from tests/tools/NAME.c."""
    return run(BUILD / "tools" / name, *arguments, **options)


def rewrite(path, *arguments, **options):
    """Rewrites a file into a new one, and returns that one's path."""
    output = scratch(Path(path).name)
    gcnrewrite(*arguments, path, output, **options)
    return output


def lanes(target):
    return 32 if ":wave32" in target or (target.startswith("gfx1") and ":wave64" not in target) else 64


def _machine_options(target):
    processor, *features = target.split(":")
    switches = [f"+wavefrontsize{lanes(target)}"] + [each[-1] + each[:-1] for each in features if each[-1] in "+-"]
    return [f"-mcpu={processor}", "-mattr=" + ",".join(switches)]


def link(*objects):
    """Links objects into a code object; lld's options may be among them."""
    output = scratch("linked.co")
    run("ld.lld-22", "-shared", "--threads=1", *objects, "-o", output)
    return output


def _build(command, name, source, linked):
    path = source if isinstance(source, Path) else scratch(name, source)
    output = scratch(path.stem + ".o")
    run(*command, path, "-o", output)
    return link(output) if linked else output


def assemble(source, target="gfx900", *options, linked=True):
    """Assembles a whole file. Here and below, `source` is text or a Path, and the result is the object's Path."""
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", *_machine_options(target), "-filetype=obj", *options]
    return _build(command, "input.s", source, linked)


def routines(bodies, target="gfx900", *options, linked=True):
    """An object from {name: body} or {name: (frame, body)}. The default frame is "kernel"; " | " breaks a line."""
    lines = [f".set LANES, {lanes(target)}", f'.include "{TESTS}/support/frames.s"']
    kernels = []
    for number, (name, body) in enumerate(bodies.items()):
        frame, body = ("kernel", body) if isinstance(body, str) else body
        before, after = FRAMES[frame]
        body = body.replace(" | ", "\n").replace(".L", f".L{number}_")
        lines += [f"begin_routine {name}, {8 if 'kernel' in frame else 2}", before, body, after, f"end_routine {name}"]
        if "kernel" in frame:
            lines.append(f"descriptor {name}")
            kernels.append(
                f"{{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 32, .kernarg_segment_align: 8,"
                f" .group_segment_fixed_size: 4096, .private_segment_fixed_size: 0, .wavefront_size: {lanes(target)},"
                " .sgpr_count: 38, .vgpr_count: 32, .max_flat_workgroup_size: 256}"
            )
    lines += ["end_object", ".amdgpu_metadata", "amdhsa.version: [1, 2]"]
    lines += [f"amdhsa.target: amdgcn-amd-amdhsa--{target.split(':')[0]}", f"amdhsa.kernels: [{', '.join(kernels)}]"]
    return assemble("\n".join(lines) + "\n.end_amdgpu_metadata\n", target, *options, linked=linked)


def kernel(body, target="gfx900", *options, linked=True):
    """An object with the one kernel `k`, which loads s[8:15] and v[0:7], runs `body` and stores v[0:3]."""
    return routines({"k": body}, target, *options, linked=linked)


def compile_ir(source, target="gfx900", *options, linked=True):
    command = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", *_machine_options(target), "-filetype=obj", *options]
    return _build(command, "input.ll", source, linked)


def _clang_target(target):
    """The target ID, and the options for the wave size."""
    parts = [part for part in target.split(":") if not part.startswith("wave")]
    return ":".join(parts), ["-mwavefrontsize64"] if ":wave64" in target else []


def compile_opencl(source, target="gfx900", *options, linked=True):
    """With -O2 unless `options` says otherwise. There is no device library: use __builtin_amdgcn_*."""
    identifier, wave = _clang_target(target)
    command = ["clang-22", "-x", "cl", "-cl-std=CL2.0", "-cl-no-stdinc", "--target=amdgcn-amd-amdhsa", "-nogpulib"]
    return _build([*command, f"-mcpu={identifier}", *wave, "-O2", "-c", *options], "input.cl", source, linked)


def compile_hip(source, target="gfx900", *options):
    """Linked device code, with __global__, __device__ and __shared__ defined and no HIP headers."""
    identifier, wave = _clang_target(target)
    command = ["clang++-22", "-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc"]
    command += [f"-D__{name}__=__attribute__(({name}))" for name in ("global", "device", "shared")]
    return _build([*command, f"--offload-arch={identifier}", *wave, "-O2", *options], "input.hip", source, False)


def objdump(path, *options):
    """llvm-objdump's disassembly, which it cannot give for gfx6 and gfx7."""
    return run("llvm-objdump-22", "-d", *options, path).stdout


def instructions(path):
    """(address, text, words) as llvm-objdump has them."""
    lines = re.findall(r"^\t(\S.*?) *// ([0-9A-F]+): ([0-9A-F ]+)", objdump(path), re.MULTILINE)
    return [(int(address, 16), text, words.split()) for text, address, words in lines]
