# Run through scripts/release, which first writes the completions and man page.
version: 2
project_name: ca
builds:
  - main: ./cmd/ca
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    files:
      - README.md
      - docs/*
      - { src: .cache/release/completions/*, dst: completions, strip_parent: true }
      - { src: .cache/release/man/*, dst: man, strip_parent: true }
checksum:
  name_template: checksums.txt
changelog:
  disable: true
release:
  disable: true
