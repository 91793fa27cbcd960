"""Turns files into text, text into rows, and rows into messages, in constant memory."""

from factstream_producers.files.messages import Entry, MessageFiles
from factstream_producers.files.rows import Layout, layout_of, read_rows
from factstream_producers.files.text import Row, read_whole

__all__ = ["Entry", "Layout", "MessageFiles", "Row", "layout_of", "read_rows", "read_whole"]
