version: "2"
linters:
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # These write to a terminal, a hash or a buffer whose Flush reports the error.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    staticcheck:
      dot-import-whitelist: [github.com/mmcloughlin/avo/build, github.com/mmcloughlin/avo/operand]
  exclusions:
    rules:
      - {path: simd/generate/, text: dot-imports}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/medley/medley]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
