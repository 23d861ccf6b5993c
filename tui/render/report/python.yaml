# A minimal Sublime syntax for highlighting the appendix. Typst's Python syntax takes 2 s longer.
name: Minimal Python
scope: source.minimal-python
file_extensions: [minimal-python]
contexts:
  main:
    - { match: '#.*', scope: comment.line }
    - { match: '"""', push: docstring }
    - { match: '"(?:\\.|[^"\\])*"|''(?:\\.|[^''\\])*''', scope: string.quoted }
    - match: '\b(def|class) (\w+)'
      captures: { 1: keyword.other, 2: entity.name.function }
    - match: '\b(?:and|as|assert|break|continue|elif|else|except|finally|for|from|if|import|in|is|lambda|not|or|raise|return|try|while|with|yield)\b'
      scope: keyword.other
  docstring:
    - meta_scope: comment.block
    - { match: '"""', pop: true }
