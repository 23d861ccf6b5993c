// Renders the Markdown syntax tree of the notes. MathML becomes native Typst math, so formulas
// are spaced and line-broken by Typst, and are searchable in the PDF.

#import "style.typ": *

#let prime-counts = ("′": 1, "″": 2, "‴": 3)
#let operators-with-limits = ("min", "max", "lim", "sup", "inf")
// Math classes for the symbols whose default spacing differs between Typst and LaTeX.
#let math-classes = ("|": "normal", "‖": "normal", "∇": "normal", "±": "vary", "…": "normal")

// Renders an <mi> or <mo> element. Several characters form a named operator, such as "ln".
#let render-token(node) = {
  if node.text.clusters().len() != 1 {
    return math.op(node.text, limits: node.text in operators-with-limits)
  }
  let glyph = [#symbol(node.text)]
  if node.at("mathvariant", default: none) == "normal" { math.upright(glyph) }
  else if node.text in math-classes and "form" not in node {
    math.class(math-classes.at(node.text), glyph)
  }
  else { glyph }
}

// `script` is the rendered `script-node`. `attachments` are passed on to `math.attach`.
#let attach-superscript(base, script-node, script, ..attachments) = {
  if script-node.text in prime-counts {
    math.attach(base, tr: math.primes(prime-counts.at(script-node.text)), ..attachments)
  } else { math.attach(base, t: script, ..attachments) }
}

// Joins `children`, the rendered `nodes`. As in LaTeX, delimiters scale only if they come from
// \left and \right, which set the "form" attribute, or if they enclose a matrix.
#let join-math-row(nodes, children) = {
  if nodes.any(node => "form" in node) { return math.lr(children.join()) }
  for (index, node) in nodes.enumerate().rev() {
    if node.tag == "mtable" and 0 < index and index < nodes.len() - 1 {
      let matrix = math.lr(children.slice(index - 1, index + 2).join())
      children = (..children.slice(0, index - 1), matrix, ..children.slice(index + 2))
    }
  }
  children.join(default: [])
}

#let render-mathml(node) = {
  let tag = node.tag
  if tag == "mtable" {
    let rows = node.children.map(row => row.children.map(render-mathml))
    return math.mat(delim: none, column-gap: 1.2em, row-gap: 0.4em, ..rows)
  }
  let children = node.children.map(render-mathml)
  if tag in ("mi", "mo") { render-token(node) }
  else if tag in ("mn", "mtext") { text(node.text) }
  else if tag == "mspace" { h(float(node.width.trim("em")) * 1em) }
  else if tag == "mfrac" { math.frac(..children) }
  else if tag == "msqrt" { math.sqrt(children.join()) }
  else if tag == "mroot" { math.root(..children.rev()) }
  else if tag == "mover" { math.accent(children.first(), node.children.last().text) }
  else if tag in ("msub", "munder") { math.attach(children.first(), b: children.last()) }
  else if tag == "msup" {
    attach-superscript(children.first(), node.children.last(), children.last())
  }
  else if tag in ("msubsup", "munderover") {
    attach-superscript(children.first(), node.children.last(), children.last(), b: children.at(1))
  }
  else if tag in ("math", "mrow", "mstyle", "mtd") { join-math-row(node.children, children) }
  else { panic("unsupported MathML element in the notes: " + tag) }
}

#let render-markdown(node) = {
  let nodes = node.at("children", default: ())
  let children = nodes.map(render-markdown)
  let node-type = node.type
  if node-type == "text" { apply-smart-quotes(node.text) }
  else if node-type == "softbreak" { " " }
  else if node-type == "hardbreak" { linebreak() }
  else if node-type == "math_inline" { math.equation(render-mathml(node.mathml)) }
  else if node-type == "math_block" { math.equation(block: true, render-mathml(node.mathml)) }
  else if node-type == "code_inline" { raw(node.text) }
  else if node-type in ("fence", "code_block") { render-listing(node.text.trim("\n")) }
  else if node-type == "em" { emph(children.join()) }
  else if node-type == "strong" { strong(children.join()) }
  else if node-type == "heading" {
    heading(level: calc.max(2, int(node.tag.last())), children.join())
  }
  else if node-type == "bullet_list" { list(tight: false, ..children) }
  else if node-type == "ordered_list" { enum(tight: false, start: node.start, ..children) }
  else if node-type in ("root", "list_item") {
    for (index, child) in children.enumerate() {
      // Prevent a page break between a paragraph and the equation or code that it introduces.
      let next-type = nodes.at(index + 1, default: (type: none)).type
      let is-sticky = nodes.at(index).type == "paragraph" and next-type in ("math_block", "fence")
      if is-sticky { block(sticky: true, width: 100%, par(child)) } else { child + parbreak() }
    }
  }
  else { children.join() }
}
