#!/usr/bin/env bash
# The body of action.yml, which describes the RNGCERT_* variables. Exits as `rngcert gate` does.
set -euo pipefail

could_not_run() {
  printf '### rngcert: Could not run\n\n%s\n' "$1" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
  echo "::error title=rngcert could not run::$1"
  exit 2
}

# Actions does not enforce `required`.
[[ -n ${RNGCERT_DEVICE:-} && -n ${RNGCERT_EXPECT:-} ]] ||
  could_not_run "The inputs device and expect are both required."

# A new folder, so that no report from an earlier step can stand in for this run's.
reports=$(mktemp -d "${RUNNER_TEMP:-${TMPDIR:-/tmp}}/rngcert.XXXXXX")
# The folder's random letters tell apart the jobs of a matrix, and two uses in one job.
artifact=${RNGCERT_ARTIFACT:-}
printf 'reports=%s\nartifact=%s\n' "$reports" "${artifact//'{id}'/${reports##*.}}" \
  >>"${GITHUB_OUTPUT:-/dev/null}"
read -r -d '' -a arguments <<<"${RNGCERT_ARGUMENTS:-}" || true

echo "::group::rngcert run"
status=0
rngcert run ${arguments[@]+"${arguments[@]}"} \
  --device="$RNGCERT_DEVICE" --expect="$RNGCERT_EXPECT" \
  --json="$reports/report.json" --junit="$reports/report.xml" --html="$reports/report.html" ||
  status=$?
echo "::endgroup::"
((status <= 1)) || could_not_run "The log of rngcert run names the cause."

status=0
rngcert gate "$reports/report.json" --expect="$RNGCERT_EXPECT" \
  ${RNGCERT_BASELINE:+"--baseline=$RNGCERT_BASELINE"} \
  --markdown="$reports/summary.md" --annotate || status=$?
[[ -f $reports/summary.md ]] || could_not_run "The log of rngcert gate names the cause."
cat "$reports/summary.md" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
exit "$status"
