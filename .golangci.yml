version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - wastedassign
  settings:
    errorlint:
      # Hot paths compare bare errnos, and shims must return the very errors
      # that the standard library does.
      comparison: false
      asserts: false
    nolintlint:
      require-specific: true
      require-explanation: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
    rules:
      # A test notices a deadline that was not set.
      - path: _test\.go
        linters: [errcheck]
        source: 'Set(Read|Write)?Deadline\('

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
