"""Writes each code object in a host library's uncompressed offload bundles to DIR/NNN-TARGET.co."""

import mmap
import struct
import sys
from pathlib import Path

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"


def unbundle(library: Path, folder: Path) -> None:
    with library.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    start, number = data.find(MAGIC), 0
    while start >= 0:
        (count,) = struct.unpack_from("<Q", data, start + len(MAGIC))
        cursor = end = start + len(MAGIC) + 8
        for _ in range(count):
            offset, size, length = struct.unpack_from("<QQQ", data, cursor)
            target = data[cursor + 24:cursor + 24 + length].decode().split("--")[-1]
            cursor += 24 + length
            if size:
                name = f"{number:03d}-{target.replace(':', '_')}.co"
                (folder / name).write_bytes(data[start + offset:start + offset + size])
                end = max(end, start + offset + size)
        start, number = data.find(MAGIC, end), number + 1


if __name__ == "__main__":
    unbundle(Path(sys.argv[1]), Path(sys.argv[2]))
