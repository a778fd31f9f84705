"""Reads or writes Parquet for the command, which holds this text and speaks to it through standard input."""

import ctypes
import socket
import struct
import sys
from typing import Any

channel = socket.socket(fileno=0).makefile("rwb")


def send(blob: Any, sign: int = 1) -> None:
    content = str(blob).encode() if isinstance(blob, (int, str)) else blob
    channel.write(struct.pack("<q", sign * len(content)))
    channel.write(content)


def receive() -> bytes:
    channel.flush()
    return channel.read(struct.unpack("<q", channel.read(8))[0])


class ArrowSchema(ctypes.Structure):
    _fields_ = (
        ("format", ctypes.c_char_p),
        ("name_and_metadata", ctypes.c_void_p * 2),
        ("flags", ctypes.c_int64),
        ("rest", ctypes.c_void_p * 5),
    )


def send_array(pa: Any, array: Any) -> None:
    schema, coded = ArrowSchema(), pa.types.is_dictionary(array.type)
    array.type._export_to_c(ctypes.addressof(schema))
    buffers = [] if pa.types.is_nested(array.type) else array.buffers()
    for field in schema.format, schema.flags, len(array), array.null_count, array.offset, len(buffers):
        send(field)
    pa.DataType._import_from_c(ctypes.addressof(schema))  # Which releases it.
    for buffer in buffers:
        send(buffer or b"")
    send(int(coded))
    if coded:
        send_array(pa, array.dictionary)


def read(pa: Any, path: str) -> None:
    """A folder's files are one table, as Spark and Dask write it."""
    import pyarrow.dataset

    table = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    for field in len(table.schema.names), *table.schema.names:
        send(field)
    names = [table.schema.names[int(place)] for place in receive().split()]
    for batch in table.to_batches(columns=names, batch_size=1 << 16, batch_readahead=2, fragment_readahead=1):
        send(batch.num_rows)
        for column in batch.columns:
            send_array(pa, column)
    send(-1)


def receive_column(pa: Any, types: list[Any], place: int) -> Any:
    """The first piece settles the column's type."""
    import pyarrow.compute as pc

    kind = receive().decode()
    if not kind:
        content = receive()
        numbers = pa.Array.from_buffers(pa.float64(), len(content) // 8, [None, pa.py_buffer(content)])
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    offsets, text = receive(), receive()
    texts = pa.Array.from_buffers(pa.large_string(), len(offsets) // 8 - 1, [None, *map(pa.py_buffer, (offsets, text))])
    texts.validate(full=True)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    if kind == "instant":  # The texts are in UTC, and those of midnight have no time of day.
        texts = pc.replace_substring(texts, "Z", "")
    choices = {
        "integer": [pa.int64(), pa.uint64()],
        "real": [pa.float64()],
        "truth": [pa.bool_()],
        "date": [pa.date32()],
        "instant": [pa.timestamp("us"), pa.timestamp("ns")],
    }
    *others, last = types[place : place + 1] or [*choices.get(kind, []), pa.string()]
    for choice in others:
        try:
            return texts.cast(choice)
        except pa.ArrowInvalid:
            continue
    return texts.cast(last)


def write(pa: Any) -> None:
    import pyarrow.parquet

    send("ready")
    writer, types = None, []
    while count := int(receive()):
        columns = {receive().decode(): receive_column(pa, types, place) for place in range(count)}
        piece = pa.table(columns)
        writer, types = writer or pyarrow.parquet.ParquetWriter(sys.stdout.buffer, piece.schema), piece.schema.types
        writer.write_table(piece)
    assert writer is not None
    writer.close()
    sys.stdout.buffer.flush()
    send("done")


try:
    import pyarrow

    read(pyarrow, sys.argv[2]) if sys.argv[1] == "read" else write(pyarrow)
except ImportError:
    send(f"Parquet needs PyArrow, which {sys.executable} lacks; install it, or name another in MANYBAYES_PYTHON", -1)
except FileNotFoundError:
    send("cannot be opened: No such file or directory", -1)
except Exception as error:
    send(f"PyArrow cannot {sys.argv[1]} it: {error}", -1)
channel.flush()
