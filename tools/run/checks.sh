# shellcheck shell=bash
# shellcheck disable=SC2154 # setup.sh sets binutils.
# The part of ./run that sets up what checks Sonofold from outside.

# Python packages in .env-checks, Kubernetes tools in .env-deploy and, for root, some of Debian's
# programs. For others, the tests that need those skip.
set_up_outside_checks() {
  local requirements=tests/outside/requirements.txt
  if ! cat .env/.stamp "$requirements" | cmp -s - .env-checks/.stamp; then
    echo "Installing the packages of $requirements in .env-checks"
    .env/bin/python -m venv --clear .env-checks
    .env-checks/bin/pip install --quiet --disable-pip-version-check --requirement "$requirements"
    cat .env/.stamp "$requirements" >.env-checks/.stamp
  fi

  environment .env-deploy tools/run/deploy-environment.yml

  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then return; fi
  local package
  local -a missing=()
  for package in bubblewrap chromium dicom3tools dnsmasq-base fonts-dejavu-core g++-12 orthanc \
    orthanc-dicomweb prometheus; do
    if ! dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed'; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then return; fi
  echo "Installing Debian's ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
  # The tests start their own. The packages' would listen on every address.
  for package in "${missing[@]}"; do
    if [[ $package =~ orthanc|prometheus && -d /run/systemd/system ]]; then systemctl disable --now "$package"; fi
  done
}

set_up_peers() {
  environment .env-bench tools/bench/environment.yml
  local -a pip=(.env-bench/bin/pip --quiet --disable-pip-version-check)
  "${pip[@]}" install --root-user-action=ignore --requirement tools/bench/requirements.txt
  "${pip[@]}" uninstall --root-user-action=ignore --yes openvino-telemetry # It reports each use.
  .env-bench/bin/python -m venv --system-site-packages .env-bench/triton
  .env-bench/triton/bin/pip --quiet --disable-pip-version-check install --no-warn-conflicts \
    --requirement tools/bench/triton-requirements.txt
}

# fuzz SECONDS: what a fuzzer finds is left in build/fuzz, beside its corpus.
fuzz() {
  environment .env-fuzz tools/run/fuzz-environment.yml
  local folder=build/fuzz fuzzer
  in_env cmake -Wno-dev --log-level=ERROR -S . -B "$folder" -G Ninja -DSONOFOLD_FUZZ=ON \
    -DCMAKE_PREFIX_PATH="$PWD/.env" -DCMAKE_C_COMPILER="$PWD/.env-fuzz/bin/clang" \
    -DCMAKE_CXX_COMPILER="$PWD/.env-fuzz/bin/clang++" \
    -DCMAKE_CXX_FLAGS="--gcc-install-dir=$(gcc_folder)" "${binutils[@]}"
  in_env cmake --build "$folder" --parallel "$(nproc)" --target fuzzers
  set_up_outside_checks
  .env-checks/bin/python tests/outside/fuzz_seeds.py "$folder/corpus"
  for fuzzer in bundle dicom jpeg2000 mask palette; do
    echo "Fuzzing $fuzzer"
    # Protobuf's own build does not mark its containers for the sanitizer.
    ASAN_OPTIONS=detect_container_overflow=0 "$folder/bin/fuzz_$fuzzer" "$folder/corpus/$fuzzer" \
      -max_total_time="$1" -timeout=20 -rss_limit_mb=2048 -verbosity=0 -print_final_stats=1 \
      -artifact_prefix="$folder/$fuzzer-"
  done
}
