"""Turns text into vectors with no model: texts that share words are near each other."""

import zlib

DIMENSIONS = 64


def embed(text):
    vector = [0.0] * DIMENSIONS
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1.0
    return vector
