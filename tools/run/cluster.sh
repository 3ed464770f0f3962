# shellcheck shell=bash
# The part of ./run that keeps the 14 processes. Each listens on loopback, and logs to a file.

gateway=${SONOFOLD_LISTEN:-127.0.0.1:50051}
logs=${SONOFOLD_CLUSTER_LOGS:-build/cluster}
declare -A pids=() addresses=()

# launch NAME PROGRAM FLAG...
launch() {
  : >"$logs/$1.log"
  # In a session of its own, so that Ctrl-C reaches only this script, which stops them in order.
  setsid setpriv --pdeathsig TERM "build/bin/sonofold-$2" --http 127.0.0.1:0 "${@:3}" \
    >>"$logs/$1.log" 2>&1 &
  pids[$1]=$!
}

# await NAME: until it is ready. Notes its address.
await() {
  local log=$logs/$1.log deadline=$((SECONDS + 120))
  until grep -q 'ready on ' "$log"; do
    if ! kill -0 "${pids[$1]}" 2>/dev/null || ((SECONDS > deadline)); then
      echo "$1 did not start:" >&2
      cat "$log" >&2
      exit 1
    fi
    sleep 0.05
  done
  addresses[$1]=$(sed -n 's/.*ready on \([^"]*\).*/\1/p' "$log")
}

start_cluster() {
  local name fold folds=
  mkdir -p "$logs"
  trap stop_cluster EXIT
  trap 'exit 0' INT TERM
  for name in preprocess aggregator classifier; do
    launch "$name" "$name" --listen 127.0.0.1:0
  done
  for fold in {0..9}; do launch "fold-$fold" fold --fold "$fold" --listen 127.0.0.1:0; done
  for name in "${!pids[@]}"; do await "$name"; done
  for fold in {0..9}; do folds+=${folds:+,}$fold=${addresses[fold-$fold]}; done
  launch gateway gateway --listen "$gateway" --folds "$folds" \
    --preprocess "${addresses[preprocess]}" --aggregator "${addresses[aggregator]}" \
    --classifier "${addresses[classifier]}"
  await gateway
  gateway=${addresses[gateway]}
  echo "Started ${#pids[@]} processes, which log to $logs."
}

watch_cluster() {
  local name
  for name in "${!pids[@]}"; do
    printf '%-11s pid %-8s %-16s %s\n' "$name" "${pids[$name]}" "${addresses[$name]}" \
      "$(sed -n 's/.*metrics at \([^"]*\).*/\1/p' "$logs/$name.log")"
  done | sort
  echo "The cluster is ready on $gateway"
  wait "${pids[gateway]}"
}

# The gateway drains first, while the services that its calls need are still there.
stop_cluster() {
  if [[ -v 'pids[gateway]' ]] && kill "${pids[gateway]}" 2>/dev/null; then
    wait "${pids[gateway]}" || true
  fi
  unset 'pids[gateway]'
  kill "${pids[@]}" 2>/dev/null || true
  wait
  pids=()
}
