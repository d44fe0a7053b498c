version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - wastedassign
  settings:
    nolintlint:
      allow-unused: true # one may be needed only on another system
      require-specific: true
      require-explanation: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
    rules:
      # Tests of error shapes compare exactly, on purpose.
      - path: _test\.go
        linters: [errorlint]
      # Naming the zero state in "generation | state" is deliberate.
      - linters: [staticcheck]
        text: 'SA4016: .* is defined as iota'
      # A test notices a deadline that was not set, and may ignore its clean-up.
      - path: _test\.go
        linters: [errcheck]
        source: 'Set(Read|Write)?Deadline\(|^\s*defer '

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
