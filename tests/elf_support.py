"""Reads and damages ELF files, and builds bundles, independently of the product."""

import collections
import hashlib
import struct
import subprocess
import zlib

from support import run, scratch

Section = collections.namedtuple("Section", "header address offset size")
HOST_ID = "host-x86_64-unknown-linux-gnu-"
CLANG_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"


class Elf:
    def __init__(self, path):
        self.data = bytearray(path.read_bytes())

    def get(self, offset, layout):
        return struct.unpack_from("<" + layout, self.data, offset)

    def put(self, offset, layout, *values):
        struct.pack_into("<" + layout, self.data, offset, *values)
        return self

    def string(self, offset):
        return self.data[offset:self.data.index(0, offset)].decode()

    def section(self, name):
        table, count, names = self.get(40, "Q") + self.get(60, "HH")
        (strings,) = self.get(table + 64 * names + 24, "Q")
        headers = range(table, table + 64 * count, 64)
        header = next(at for at in headers if self.string(strings + self.get(at, "I")[0]) == name)
        return Section(header, *self.get(header + 16, "QQQ"))

    def contents(self, name):
        section = self.section(name)
        return bytes(self.data[section.offset:section.offset + section.size])

    def replace(self, name, contents, flags=0):
        """Gives a section that is not loaded new contents, at the end of the file."""
        self.data += bytes(-len(self.data) % 8)
        self.put(self.section(name).header + 8, "QQQQ", flags, 0, len(self.data), len(contents))
        self.data += contents
        return self

    def save(self):
        return scratch("edited.co", bytes(self.data))


def bundle(entries, alignment=8):
    """A clang offload bundle of (id, bytes) pairs."""
    header, body = CLANG_MAGIC + struct.pack("<Q", len(entries)), b""
    start = len(header) + sum(24 + len(name.encode()) for name, _ in entries)
    for name, contents in entries:
        body += bytes(-(start + len(body)) % alignment)
        header += struct.pack("<QQQ", start + len(body), len(contents), len(name.encode())) + name.encode()
        body += contents
    return header + body


def zstd(data, *options):
    return subprocess.run(["zstd", "-q", "-c", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def compressed(contents, version, method, stream=None, size=None):
    """A CCOB bundle. `stream` and `size` stand in for the true ones."""
    stream = stream or (zlib.compress(contents) if method == "zlib" else zstd(contents))
    layout = {1: "", 2: "I", 3: "Q"}[version]
    header_size = {1: 20, 2: 24, 3: 32}[version]
    sizes = [header_size + len(stream)] * len(layout) + [len(contents) if size is None else size]
    header = b"CCOB" + struct.pack(f"<HH{layout}{layout or 'I'}", version, method == "zstd", *sizes)
    return header + hashlib.md5(contents).digest()[:8] + stream


def offload_binary(image, processor="gfx900"):
    output = scratch("image.bin")
    fields = f"file={scratch('image.o', image)},triple=amdgcn-amd-amdhsa,arch={processor},kind=openmp"
    run("llvm-offload-binary-22", "-o", output, f"--image={fields}")
    return output.read_bytes()


def host_object(sections):
    """An x86-64 object with some code, and sections from {name: bytes}."""
    lines = [".text", ".globl _start", "_start: ret"]
    for name, contents in sections.items():
        lines += [f'.section {name},"a"', ".p2align 3", f'.incbin "{scratch("contents", contents)}"']
    output = scratch("host.o")
    run("llvm-mc-22", "-triple=x86_64-linux-gnu", "-filetype=obj", scratch("host.s", "\n".join(lines)), "-o", output)
    return output


def archive(members):
    output = scratch("lib.a")
    run("llvm-ar-22", "qc", output, *(scratch(f"a_long_member_name_{n}.o", each) for n, each in enumerate(members)))
    return output.read_bytes()
