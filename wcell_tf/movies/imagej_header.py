"""Conventions of ImageJ's TIFF header that the reader and the writer share."""

import re

from wcell_tf.movies.record import KEY

INFO_PREFIX = f"{KEY} = "  # starts our line in Show Info
SIGNED_OFFSET = 32768  # ImageJ holds int16 as uint16 plus this


def escape(value: object) -> str:
    """The header is a Java properties file: ASCII, one entry a line."""
    return re.sub(r"[^ -\[\]-~]", lambda match: f"\\u{min(ord(match[0]), 0xFFFD):04X}", str(value))


def unescape(value: object) -> str:
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), str(value))
