#!/usr/bin/env bash
# Builds dist/freshet-VERSION-OS-ARCH.tar.gz and dist/SHA256SUMS. `make dist` builds the console first.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf dist
stage=dist/stage
mkdir -p $stage/completions
go build -trimpath -ldflags=-s -o $stage/freshet ./cmd/freshet
for shell in bash zsh fish; do
  $stage/freshet completion $shell >$stage/completions/freshet.$shell
done
cp -R LICENSE README.md docs examples packaging/freshet.service $stage

# The binary holds Go's library, these modules, and the console's packages.
{
  echo "go $(go env GOROOT)"
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/freshet | sort -u
  (cd web && npm ls --omit=dev --all --parseable) | sed -n 's|^.*/node_modules/\(.*\)$|npm/\1 &|p'
} | while read -r name dir; do
  mkdir -p "$stage/licences/$name"
  find "$dir" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) -exec install -m 644 {} "$stage/licences/$name" ';'
  [ -n "$(ls "$stage/licences/$name")" ] || { echo "$name has no licence file" >&2; exit 1; }
done

name=freshet-$($stage/freshet version | sed -n 's/^freshet //p' | tr -d '()')-$(go env GOOS)-$(go env GOARCH)
cd dist
mv stage "$name"
tar -czf "$name.tar.gz" "$name"
rm -rf "$name"
shasum -a 256 "$name.tar.gz" | tee SHA256SUMS
