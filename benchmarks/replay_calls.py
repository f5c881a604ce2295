"""Replays recorded kernel calls in a kit's library, for `benchmarks.instructions`. It needs no numpy.

It prints the address range of the library's code. Given calls and a processor too, it runs them, and ends
each one's part of the emulator's log with `END`.
"""

import ctypes
import marshal
import os
import struct
import sys
from pathlib import Path
from typing import Any

END = b"End of call\n"
HEADER = bytes.__basicsize__ - 1  # A bytes object stands in for an array, whose fields follow the header.


def main(path: str, calls: str = "", processor: str = "") -> None:
    library = ctypes.PyDLL(path)
    (line,) = (line for line in Path("/proc/self/maps").read_text().splitlines() if path in line and "r-x" in line)
    print("0x{}..0x{}".format(*line.split()[0].split("-")))
    for name, buffers, arguments in marshal.loads(Path(calls).read_bytes()) if calls else ():
        memory = [ctypes.create_string_buffer(each, len(each)) for each in buffers]
        values: list[Any] = []
        for each in arguments:
            if isinstance(each, tuple):  # Only the fields of numpy's array and dtype that an entry point reads.
                buffer, offset, shape, flags, kind = each
                tables = struct.pack(f"{len(shape)}q", *shape), struct.pack("12xi", kind)
                memory += map(ctypes.create_string_buffer, tables)
                data, lengths, dtype = (ctypes.addressof(memory[i]) for i in (buffer, -2, -1))
                values.append(struct.pack("QiQ16xQi", data + offset, len(shape), lengths, dtype - HEADER, flags))
            else:
                values.append(each)
        entry = library[f"{name}.{processor}".replace("-", "_")]
        entry.restype = ctypes.py_object
        entry(ctypes.py_object(HEADER), (ctypes.py_object * len(values))(*values), ctypes.c_ssize_t(len(values)))
        os.write(2, END)


if __name__ == "__main__":
    main(*sys.argv[1:])
