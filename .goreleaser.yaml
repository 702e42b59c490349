version: 2
project_name: azqueue-connect

builds:
  - main: ./cmd/azqueue-connect
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    # Windows has no time zone files.
    tags: [timetzdata]
    ldflags:
      - -s -w
      - -X github.com/azqueueconnect/azqueue-connect/cli.version={{ .Version }}
      - -X github.com/azqueueconnect/azqueue-connect/cli.date={{ .CommitDate }}
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Each platform links other modules. The `sboms` section would run too late to put one in an archive.
    hooks:
      post:
        - cmd: mkdir -p dist/about/{{ .Os }}_{{ .Arch }}
        - cmd: sh -c 'deploy/notices.sh > dist/about/{{ .Os }}_{{ .Arch }}/THIRD_PARTY_NOTICES.txt'
          env: ["GOOS={{ .Os }}", "GOARCH={{ .Arch }}"]
        - cmd: >-
            syft scan "file:{{ .Path }}" --source-name {{ .ProjectName }} --source-version {{ .Version }}
            --output spdx-json=dist/about/{{ .Os }}_{{ .Arch }}/sbom.spdx.json
          env: [SYFT_CHECK_FOR_APP_UPDATE=false]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - CHANGELOG.md
      - config/*
      - docs/*
      - deploy/kubernetes.yaml
      - deploy/alerts.yaml
      - src: dist/about/{{ .Os }}_{{ .Arch }}/*
        strip_parent: true

checksum:
  name_template: checksums.txt

changelog:
  disable: true
