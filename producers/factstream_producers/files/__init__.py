"""Turns files into text, text into rows, and rows into messages, in constant memory."""

from factstream_producers.files.lines import Row, read_whole
from factstream_producers.files.messages import Entry, MessageFiles
from factstream_producers.files.rows import Layout, read_rows
from factstream_producers.files.tables import Cells

__all__ = ["Cells", "Entry", "Layout", "MessageFiles", "Row", "read_rows", "read_whole"]
