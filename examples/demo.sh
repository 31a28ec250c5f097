#!/usr/bin/env bash
# Applies the quickstart with real tofu, offline and in a temporary folder, and shows what was stored.
set -euo pipefail

plugins=${TFKEEP_TEST_PLUGINS:?run this as ./dev demo}
example=$(cd "$(dirname "${BASH_SOURCE[0]}")/quickstart" && pwd)
sandbox=$(mktemp -d)
trap 'rm -rf "$sandbox"' EXIT

# None of the caller's settings apply. Under CI, tfkeep would refuse to create its default store and key.
unset CI "${!TFKEEP_@}" "${!TF_@}"
export HOME=$sandbox/home XDG_CONFIG_HOME=$sandbox/config XDG_DATA_HOME=$sandbox/data XDG_STATE_HOME=$sandbox/state
export XDG_CACHE_HOME=$sandbox/cache TF_CLI_CONFIG_FILE=$sandbox/tofurc TFKEEP_ENGINE=tofu
export CHECKPOINT_DISABLE=1 AWS_EC2_METADATA_DISABLED=true

# tofu looks for the provider under its own registry's name, and follows a link only at the last level.
mirror_random_provider() {
  local package folder
  for package in "$plugins"/registry.terraform.io/hashicorp/random/*/*; do
    folder=$sandbox/mirror/registry.opentofu.org/hashicorp/random/$(basename "$(dirname "$package")")
    mkdir -p "$folder"
    ln -s "$package" "$folder/"
  done
  printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$sandbox/mirror" \
    >"$TF_CLI_CONFIG_FILE"
}

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

die() {
  echo "demo: $1" >&2
  exit 1
}

# Prints how many files under $1 hold the password. grep exits with 1 for no match, and with 2 for an error.
count_files_with_password() {
  { grep -rlFf <(echo "$password") "$1" || (($? == 1)); } | wc -l
}

mirror_random_provider
mkdir "$HOME" "$sandbox/quickstart"
cp "$example/main.tf" "$sandbox/quickstart"
cd "$sandbox/quickstart"

show tfkeep apply -auto-approve
show tfkeep view
show tfkeep secrets
show tfkeep history

printf '\nLooking for the password in the store, the project and every other file of this run.\n'
password=$(tfkeep output -raw database_password)
[[ -n $password ]] || die "the stack has no password to look for"
[[ -n $(find "$XDG_DATA_HOME" -name '*.age') ]] || die "the store holds no encrypted state"
found=$(count_files_with_password "$sandbox")
((found == 0)) || die "the password is in the clear in $found file(s)"
echo "It is in none of the $(find "$sandbox" -type f | wc -l) files."

tfkeep export >plain.tfstate
found=$(count_files_with_password "$sandbox")
((found == 1)) || die "the search missed the password in a plain copy of the state"
echo "The same search does find it in a plain copy of the state, from: tfkeep export"
