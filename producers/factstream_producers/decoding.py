"""Turns a file's bytes into text, however it was saved."""

from bs4 import UnicodeDammit


def decode_text(data: bytes) -> str:
    """Decode by the byte-order mark, else as UTF-8, else as Windows-1252. Line ends stay."""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
