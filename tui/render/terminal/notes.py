"""A question's notes as terminal text: Markdown, with LaTeX converted to Unicode by texicode."""

import re
from collections.abc import Iterator
from textwrap import dedent

from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text
from texicode.pipeline import init_arts, render_tex_rows

from tui.render.markdown import parse_notes

MAX_LINE_WIDTH = 100
BLOCK_INDENT = 4
# A private-use character that replaces the spaces of inline code and math during line wrapping.
SPACE_PLACEHOLDER = "\ue000"
INLINE_STYLES = frozendict(strong="bold", em="italic")

LATEX_TOKEN = re.compile(r"\\(?:text|mathrm|operatorname|begin|end)\{[^{}]*\}|\\[A-Za-z]+|\\.|\S")
RELATION = re.compile(
    r"[=<>]|\\(leq?|geq?|neq?|ll|gg|approx|equiv|sim|propto|succ(eq)?|(not)?in|subset(eq)?|mid"
    r"|to|gets|mapsto|iff|\w+arrow)"
)
ARITHMETIC_OPERATOR = re.compile(r"[+-]|\\(pm|times)")
NAMED_OPERATOR = re.compile(r"\\(ln|log|exp|sin|cos|tanh?|min|max|det|arg|sum|prod)")
SCRIPT_ARGUMENT = r"(?:\{[^{}]*\}|\\[A-Za-z]+|\w)"
OPERATOR_WITH_LIMITS = re.compile(rf"\\(prod|min|max)([_^]{SCRIPT_ARGUMENT})++(?!\s*\\[,;: q])")
SUBSCRIPT_BEFORE_SUPERSCRIPT = re.compile(rf"(\\(?:sum|prod|int))?_{SCRIPT_ARGUMENT}(?=\^)")
THICK_SPACE = r"\;"
SPACE_TOKENS = frozenset({r"\,", r"\;", r"\:", "\\ ", r"\quad", r"\qquad", "~"})
# After these tokens, a sign is unary. "" is the start of the formula.
OPENING_TOKENS = frozenset(
    {"", "(", "[", "{", r"\{", "&", "\\\\", ",", r"\langle", r"\lfloor", r"\lceil"}
)
# These two exclude the hyphens and apostrophes of words.
MINUS = re.compile(r"(?<![a-z]{2})-|-(?![a-z]{2})")
PRIME = re.compile(r"(?<![a-z]{3})'")

_console = Console()  # `Text.wrap` requires one; nothing is printed to it

# Use upright letters, because many terminal fonts lack the mathematical italics.
init_arts({"fonts": "normal"})


def render_notes(markdown: str, width: int) -> Text:
    """Render `markdown` as lines of at most `width` cells."""
    lines = _render_children(parse_notes(markdown), min(max(width, 1), MAX_LINE_WIDTH))
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _render_children(parent: SyntaxTreeNode, width: int) -> Iterator[Text]:
    """Render the child blocks of `parent`, separated by blank lines except in a tight list."""
    for node in parent.children:
        if node.previous_sibling is not None and not _is_tight(node.previous_sibling):
            yield Text()
        yield from _render_block(node, max(width, 1))


def _is_tight(node: SyntaxTreeNode) -> bool:
    """Return whether `node` is in a tight list, whose paragraphs markdown-it marks as `hidden`."""
    if node.type == "list_item" and node.children:
        return _is_tight(node.children[0])
    return node.hidden


def _render_block(node: SyntaxTreeNode, width: int) -> Iterator[Text]:
    match node.type:
        case "heading":
            lines = _wrap_inline(_render_inline(node), width)
            yield from (Text.assemble(line, style="bold") for line in lines)
            if node.tag in ("h1", "h2"):
                yield Text("─" * max(line.cell_len for line in lines), "dim")
        case "paragraph":
            yield from _wrap_inline(_render_inline(node), width)
        case "math_block":
            yield from _indent_block(render_latex(node.content), width)
        case "fence" | "code_block":
            yield from _indent_block(node.content.expandtabs(4).splitlines(), width)
        case "list_item":
            marker = f"{node.info}. " if node.info else "• "
            for line_index, line in enumerate(_render_children(node, width - len(marker))):
                item_line = Text.assemble(" " * len(marker) if line_index else marker, line)
                item_line.truncate(width)
                yield item_line
        case _:
            yield from _render_children(node, width)


def _render_inline(node: SyntaxTreeNode) -> Text:
    match node.type:
        case "text":
            return Text(node.content)
        case "softbreak" | "hardbreak":
            return Text(" ")
        case "code_inline":
            return Text(node.content.replace(" ", SPACE_PLACEHOLDER), "bold")
        case "math_inline":
            return Text(" ".join(render_latex(node.content)).replace(" ", SPACE_PLACEHOLDER))
        case _:
            children = map(_render_inline, node.children)
            return Text.assemble(*children, style=INLINE_STYLES.get(node.type, ""))


def _wrap_inline(text: Text, width: int) -> list[Text]:
    lines = list(text.wrap(_console, width))
    for line in lines:
        line.rstrip()
        line.plain = line.plain.replace(SPACE_PLACEHOLDER, " ")
    return lines


def _indent_block(lines: list[str], width: int) -> Iterator[Text]:
    """Indent preformatted `lines`. Columns beyond `width` continue below, still aligned."""
    indent = max(0, min(BLOCK_INDENT, width - max(map(cell_len, lines), default=0)))
    chunked_lines = [chop_cells(line, width - indent) for line in lines]
    for chunk_index in range(max(map(len, chunked_lines), default=0)):
        if chunk_index:
            yield Text("↳", "dim")
        for chunks in chunked_lines:
            yield Text(" " * indent + "".join(chunks[chunk_index : chunk_index + 1]))


def render_latex(latex: str) -> list[str]:
    """Return the lines of a formula in Unicode. An unknown command is rendered as `?`."""
    latex = re.sub(r"\^(\\top|\{\\top\})", "^T", latex)
    latex = OPERATOR_WITH_LIMITS.sub(lambda match: match[0] + THICK_SPACE, latex)
    # An empty group puts the two scripts side by side on one line instead of stacked on three.
    latex = SUBSCRIPT_BEFORE_SUPERSCRIPT.sub(
        lambda match: match[0] + ("" if match[1] else "{}"), latex
    )
    text = "\n".join(line.rstrip() for line in render_tex_rows(_insert_spaces(latex), False))
    text = PRIME.sub("′", MINUS.sub("−", text))
    return dedent(text).strip("\n").split("\n")


def _insert_spaces(latex: str) -> str:
    """Insert the spaces that TeX puts around operators, because texicode adds none."""
    tokens = LATEX_TOKEN.findall(latex)
    output: list[str] = []
    script_stack = [False]  # for each open brace, whether it is in a subscript or superscript
    last_non_space = ""
    for previous_token, token, next_token in zip(
        ["", *tokens], tokens, [*tokens[1:], ""], strict=False
    ):
        in_script = script_stack[-1] or previous_token in ("^", "_")
        expects_operand = (
            last_non_space in OPENING_TOKENS
            or RELATION.fullmatch(last_non_space)
            or ARITHMETIC_OPERATOR.fullmatch(last_non_space)
        )
        is_binary = RELATION.fullmatch(token) or (
            ARITHMETIC_OPERATOR.fullmatch(token) and not expects_operand
        )
        is_named = NAMED_OPERATOR.fullmatch(token)
        follows_operand = _is_symbol(previous_token) or previous_token in (")", "}")
        space_before = not in_script and (is_binary or (is_named and follows_operand))
        space_after = not in_script and (
            is_binary or token in (",", "&") or (is_named and _is_symbol(next_token))
        )
        if space_before and output and output[-1] not in SPACE_TOKENS | {"&", r"\not"}:
            output.append(THICK_SPACE)
        output.append(token)
        if space_after and next_token and next_token not in SPACE_TOKENS | {"^", "_"}:
            output.append(THICK_SPACE)
        if token == "{":
            script_stack.append(in_script)
        elif token == "}" and len(script_stack) > 1:
            script_stack.pop()
        if token not in SPACE_TOKENS:
            last_non_space = token
    return " ".join(output)


def _is_symbol(token: str) -> bool:
    """Return whether `token` is a letter, a digit, or a command that does not size a delimiter."""
    return token.lstrip("\\")[:1].isalnum() and not token.startswith((r"\left", r"\big", r"\Big"))
