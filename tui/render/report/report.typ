// The report's main template. All variable content is read from content.json, and is never
// evaluated as markup.

#import "style.typ": *
#import "notes.typ": render-markdown
#import "tables.typ": render-table

#let report = json("content.json")
#let title = "Boosting, random forests and Newton’s method"

#set document(title: title, date: none)
#set text(
  font: ("Libertinus Serif", "New Computer Modern Math", "DejaVu Sans"),
  size: 10.5pt, lang: "en", region: "gb",
)
#set par(justify: true, leading: 0.62em, spacing: 0.95em)
#set list(indent: 0.6em, spacing: 0.75em)
#set enum(indent: 0.6em, spacing: 0.75em)
#show raw: set text(font: ("DejaVu Sans Mono", "DejaVu Sans", "New Computer Modern Math"))
#show math.equation.where(block: true): set block(above: 0.95em, below: 0.95em)
#show heading: set text(fill: accent-color, hyphenate: false)
#show heading: set par(justify: false)
#show heading.where(level: 1): set text(size: 17pt)
#show heading.where(level: 2): set text(size: 12.5pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)

#set page(
  paper: "a4",
  margin: (x: (21cm - text-width) / 2, top: 2.2cm, bottom: 2cm),
  footer: context if here().page() > 1 {
    align(center, text(size: 9.5pt, counter(page).display()))
  },
  header: context {
    // The running header names the current chapter, except on that chapter's first page.
    let chapters = query(heading.where(level: 1))
      .filter(it => it.location().page() <= here().page())
    if chapters != () and chapters.last().location().page() < here().page() {
      align(right, text(size: 9pt, fill: muted-color, emph(chapters.last().body)))
    }
  },
)

#let render-chapter-heading(title, subtitle) = {
  pagebreak(weak: true)
  heading(level: 1, title)
  block(above: 0.9em, below: 0.6em, text(fill: muted-color, subtitle))
  block(above: 0pt, below: 1.3em, line(length: 100%, stroke: 0.6pt + accent-color))
}

#let dot-leader = text(fill: muted-color, repeat(gap: 0.35em)[.])

#let render-section-heading(title) = heading(level: 2, outlined: false, bookmarked: true, title)

#let render-plot(plot, caption-prefix) = context {
  let size = measure(image(bytes(plot.svg)))
  let scale-factor = calc.min(1, text-width / size.width, 24cm / size.height)
  block(width: 100%, breakable: false, above: 1.4em, below: 1.4em, {
    render-caption(caption-prefix, plot.title)
    align(center, image(bytes(plot.svg), width: size.width * scale-factor))
  })
}

#let render-parameters(parameters) = {
  set text(size: 9.5pt)
  set par(justify: false, leading: 0.5em)
  let max-value-length = 22
  let render-value(value) = if value == "" { text(fill: muted-color, "not set") } else {
    render-verbatim(raw(value), break-length: max-value-length)
  }
  let has-long-value = parameters.any(parameter => parameter.value.len() > max-value-length)
  table(
    columns: (auto, if has-long-value { 4.5cm } else { auto }, 1fr),
    stroke: none,
    inset: (x: 6pt, y: 3pt),
    table.header(
      table.hline(stroke: 0.8pt), [*Parameter*], [*Value*], [*Meaning*], table.hline(stroke: 0.4pt),
    ),
    ..for (flag, value, help) in parameters {
      (raw(flag), render-value(value), apply-smart-quotes(help))
    },
    table.hline(stroke: 0.8pt),
  )
}

#let render-check(check) = block(breakable: false, grid(
  columns: (1.5cm, 1fr),
  if check.passed { text(fill: rgb("#14694f"), size: 10pt)[✓ holds] } else {
    text(fill: rgb("#b02a37"), size: 10pt, weight: "bold")[✗ fails]
  },
  {
    set par(justify: false, spacing: 0.55em, leading: 0.55em)
    par(render-verbatim(check.claim))
    text(size: 9.5pt, fill: muted-color, par(render-verbatim(check.evidence)))
  },
))

// Title page and table of contents.

#align(center, {
  set par(justify: false)
  text(size: 20pt, weight: "bold", fill: accent-color, title)
  block(above: 1em, text(size: 13pt)[Worked solutions, computed and checked])
  block(above: 1em, text(size: 10pt, fill: muted-color, {
    report.sheets.pairs().map(((code, name)) => code + ": " + name).join(linebreak())
    linebreak()
    [stumpwork #report.version · ]
    if report.failed_count == 0 [all #report.check_count checks hold] else {
      strong[#report.failed_count of #report.check_count checks failed]
    }
  }))
})
#v(0.6em)
#text(size: 12.5pt, weight: "bold", fill: accent-color)[Contents]
#{
  set text(size: 10pt)
  set par(leading: 0.5em)
  show outline.entry.where(level: 1): set text(weight: "bold")
  show outline.entry.where(level: 1): set block(above: 0.95em)
  show outline.entry.where(level: 1): set outline.entry(fill: none)
  set outline.entry(fill: dot-leader)
  outline(title: none, depth: 2, indent: 1.5em)
}

// One chapter per question.

#for (number, chapter) in report.chapters.enumerate(start: 1) {
  show regex("[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"): replace-missing-glyph
  render-chapter-heading([#number#sym.space.quad#apply-smart-quotes(chapter.title)], chapter.origin)
  render-markdown(chapter.notes)

  render-section-heading[This run]
  render-shaded-block(render-verbatim(raw(chapter.command), break-length: 85), sticky: true)
  if chapter.parameters != () { block(breakable: false, render-parameters(chapter.parameters)) }
  for reading in chapter.readings { par(justify: false, [*Data.* ] + render-verbatim(reading)) }

  if chapter.findings != () {
    render-section-heading[Findings]
    list(tight: false, ..chapter.findings.map(render-verbatim))
  }
  if chapter.checks != () {
    render-section-heading[Checks]
    chapter.checks.map(render-check).join()
  }

  if chapter.displays != () { render-section-heading[Tables and figures] }
  let counts = (table: 0, plot: 0, listing: 0)
  for display in chapter.displays {
    counts.at(display.type) += 1
    let view-suffix = if display.view != none [ (#display.view)]
    let display-number = [#number.#counts.at(display.type)] + view-suffix
    if display.type == "table" { render-table(display, [Table #display-number]) }
    else if display.type == "plot" { render-plot(display, [Figure #display-number]) }
    else {
      let caption = render-caption([Listing #display-number], display.title)
      block(above: 1.6em, caption + render-listing(display.text))
    }
  }
}

// Appendix.

#if report.sources != () {
  render-chapter-heading(
    [Appendix: the source of the algorithms], [As installed, in stumpwork #report.version],
  )
  set par(justify: false, leading: 0.45em)
  context {
    set text(size: 9.5pt)
    let entries = query(<source>).map(it => link(
      it.location(), [#it.body #box(width: 1fr, dot-leader) #it.location().page()],
    ))
    let entry-columns = entries.chunks(calc.ceil(entries.len() / 2))
    grid(columns: (1fr, 1fr), gutter: 1cm, ..entry-columns.map(column => column.join(linebreak())))
  }
  show raw: set text(size: 7.2pt)
  for source in report.sources {
    [#render-section-heading(source.name) <source>]
    raw(source.text, lang: "minimal-python", syntaxes: "python.yaml", block: true)
  }
}
