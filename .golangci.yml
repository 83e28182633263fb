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
        # The arrows of docs/architecture.md: each stage may import, of our own packages, only those that it lists.
        frame:
          files: ["**/internal/frame/**", "!$test"]
          list-mode: lax
          deny: &ours [{pkg: github.com/apiserverlogexporter/apiserver-log-exporter/, desc: imports point along the arrows of docs/architecture.md}]
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan
        readers:
          files: ["**/internal/savedlog/**", "**/internal/tailer/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/health
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/journal
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/turns
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile
        decoders:
          files: ["**/parser/*.go", "**/internal/audit/**", "**/internal/etcdlog/**", "**/internal/decode/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog
        analysis:
          files: ["**/internal/analysis/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/users
        collector:
          files: ["**/collector/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/series
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/users
        catalog:
          files: ["**/internal/catalog/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice
        privacy:
          files: ["**/internal/privacy/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/series
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/users
        signal:
          files: ["**/internal/signal/**", "**/internal/tables/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/series
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/users
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording
        diagnosis:
          files: ["**/internal/diagnosis/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/series
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/users
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording
        report:
          files: ["**/internal/report/**", "**/internal/render/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/report
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/users
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/series
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/turns
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode
            - github.com/apiserverlogexporter/apiserver-log-exporter/parser
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis
        basics:
          files: ["**/internal/advice/**", "**/internal/journal/**", "**/internal/jsonscan/**", "**/internal/logfile/**", "**/internal/series/**", "**/internal/turns/**", "**/internal/users/**", "**/internal/verbosity/**", "**/internal/wording/**", "!$test"]
          list-mode: lax
          deny: *ours
        no-metrics:
          files: ["**/internal/frame/**", "**/internal/savedlog/**", "**/internal/audit/**", "**/internal/etcdlog/**", "**/internal/analysis/**", "!$test"]
          deny:
            - {pkg: github.com/prometheus, desc: metrics begin at the collector}
        fetch:
          files: ["**/internal/fetch/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile
            - github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording
        no-programs:
          files: ["!$test", "!**/e2e/**", "!**/bench/**", "!**/internal/fetch/**"]
          deny:
            - {pkg: os/exec, desc: only report --from-cluster runs another program}
        product:
          files: ["!$test", "!**/e2e/**", "!**/bench/**"]
          deny:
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
