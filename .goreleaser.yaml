version: 2
project_name: apiserver-log-exporter

builds:
  - main: ./cmd/apiserver-log-exporter
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X github.com/prometheus/common/version.Version={{ .Version }}
      - -X github.com/prometheus/common/version.Revision={{ .FullCommit }}
      - -X github.com/prometheus/common/version.Branch={{ .Branch }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CONTRIBUTING.md
      - docs/*.md
      - docs/images/*
      - dashboards/*.json
      - testdata/incidents/list-storm/*.log.gz # For the README's command.
      # The chart is left out: it is built on symbolic links into a checkout.
      - deploy/alertmanager
      - deploy/audit
      - deploy/kubeadm
      - deploy/prometheus
      - deploy/rules/*.rules.yaml
      - deploy/static-pod
      - deploy/systemd/*.service
  # krew looks for the program at the top of an archive, and links it under the plugin's name.
  - id: plugin
    formats: [tar.gz]
    name_template: "kubectl-apiserver_logs_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

krews:
  - name: apiserver-logs
    ids: [plugin]
    homepage: https://github.com/apiserverlogexporter/apiserver-log-exporter
    short_description: Explain control plane trouble from its logs
    description: |
      Fetches the logs of kube-apiserver, etcd, the controller manager and the
      scheduler, and names the cause and the culprit of any trouble. It only reads.
    # The manifest goes with the release's files, and into no index.
    skip_upload: true
    repository: {owner: apiserverlogexporter, name: apiserver-log-exporter}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .PackageName }}_{{ .Version }}_{{ .Arch }}"
    description: Prometheus metrics from kube-apiserver's log
    homepage: https://github.com/apiserverlogexporter/apiserver-log-exporter
    maintainer: apiserver-log-exporter maintainers <maintainers@users.noreply.apiserverlogexporter.example>
    license: Apache-2.0
    section: net
    contents:
      - src: deploy/systemd/apiserver-log-exporter.service
        dst: /usr/lib/systemd/system/apiserver-log-exporter.service
        file_info: {mode: 0644}
      - src: testdata/incidents/list-storm/*.log.gz
        dst: /usr/share/doc/apiserver-log-exporter/testdata/incidents/list-storm/
        file_info: {mode: 0644}
      - src: LICENSE
        dst: /usr/share/doc/apiserver-log-exporter/copyright
        file_info: {mode: 0644}
    scripts:
      postinstall: deploy/systemd/deb/postinst
      preremove: deploy/systemd/deb/prerm
      postremove: deploy/systemd/deb/postrm

checksum:
  name_template: checksums.txt

release:
  github:
    owner: apiserverlogexporter
    name: apiserver-log-exporter
  extra_files:
    - glob: dist/krew/apiserver-logs.yaml
  draft: true
  prerelease: auto
