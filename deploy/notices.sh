#!/bin/sh
# Prints the licences and notices of all the code that the binary links, for the
# platform in GOOS and GOARCH. It fails if a module has no licence.
set -eu
cd "$(dirname "$0")/.."

packages=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/azqueue-connect)

# A module's folders may have licences of their own, so look in each from the package up.
files=$(echo "$packages" | while IFS='|' read -r module root folder; do
  found=
  while [ "${#folder}" -ge "${#root}" ]; do
    for file in "$folder"/LICEN[CS]E* "$folder"/[Ll]icen[cs]e* "$folder"/COPYING* "$folder"/NOTICE* "$folder"/PATENTS*; do
      if [ -f "$file" ] && [ "${file%.go}" = "$file" ]; then
        found=yes
        echo "$module${file#"$root"}|$file"
      fi
    done
    folder=${folder%/*}
  done
  [ -n "$found" ] || { echo "$module has no licence file" >&2; exit 1; }
done)

echo "azqueue-connect includes the following third-party code."
printf '%s\n' "$(go env GOVERSION)/LICENSE|$(go env GOROOT)/LICENSE" "$files" | LC_ALL=C sort -u | while IFS='|' read -r title file; do
  printf '\n======== %s\n\n' "$title"
  cat "$file"
done
