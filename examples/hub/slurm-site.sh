#!/usr/bin/env bash
# Joins a Slurm site to a hub with curl and jq. Run one at a time, more often than the hub's --accept-within.
# A job's payload is its batch script, and its Slurm name the hub's id, by which Slurm remembers what was started.
set -euo pipefail
: "${BERTH_HUB:?}" "${CLUSTER:?}" "${SECRET_FILE:?}"

# The secret stays off the command line, where other users could read it.
hub() {
  curl -sS --fail-with-body -X "$1" "$BERTH_HUB/v1/clusters/$CLUSTER/$2" ${3:+--json "$3"} \
    -H @<(printf 'Authorization: Bearer %s' "$(<"$SECRET_FILE")")
}
tell() { hub PUT "jobs/$1" "{\"state\": \"$2\"}" >/dev/null; }
# The queue is asked first, since accounting hears of a job late.
status() { { squeue -h -n "$1" -o %T && sacct -nXP -S now-30days --name "$1" -o State; } | sed -n '1s/ .*//;1p'; }

pending=$(squeue -h -t PENDING | wc -l)
work=$(hub POST take "{\"state\": {\"price\": 1.5, \"queued\": $pending, \"berth\": {\"kinds\": [\"payload\"]}}}")

for id in $(jq -r '.jobs[].id' <<<"$work"); do
  tell "$id" accepted || continue
  known=$(status "$id")
  [[ $known ]] || jq -r --arg id "$id" '.jobs[] | select(.id == $id).payload' <<<"$work" | sbatch -J "$id" || continue
  tell "$id" queued
done

for id in $(jq -r '.cancel[].id' <<<"$work"); do
  scancel -n "$id"
  tell "$id" cancelled
done

for id in $({ hub GET 'jobs?state=queued&limit=1000' && hub GET 'jobs?state=running&limit=1000'; } | jq -r '.jobs[].id'); do
  case $(status "$id") in
    RUNNING) tell "$id" running ;;
    COMPLETED) tell "$id" succeeded ;;
    CANCELLED) tell "$id" cancelled ;;
    FAILED | TIMEOUT | NODE_FAIL | OUT_OF_MEMORY | BOOT_FAIL | DEADLINE) tell "$id" failed ;;
  esac
done
