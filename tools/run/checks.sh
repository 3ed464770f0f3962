# shellcheck shell=bash
# The part of ./run that sets up what checks Sonofold from outside.

# Python packages in .env-checks and, for root, Debian's Orthanc and dciodvfy. For others, the tests
# that need those two skip.
set_up_outside_checks() {
  local requirements=tests/outside/requirements.txt
  if ! cat .env/.stamp "$requirements" | cmp -s - .env-checks/.stamp; then
    echo "Installing the packages of $requirements in .env-checks"
    .env/bin/python -m venv --clear .env-checks
    .env-checks/bin/pip install --quiet --disable-pip-version-check --requirement "$requirements"
    cat .env/.stamp "$requirements" >.env-checks/.stamp
  fi

  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then return; fi
  if [[ -x /usr/sbin/Orthanc && -x /usr/bin/dciodvfy ]]; then return; fi
  local had_orthanc=false
  if [[ -x /usr/sbin/Orthanc ]]; then had_orthanc=true; fi
  echo "Installing Debian's orthanc and dicom3tools"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends orthanc dicom3tools
  # The tests start their own. The package's would listen on every address.
  if ! $had_orthanc && [[ -d /run/systemd/system ]]; then systemctl disable --now orthanc; fi
}

# fuzz SECONDS: what a fuzzer finds is left in build/fuzz, beside its corpus.
fuzz() {
  environment .env-fuzz tools/run/fuzz-environment.yml
  local folder=build/fuzz fuzzer
  in_env cmake -Wno-dev --log-level=ERROR -S . -B "$folder" -G Ninja -DSONOFOLD_FUZZ=ON \
    -DCMAKE_PREFIX_PATH="$PWD/.env" -DCMAKE_C_COMPILER="$PWD/.env-fuzz/bin/clang" \
    -DCMAKE_CXX_COMPILER="$PWD/.env-fuzz/bin/clang++" \
    -DCMAKE_CXX_FLAGS="--gcc-install-dir=$(gcc_folder)"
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
