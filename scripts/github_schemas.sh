#!/bin/sh
# Fetches GitHub's published REST and GraphQL schemas from npm, for the tests' stand-in: scripts/github_schemas.sh FOLDER
set -eu
[ $# -eq 1 ] || { echo "usage: $0 FOLDER" >&2; exit 2; }
mkdir -p "$1"
cd "$1"
rest=$(npm pack --silent @octokit/openapi@24.0.0)
graphql=$(npm pack --silent @octokit/graphql-schema@16.0.0)
tar xzf "$rest" --strip-components=2 package/generated/api.github.com.json
tar xzf "$graphql" --strip-components=1 package/schema.json
rm "$rest" "$graphql"
