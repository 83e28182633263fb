version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, modernize, nolintlint, revive, usetesting]
  settings:
    depguard:
      rules:
        parser:
          files: ["**/parser/*.go", "!$test"]
          deny:
            - {pkg: github.com/prometheus, desc: the parser knows nothing of metrics}
            - {pkg: go.uber.org/zap, desc: the parser reports through its handler}
            - {pkg: regexp, desc: too slow for every line}
            - {pkg: os, desc: the parser knows nothing of files}
        product:
          files: ["!$test", "!**/e2e/**", "!**/bench/**"]
          deny:
            - {pkg: os/exec, desc: the exporter runs no other program}
            - {pkg: net/http/pprof, desc: importing it opens the profiles to everyone}
            - {pkg: unsafe, desc: slicing a block that was read once is fast enough}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [github.com/apiserverlogexporter/apiserver-log-exporter]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
