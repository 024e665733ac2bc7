version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - (*os.File).Close # where it matters, after a write, the code checks it
        - golang.org/x/sys/unix.Close
    gocritic:
      disabled-checks:
        - dupSubExpr # misreads the pointer checks that cgo generates
        - underef # likewise
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
