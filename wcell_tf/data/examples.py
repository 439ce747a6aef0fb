"""Reads a TFRecord file of `tf.train.Example`s where there is no TensorFlow.

The `tfrecord` package does this too, but cannot share a process with TensorFlow: both register the same protobufs.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import google_crc32c

HEADER = struct.Struct("<Q4x")  # a record's length, and that number's checksum
CHECKSUM = struct.Struct("<I")


def read_examples(path: Path) -> Iterator[dict[str, memoryview]]:
    """Each feature's first bytes value, or its packed numbers. Raises ValueError on a damaged file."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while header := file.read(HEADER.size):
            length = HEADER.unpack(header)[0] if len(header) == HEADER.size else size
            if file.tell() + length + CHECKSUM.size > size:
                raise ValueError("a record runs past the end of the file")
            record = file.read(length)
            if file.read(CHECKSUM.size) != _checksum(record):
                raise ValueError("a record does not match its checksum")
            (features,) = _fields(memoryview(record))
            entries = (_fields(entry) for entry in _fields(features))
            yield {str(key, "utf-8"): values[0] for key, kind in entries if (values := _fields(_fields(kind)[0]))}


def _checksum(record: bytes) -> bytes:
    """TFRecord's masked CRC-32C."""
    crc = google_crc32c.value(record)
    return CHECKSUM.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def packed_integers(data: memoryview) -> list[int]:
    numbers = []
    while data:
        number, data = _varint(data)
        numbers.append(number)
    return numbers


def _fields(message: memoryview) -> list[memoryview]:
    """A message's fields in order. In an Example all of them are length-delimited."""
    fields = []
    while message:
        length, rest = _varint(_varint(message)[1])
        fields.append(rest[:length])
        message = rest[length:]
    return fields


def _varint(data: memoryview) -> tuple[int, memoryview]:
    number = 0
    for place, byte in enumerate(data):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, data[place + 1 :]
    raise ValueError("a number is cut short")
