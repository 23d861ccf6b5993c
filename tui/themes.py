"""Color themes. Anything marked by color is also marked by a text style or a symbol."""

from dataclasses import replace

from textual.theme import BUILTIN_THEMES, Theme


def _make_variables(background: str, foreground: str, muted: str, accent: str) -> dict[str, str]:
    return {
        # Reverse video is the only cursor style that is visible both with and without color.
        "block-cursor-text-style": "reverse",
        "block-cursor-foreground": accent,
        "block-cursor-background": background,
        "input-cursor-text-style": "reverse",
        "input-cursor-foreground": foreground,
        "input-cursor-background": background,
        "text-muted": muted,
        "scrollbar": muted,
        "scrollbar-background": background,
        "scrollbar-corner-color": background,
    }


def _make_rgb_theme(
    name: str,
    *,
    background: str,
    panel: str,
    foreground: str,
    muted: str,
    accent: str,
    success: str,
    error: str,
) -> Theme:
    return Theme(
        name,
        dark=name == "dark",
        primary=accent,
        accent=accent,
        success=success,
        error=error,
        foreground=foreground,
        background=background,
        surface=background,
        panel=panel,
        variables=_make_variables(background, foreground, muted, accent),
    )


def _make_ansi_theme(name: str, accent: str) -> Theme:
    base = BUILTIN_THEMES[f"ansi-{name}"]
    variables = base.variables | _make_variables(
        background="ansi_default", foreground="ansi_default", muted="ansi_default", accent=accent
    )
    return replace(base, name=name, primary=accent, accent=accent, variables=variables)


# Every color is in the 256-color palette, so such terminals display it exactly.
RGB_THEMES = (
    _make_rgb_theme(
        "dark",
        background="#121212",
        panel="#303030",
        foreground="#dadada",
        muted="#949494",
        accent="#5fafff",
        success="#5fd787",
        error="#ff8787",
    ),
    _make_rgb_theme(
        "light",
        background="#ffffff",
        panel="#e4e4e4",
        foreground="#1c1c1c",
        muted="#626262",
        accent="#005faf",
        success="#008700",
        error="#af0000",
    ),
)
# For 16 colors or none: these keep the terminal's default background and foreground.
ANSI_THEMES = (_make_ansi_theme("dark", "ansi_cyan"), _make_ansi_theme("light", "ansi_blue"))
