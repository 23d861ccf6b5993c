"""Parsing a file into a `ParsedTable`. The entry point is `reader.read_table`.

The stages, in order:

1. `files` produces text, using `containers` to decompress and `workbook` and `formats` to convert.
2. `tokenizer` splits it into cells.
3. `layout` locates the data, using `header` and `annotations`.
4. `scanner` fills a matrix, with one object from `converters` per column. `inference` selects its
   type, and `numbers`, `dates` and `missing` parse its cells.
5. `text_columns` turns text into `labels` or dates, and `totals` rejects a summary row.
"""
