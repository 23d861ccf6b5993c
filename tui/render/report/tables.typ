// Fits tables to the page. A wide table gets a smaller font, then is split by columns. A long,
// narrow table is set in several page columns. `data` comes from `_serialize_table` in content.py.

#import "style.typ": *

#let max-column-width = 4.8cm  // wider cells wrap
#let max-unbroken-rows = 35  // a table of up to this many rows stays in one piece
#let multicolumn-block-rows = 23  // three blocks of this height fill a page
#let multicolumn-gutter = 0.5cm
// In order of preference. A header wider than `max-header-width` wraps.
#let table-styles = (
  (size: 9pt, padding: 6pt, max-header-width: max-column-width),
  (size: 9pt, padding: 4pt, max-header-width: 2cm),
  (size: 8pt, padding: 3pt, max-header-width: 1.5cm),
)
#let multicolumn-style = (size: 7pt, padding: 2pt, max-header-width: 1cm)

// Returns the width of each column in the given style, including padding.
#let measure-columns(data, (size, padding, max-header-width)) = {
  let measure-width(lines, weight) = {
    measure(text(size: size, weight: weight, lines.join("\n", default: ""))).width
  }
  data.header.enumerate().map(((column, name)) => {
    let marked-cells = data.marked_cells.filter(cell => cell.last() == column)
    let content-width = calc.max(
      measure-width(data.rows.map(row => row.at(column)), "regular"),
      measure-width(marked-cells.map(cell => data.rows.at(cell.first()).at(column)), "bold"),
      measure-width(name.split(), "bold"),
      calc.min(measure-width((name,), "bold"), max-header-width),
    )
    calc.min(content-width, max-column-width) + 2 * padding + 0.5pt
  })
}

// Splits the column indices into groups of similar width that fit the page. Each group starts
// with the first `key-count` columns.
#let group-columns(widths, key-count) = {
  let available-width = text-width - widths.slice(0, key-count).sum()
  let total-width = widths.slice(key-count).sum(default: 0pt)
  let target-width = total-width / calc.max(1, calc.ceil(total-width / available-width))
  let (groups, group-width) = (((),), 0pt)
  for column in range(key-count, widths.len()) {
    let overflows = group-width > 0pt and group-width + widths.at(column) > available-width
    if group-width >= target-width - 0.01pt or overflows {
      groups.push(())
      group-width = 0pt
    }
    groups.last().push(column)
    group-width += widths.at(column)
  }
  groups.map(group => range(key-count) + group)
}

#let render-subtable(data, row-indices, column-indices, widths, style) = {
  let padding = style.padding
  set text(size: style.size)
  let render-cell(body, column) = if widths.at(column) > max-column-width {
    render-verbatim(body, break-length: 15)
  } else { body }
  table(
    columns: column-indices.map(column => widths.at(column)),
    align: (x, y) => {
      let horizontal = if data.is_numeric.at(column-indices.at(x)) { right } else { left }
      horizontal + if y == 0 { bottom } else { top }
    },
    inset: (x: padding, y: 0.29em),
    stroke: none,
    table.header(
      table.hline(stroke: 0.8pt),
      ..column-indices.map(column => table.cell(
        inset: (x: padding, y: 4pt), strong(render-cell(data.header.at(column), column)),
      )),
      table.hline(stroke: 0.4pt),
    ),
    ..for row-index in row-indices {
      let row = data.rows.at(row-index)
      if row-index == data.rows.len() - data.summary_row_count { (table.hline(stroke: 0.4pt),) }
      column-indices.map(column => if (row-index, column) in data.marked_cells {
        table.cell(fill: luma(228), strong(render-cell(row.at(column), column)))
      } else { render-cell(row.at(column), column) })
    },
    table.hline(stroke: 0.8pt),
  )
}

// Sets the rows as blocks of side-by-side subtables, in column-major order within a block.
// Returns `none` if the table is short, has summary rows, or is too wide for two subtables.
#let render-multicolumn(data) = {
  let row-count = data.rows.len()
  if row-count <= max-unbroken-rows or data.summary_row_count > 0 { return none }
  let widths = measure-columns(data, multicolumn-style)
  let subtable-count = calc.floor(
    (text-width + multicolumn-gutter) / (widths.sum() + multicolumn-gutter),
  )
  if subtable-count < 2 or widths.any(width => width > max-column-width) { return none }
  let rows-per-block = if row-count <= max-unbroken-rows * subtable-count { row-count } else {
    multicolumn-block-rows * subtable-count
  }
  for block-rows in range(row-count).chunks(rows-per-block) {
    let subtables = block-rows
      .chunks(calc.max(10, calc.ceil(block-rows.len() / subtable-count)))
      .map(rows => render-subtable(data, rows, range(widths.len()), widths, multicolumn-style))
    block(breakable: false, grid(columns: subtables.len(), gutter: multicolumn-gutter, ..subtables))
  }
}

// Returns one subtable per column group, in the first style that fits the page or else the last.
#let render-column-groups(data) = {
  let fits-page(style) = measure-columns(data, style).sum() <= text-width
  let style = table-styles.find(style => style == table-styles.last() or fits-page(style))
  let widths = measure-columns(data, style)
  // The columns that wrap share the unused width equally.
  let wrapping-count = widths.filter(width => width > max-column-width).len()
  let extra-width = calc.max(0pt, text-width - widths.sum() - 0.1pt) / calc.max(1, wrapping-count)
  widths = widths.map(width => if width > max-column-width { width + extra-width } else { width })
  group-columns(widths, data.key_column_count).map(
    column-indices => render-subtable(data, range(data.rows.len()), column-indices, widths, style),
  )
}

#let render-table(data, caption-prefix) = {
  set text(hyphenate: false, ligatures: false)
  set par(justify: false, leading: 0.45em)
  context {
    let multicolumn = render-multicolumn(data)
    let parts = if multicolumn == none { render-column-groups(data) } else { (multicolumn,) }
    for (index, body) in parts.enumerate() {
      let is-short = (
        data.rows.len() <= max-unbroken-rows and measure(body, width: text-width).height < 13cm
      )
      block(width: 100%, breakable: not is-short, above: 1.4em, below: 1.4em, {
        render-caption(caption-prefix, if index == 0 { data.title } else { "(continued)" })
        if index == 0 and data.omissions != "" {
          let notice = emph[Left out here: #data.omissions. #raw("--save") writes the whole table.]
          block(sticky: true, width: 100%, align(center, text(size: 9pt, notice)))
        }
        align(center, body)
      })
    }
  }
}
