import pytest
from rich.cells import cell_len

from tui.questions import QUESTIONS
from tui.render.markdown import parse_notes
from tui.render.terminal.notes import render_latex, render_notes

parametrize_questions = pytest.mark.parametrize("entry", QUESTIONS, ids=lambda entry: entry.name)


def find_math_nodes(markdown):
    return [node for node in parse_notes(markdown).walk() if node.type.startswith("math")]


def find_rendering_defects(math_node):
    lines = render_latex(math_node.content)
    text = "\n".join(lines)
    conditions = {
        "unknown command": text.count("?") > math_node.content.count("?"),
        "raw LaTeX": "\\" in text or "TeXicode" in text or not text,
        "multiline inline math": math_node.type == "math_inline" and len(lines) > 1,
        "too wide": max(map(cell_len, lines)) > 76,
    }
    return [defect for defect, is_present in conditions.items() if is_present]


@parametrize_questions
def test_render_latex_supports_every_formula_in_notes(entry):
    nodes = find_math_nodes(entry.read_notes())
    assert nodes
    defects = [(node.content, defect) for node in nodes for defect in find_rendering_defects(node)]
    assert defects == []


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (r"$\unknown$", "unknown command"),
        (r"$\frac{1$", "raw LaTeX"),
        (r"$\frac{1}{2}$", "multiline inline math"),
        ("$$\n" + "x+" * 30 + "x\n$$", "too wide"),
    ],
)
def test_find_rendering_defects_detects_each_defect(markdown, expected):
    [node] = find_math_nodes(markdown)
    assert expected in find_rendering_defects(node)


@parametrize_questions
@pytest.mark.parametrize("width", [20, 80])
def test_render_notes_fits_width(entry, width):
    text = render_notes(entry.read_notes(), width)
    assert max(line.cell_len for line in text.split()) <= width
    assert "$" not in text.plain
    assert width < 80 or "↳" not in text.plain


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"y=-x+2\le(-1)^{t-1}", "y = −x + 2 ≤ (−1)ᵗ⁻¹"),
        (r"\min_h\alpha\ln x", "minₕ α ln x"),
        (r"a \;=\; b", "a = b"),
        (r"2\ln N-\exp(x)", "2 ln N − exp(x)"),
        (r"f'(x,y)e_k^2", "f′(x, y)eₖ²"),
        (r"H^\top y\text{ held-out }", "Hᵀy held-out"),
    ],
)
def test_render_latex_spaces_operators_like_tex(latex, expected):
    assert render_latex(latex) == [expected]


def test_render_notes_formats_each_block_type():
    markdown = (
        "## (a) Start\n\nSo [red]we[/] *find* that $a+b=c$ holds.\n\n"
        "1. first of the items here\n2. second\n\n$$\n\\frac{1}{2}\n$$\n\n```\nx  = 1\n```\n"
    )
    assert [line.rstrip() for line in render_notes(markdown, 26).plain.split("\n")] == [
        "(a) Start",
        "─────────",
        "",
        "So [red]we[/] find that",
        "a + b = c holds.",
        "",
        "1. first of the items here",
        "2. second",
        "",
        "     1",
        "    ╶─╴",
        "     2",
        "",
        "    x  = 1",
    ]


@pytest.mark.parametrize("width", range(6))
def test_render_notes_keeps_all_math_at_narrow_width(width):
    text = render_notes("$$\na+b=c\n$$\n\n- x", width).plain
    assert [c for c in text if c in "a+b=c"] == list("a+b=c")
