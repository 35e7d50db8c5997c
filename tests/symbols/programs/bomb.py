#!/usr/bin/env python3
"""Reads an xz stream whose block has one LZMA2 chunk, and writes one in which that chunk comes 1000 times."""

import sys

stream = sys.stdin.buffer.read()
start = 12 + 4 * (stream[12] + 1)
end = start + 6 + int.from_bytes(stream[start + 3 : start + 5], "big") + 1
sys.stdout.buffer.write(stream[:start] + stream[start:end] * 1000 + stream[end:])
