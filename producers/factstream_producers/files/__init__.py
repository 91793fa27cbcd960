"""Turns files into text, text into rows, and rows into messages, in constant memory.

The name of a file says what one record is. Any file may be gzipped.

- In `.jsonl`, `.ndjson` and `.json`, it is a line, an item of an array, or an object as `jq` prints
  it.
- In `.csv` and `.tsv`, it is a row. The columns are a message's fields in any letter case,
  separated by commas, semicolons, tabs or bars. The `evidence`, `history` and `metadata` cells hold
  JSON, or a list or dict as pandas saves it. Empty rows, and up to 20 lines above the header, are
  ignored.
- In `.xlsx`, it is a row of each visible sheet that has a `text` column.
- In `.parquet`, it is a row. This needs the extra `parquet`.
- In `.pb` and `.binpb`, it is an OTLP export in Protobuf. A file holds one export, or many that
  each follow their length in four bytes.
- Any other file, or `-` for standard input, is read as JSON, a table or server-sent events if its
  first lines show that. Otherwise each line is a text. `--format` overrides this.

RTF, XML, RSS feeds and web pages are refused, so that their tags are never checked. Files are
streamed, and only a workbook's text is held in memory. A row may have 20,000,000 characters.

UTF-8, UTF-16 and Windows-1252 are told apart by a file's first megabyte, or by a pipe's first
write. Name any other encoding with `--encoding`. A line that does not fit the encoding is reported,
and so are the non-ASCII lines of a file whose accented words point to another code page. One or two
such words may not be enough to tell: `Poznań` in Windows-1250 is also `Poznañ`.

`NaN` counts as no value, and `created_at` may be a number of seconds, milliseconds, microseconds or
nanoseconds since 1970. A record with no id, or with `NULL` or `#N/A`, gets one from its file's
content and its place there. Sending the same file again therefore replaces its results, while a
changed file or a pipe gets new ids. An id that a spreadsheet has rounded, such as `1.23457E+18`, is
refused.
"""

from factstream_producers.files.lines import Row, read_whole
from factstream_producers.files.messages import Entry, MessageFiles
from factstream_producers.files.rows import Layout, read_rows
from factstream_producers.files.tables import Cells

__all__ = ["Cells", "Entry", "Layout", "MessageFiles", "Row", "read_rows", "read_whole"]
