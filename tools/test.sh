#!/usr/bin/env bash
# Sets up .venv with every extra, then runs all tests on PyTorch and those that depend on the backend on the other two.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/environment.sh
"$venv_bin/python" -m pip install --quiet --editable ".[all]"

# Two processes with a thread each: the tests' models are too small to share out over more.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
others=$(mktemp)
trap 'rm -f "$others"' EXIT
for backend in tensorflow jax; do
  echo "== $backend"
  KERAS_BACKEND=$backend "$venv_bin/python" -m pytest -q -m backend -p no:cacheprovider || exit
done >"$others" 2>&1 &
status=0
echo "== torch"
KERAS_BACKEND=torch "$venv_bin/python" -m pytest -q || status=$?
wait $! || status=$?
cat "$others"
exit $status
