// Colors, dimensions and text helpers shared by the report's templates.

#let accent-color = rgb("#14467d")
#let muted-color = luma(90)
#let text-width = 16.2cm

// For user-supplied text: disables hyphenation and ligatures, and lets a word of at least
// `break-length` characters break at any character.
#let render-verbatim(body, break-length: 40) = {
  set text(hyphenate: false, ligatures: false)
  show regex("\S{" + str(break-length) + ",}"): word => word.text.clusters().map(box).join()
  body
}

// Shows the code point of `character` if no font has a glyph for it.
#let replace-missing-glyph(character) = context {
  let measure-glyph(body) = measure(text(top-edge: "bounds", bottom-edge: "bounds", body))
  // A missing glyph has the size of the font's .notdef glyph, or of the placeholder in the Last
  // Resort font that matplotlib bundles.
  let placeholders = (
    "\u{10FFFD}",
    text(font: "Last Resort High-Efficiency", fallback: false, character),
  )
  if measure-glyph(character) in placeholders.map(measure-glyph) {
    "[U+" + upper(str(character.text.to-unicode(), base: 16)) + "]"
  } else { character }
}

// For the project's own text: Typst applies smart quotes to markup, but not to strings.
#let apply-smart-quotes(string) = (
  string.split("\"").map(part => part.split("'").join(smartquote(double: false))).join(smartquote())
)

#let render-shaded-block(body, ..options) = block(
  width: 100%, fill: luma(246), inset: (x: 8pt, y: 7pt), radius: 2pt, ..options,
  { set par(justify: false); set align(left); body },
)

// Monospaced text. A listing of up to 25 lines is not broken across pages.
#let render-listing(source) = render-shaded-block(
  render-verbatim(raw(source, block: true), break-length: 85),
  breakable: source.split("\n").len() > 25,
)

// `prefix` is the supplement and number, such as "Table 1.2".
#let render-caption(prefix, title) = block(sticky: true, below: 0.7em, width: 100%, {
  set text(size: 9.5pt)
  set par(justify: false)
  set align(center)
  text(weight: "bold", fill: accent-color, prefix)
  h(0.6em)
  render-verbatim(title)
})
