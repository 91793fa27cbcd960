"""Reads documents from a user's files.

- In `.jsonl`, `.ndjson`, `.json`, `.csv` and `.tsv`, each line, array item or row is a document.
- A `.md` or `.markdown` file takes its `title`, `url` and `date` from its front matter, or its
  title from its `#` heading. A `.txt` file's title is its name.
- An `.html` or `.htm` file takes them from its head. Scripts, navigation, and hidden or struck-out
  text are left out.
- A `.pdf` file loses the headers and footers that most pages repeat, and a scan is reported, so
  run it through OCR first. A table's first row names the columns if it has a font of its own, or
  has three or more cells and no digit above a column of figures. Columns must stand about a line's
  height apart. A row needs a cell of at most 30 characters, and none of over 300, which sets it
  apart from prose in columns. Any other table is read line by line.
- A `.docx` file is read with its tracked changes accepted and with its footnotes, but without
  comments, headers, footers, or hidden or struck-out text. A table's first row names the columns if
  it is marked as a header, is bold, or has three or more cells and no digit.
- A folder gives its pages, PDF, Word and JSON Lines files, and its fact-checks, with those of its
  subfolders. Hidden files are ignored, and other kinds are counted and passed over.

The properties of a PDF or Word file often come from a template. Their title is therefore used only
if it also appears in the first 1,500 characters of the text, and their date only if its year does.
Otherwise the title is a Word file's opening heading, or the file's name. A scanned, encrypted or
damaged file stops the run if you named it. In a folder it is reported, and the index keeps its
earlier version unless you give `--prune`.

A record has these fields:

- `text` or `contents` is required. In `contents`, a first line that is quoted or is one word is the
  title, as in Pyserini's Wikipedia.
- `id`, `_id` or `docid` is cited in results, and may have 1,000 characters. The default is a hash
  of the content. A page's id is its path from the folder in which it was first indexed, or its full
  path if it lies outside that folder.
- `title` is searched with the text, and `url` or `metadata.url` is cited.
- `date` or `metadata.date` says when it was written. `2024`, `2024-03-31` and `31 March 2024` are
  accepted, and `01/02/2024` is refused as unclear.

Everything becomes plain text, in which a table's row reads `Plan: Week; Price: £40`. A document of
more than 1,700 characters is split between sentences into passages of about equal length. A page
may have 20,000,000 characters. A PDF or Word file may have 200 MB, with 5,000 pages or 50 MB of
Word's XML, and reading it has no time limit.
"""
