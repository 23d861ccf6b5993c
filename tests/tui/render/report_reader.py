"""Extraction of text, fonts and text positions from a report."""

import re
import unicodedata
from functools import cache

from pypdf import PdfReader


def normalize_text(text):
    """Undo typesetting: remove whitespace, soft hyphens, smart quotes and math italics."""
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("‘’“”−", "''\"\"-"))
    return re.sub("[\\s\N{SOFT HYPHEN}\N{WORD JOINER}]", "", text)


class ReportReader:
    """Reads a report by chapter, using the top-level entries of the PDF outline."""

    def __init__(self, path):
        self.pdf = PdfReader(path)
        self.get_page_text = cache(lambda page_index: self.pdf.pages[page_index].extract_text())
        bookmarks = [entry for entry in self.pdf.outline if not isinstance(entry, list)]
        self.chapter_titles = [bookmark.title for bookmark in bookmarks]
        self.chapter_starts = list(map(self.pdf.get_destination_page_number, bookmarks))

    def get_page_indices(self, chapter_index=0):
        boundaries = [*self.chapter_starts, len(self.pdf.pages)]
        return range(boundaries[chapter_index], boundaries[chapter_index + 1])

    def get_chapter_text(self, chapter_index=0):
        """Return the chapter's normalized text, without running headers and page numbers."""
        header = normalize_text(self.chapter_titles[chapter_index])
        return "".join(
            normalize_text(self.get_page_text(index))
            .removesuffix(str(index + 1))
            .removeprefix(header)
            for index in self.get_page_indices(chapter_index)
        )

    def has_missing_glyph(self, chapter_index=0):
        """Return whether the chapter has a .notdef glyph, or the PDF uses the Last Resort font."""
        fonts = (font for page in self.pdf.pages for font in page["/Resources"]["/Font"].values())
        uses_last_resort = any("LastResort" in font["/BaseFont"] for font in fonts)
        return uses_last_resort or "\0" in self.get_chapter_text(chapter_index)

    def get_text_origins(self, chapter_index=0):
        """Return the (x, y) of each text fragment, in points from the page's bottom left."""
        origins = []

        def record_origin(text, transformation_matrix, text_matrix, _font, _size):
            if text.strip():
                x, y = text_matrix[4:]
                a, b, c, d, e, f = transformation_matrix
                origins.append((a * x + c * y + e, b * x + d * y + f))

        for page_index in self.get_page_indices(chapter_index):
            self.pdf.pages[page_index].extract_text(visitor_text=record_origin)
        return origins
