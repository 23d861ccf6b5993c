"""The Markdown parser shared by the terminal and PDF renderers of the notes."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin


def parse_notes(text: str) -> SyntaxTreeNode:
    """Parse CommonMark. The `content` of `math_inline` and `math_block` nodes is LaTeX."""
    parser = MarkdownIt("commonmark", {"html": False}).use(dollarmath_plugin, allow_labels=False)
    return SyntaxTreeNode(parser.parse(text))
