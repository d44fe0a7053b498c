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
      # The remaining rules are for the files that the patch adds to the standard library.
      # They tell Go's own errors, which come unwrapped, from a cancellation that wraps one.
      - path: src/.*/greenhub\w*\.go
        linters: [errorlint]
      # Dropping a reference fails only as the descriptor's Close, which has returned.
      - path: src/internal/poll/greenhub
        linters: [errcheck]
        source: 'fd\.decref\(\)'
      # The base patch has empty stand-ins for the simulator's fields.
      - path: src/internal/poll/greenhub
        linters: [unused]
        text: greenSourceSimulation
      # The runtime is entered from assembly and through go:linkname, which the linter cannot follow.
      - path: src/runtime/greenhub
        linters: [unused]
      # The runtime keeps addresses as integers, out of the collector's sight.
      - path: src/runtime/greenhub
        linters: [govet]
        text: '^unsafeptr'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
