# shellcheck shell=bash
# The part of ./run that installs the toolchain and builds.

micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0

# For CMake, which would otherwise look for the host's.
binutils=()
for tool in ar objdump ranlib strip; do
  binutils+=("-DCMAKE_${tool^^}=$PWD/.env/bin/x86_64-conda-linux-gnu-$tool")
done

# Prints the command of a conda client, fetching micromamba if there is none.
conda_client() {
  local client
  for client in micromamba mamba conda .tools/micromamba; do
    if command -v "$client"; then return; fi
  done
  echo "Fetching micromamba" >&2
  mkdir -p .tools
  curl --fail --location --silent --show-error --retry 3 --output .tools/micromamba.partial \
    "$micromamba_release/micromamba-linux-64" || return
  chmod +x .tools/micromamba.partial
  mv .tools/micromamba.partial .tools/micromamba
  echo .tools/micromamba
}

# environment FOLDER FILE: makes FOLDER hold FILE's packages. The stamp is written last and names
# the place, so an interrupted, outdated or moved environment is made again.
environment() {
  local folder=$PWD/$1 file=$2 stamp client
  local -a packages
  stamp=$(echo "$folder" | cat - "$file" | sha256sum)
  if [[ -f $folder/.stamp && $(<"$folder/.stamp") == "$stamp" ]]; then return; fi
  if [[ $(uname -sm) != "Linux x86_64" ]]; then
    echo "Sonofold builds on x86-64 Linux only." >&2
    exit 1
  fi
  client=$(conda_client)
  echo "Installing the packages of $file in $1"
  rm -rf "$folder"
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$file")
  "$client" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    "${packages[@]}"
  echo "$stamp" >"$folder/.stamp"
}

# in_env COMMAND...: with the environment's tools first on the path.
in_env() {
  PATH=$PWD/.env/bin:$PATH "$@"
}

# Where Clang finds the C++ library that the environment's own compiler uses.
gcc_folder() {
  dirname "$(.env/bin/gcc -print-libgcc-file-name)"
}

# build TARGET: one at a time, so that two ./run commands do not trip each other up.
build() (
  mkdir -p build
  exec 9>build/.lock
  flock 9
  environment .env environment.yml
  if ! cmp -s .env/.stamp build/.stamp; then
    in_env cmake --fresh --log-level=ERROR -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/.env" \
      -DCMAKE_C_COMPILER="$PWD/.env/bin/gcc" -DCMAKE_CXX_COMPILER="$PWD/.env/bin/g++" \
      "${binutils[@]}"
    cp .env/.stamp build/.stamp
  fi
  in_env cmake --build build --parallel "$(nproc)" --target "$1"
)
