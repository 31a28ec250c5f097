#!/usr/bin/env bash
# Usage: fetch-programs.sh FOLDER [firefox-esr]
#
# Gets what the tests need and conda-forge lacks: axe-core and Azurite from npm, and programs from the system's apt
# sources. It needs no root and changes nothing outside FOLDER. Packages are only unpacked, because installing
# cloud-init or nftables would enable services. A program that is on PATH already is left alone; each other one gets a
# launcher in FOLDER/bin, or else a file in FOLDER/missing that says why not, which the tests quote. etcd 3.5 comes from
# Debian 13, and goes in FOLDER/etcd/usr/bin. Only the soak needs Firefox, so it is fetched only if it is named.
set -euo pipefail

folder=$1
axe_version=4.14.1
azurite_version=3.35.0
PATH=$folder/bin:$PATH

apt_get() {
  apt-get -qq -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt/cache" -o Debug::NoLocking=true \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

# unpack ROOT PACKAGE…: those packages, and whatever they depend on that the system lacks.
unpack() {
  local archives=$folder/apt/cache/archives package
  if [[ ! -d $archives ]]; then
    mkdir -p "$folder/apt/lists/partial" "$archives/partial"
    apt_get update || true # One source that fails does not spoil the others.
  fi
  rm -rf "$1" "$archives"/*.deb
  apt_get install --yes --download-only --reinstall --no-install-recommends "${@:2}" || return
  for package in "$archives"/*.deb; do dpkg -x "$package" "$1" || return; done
}

# The same, for a browser. ROOT/fonts.conf tells it where the fonts are.
unpack_with_fonts() {
  unpack "$@" fonts-dejavu-core || return
  echo "<fontconfig><dir prefix='relative'>usr/share/fonts</dir><cachedir prefix='xdg'>fonts</cachedir></fontconfig>" \
    >"$1/fonts.conf"
}

# launcher NAME ROOT COMMAND. COMMAND is shell text, in which $root is where the packages were unpacked.
launcher() {
  local libraries
  libraries=$(uname -m)-linux-gnu
  cat >"$folder/bin/$1" <<SCRIPT
#!/usr/bin/env bash
root=${2@Q}
export LD_LIBRARY_PATH=\$root/lib/$libraries:\$root/usr/lib/$libraries:\$root/usr/lib/$libraries/pulseaudio
export PATH=\$root/usr/bin:\$root/usr/sbin:\$root/bin:\$root/sbin:/usr/bin:/bin
$3 "\$@"
SCRIPT
  chmod +x "$folder/bin/$1"
}

# Each of these takes the folder to unpack into.
# shellcheck disable=SC2016 # The launcher expands $root.
{
  get_ip() { unpack "$1" iproute2 && launcher ip "$1" 'exec ip'; }
  get_nft() { unpack "$1" nftables && launcher nft "$1" 'exec nft'; }
  get_pgbouncer() { unpack "$1" pgbouncer && launcher pgbouncer "$1" 'exec pgbouncer'; }
  get_cloud-init() {
    unpack "$1" cloud-init &&
      launcher cloud-init "$1" 'PYTHONPATH=$root/usr/lib/python3/dist-packages exec python3 "$root/usr/bin/cloud-init"'
  }
  # The browser comes too, because the two must be of one version.
  get_chromedriver() {
    unpack_with_fonts "$1" chromium chromium-common chromium-driver || return
    launcher chromium "$1" 'FONTCONFIG_FILE=$root/fonts.conf exec "$root/usr/lib/chromium/chromium"'
    launcher chromedriver "$1" 'exec chromedriver'
  }
  get_firefox-esr() {
    unpack_with_fonts "$1" firefox-esr &&
      launcher firefox-esr "$1" 'FONTCONFIG_FILE=$root/fonts.conf exec "$root/usr/lib/firefox-esr/firefox-esr"'
  }
}

get_program() {
  command -v "$1" >/dev/null && return
  if ! command -v apt-get >/dev/null; then
    echo "there is no apt to fetch it with" >"$folder/missing/$1"
    return
  fi
  echo "dev: unpacking $1 in $folder" >&2
  "get_$1" "$folder/$1" &>"$folder/$1.log" || echo "apt could not fetch it; see $folder/$1.log" >"$folder/missing/$1"
}

get_axe() {
  grep -qsF "\"version\": \"$axe_version\"" "$folder/node_modules/axe-core/package.json" && return
  npm install --prefix "$folder" --cache "$folder/npm" --no-save --ignore-scripts --no-audit --no-fund \
    "axe-core@$axe_version" &>"$folder/axe-core.log" ||
    echo "npm could not fetch it; see $folder/axe-core.log" >"$folder/missing/axe-core"
}

get_azurite() {
  grep -qsF "\"version\": \"$azurite_version\"" "$folder/azurite/node_modules/azurite/package.json" && return
  echo "dev: installing Azurite in $folder" >&2
  npm install --prefix "$folder/azurite" --cache "$folder/npm" --no-save --ignore-scripts --no-audit --no-fund \
    "azurite@$azurite_version" &>"$folder/azurite.log" ||
    echo "npm could not fetch it; see $folder/azurite.log" >"$folder/missing/azurite"
}

# From the mirror that the system uses for Debian. The programs also run on Debian 12.
unpack_etcd() (
  mkdir -p "$folder/apt/lists/partial" "$folder/apt/cache/archives/partial" && cd "$folder/apt" || exit
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') || exit
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >trixie.list
  only_trixie=(-o Dir::Etc::SourceList="$PWD/trixie.list" -o Dir::Etc::SourceParts=/dev/null)
  apt_get "${only_trixie[@]}" update && apt_get "${only_trixie[@]}" download etcd-server etcd-client || exit
  for package in etcd-*.deb; do dpkg -x "$package" unpacked || exit; done
  mv unpacked "$folder/etcd"
)

get_etcd() {
  [[ -d $folder/etcd ]] && return
  echo "dev: unpacking etcd in $folder" >&2
  unpack_etcd &>"$folder/etcd.log" || echo "apt could not fetch it; see $folder/etcd.log" >"$folder/missing/etcdutl"
}

mkdir -p "$folder/bin" "$folder/missing"
exec 9>"$folder/lock"
flock 9
rm -rf "$folder"/missing/* "$folder/apt"
for program in ip nft pgbouncer cloud-init chromedriver "${@:2}"; do get_program "$program"; done
get_axe
get_azurite
get_etcd
rm -rf "$folder/apt" "$folder/npm"
