#!/usr/bin/env bash
# libraries.sh ENVIRONMENT BUILD TREE: copies the environment's libraries that the programs load into
# TREE/lib, and their licences into TREE/third-party. A step of `cmake --install`.
set -euo pipefail
environment=$1 build=$2 tree=$3

# With those that MKL loads only when it runs.
loaded() {
  ldd "$build"/bin/* "$build"/lib/*.so | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -F "$environment/"
  find "$environment/lib" -maxdepth 1 -regextype egrep \
    -regex '.*/libmkl_(vml_)?(def|cmpt|mc3|avx2|avx512|intel_thread)\.so\.[0-9]+'
}
loaded | xargs -d '\n' realpath | sort -u | xargs -d '\n' cp --remove-destination -t "$tree/lib"

# A library's other names stay links, or it would be loaded twice.
find "$environment/lib" -maxdepth 1 -type l -name '*.so*' | while read -r link; do
  file=$(basename "$(realpath "$link")")
  if [[ -f $tree/lib/$file ]]; then ln -sfn "$file" "$tree/lib/${link##*/}"; fi
done

# The packages that are named have only headers or fonts.
owners() {
  local -a packages=("$environment"/conda-meta/*.json)
  find "$tree/lib" -type f -printf 'lib/%f"\n' |
    grep --files-with-matches --fixed-strings --file=- "${packages[@]}"
  printf '%s\n' "$environment"/conda-meta/{cli11,cpp-httplib,jwt-cpp,nlohmann_json,font-ttf-{dejavu,noto,noto-cjk}}-[0-9]*.json
}
field() { sed -n "s/^ \{2,4\}\"$1\": \"\(.*\)\",\{0,1\}\$/\1/p" "$2"; }

mkdir -p "$tree/third-party"
owners | sort -u | while read -r package; do
  name=$(field name "$package")
  echo "$name $(field version "$package"): $(field license "$package")"
  texts=$(field extracted_package_dir "$package")/info/licenses
  if [[ -d $texts ]]; then cp -rT "$texts" "$tree/third-party/$name"; fi
done >"$tree/third-party/NOTICES.txt"
