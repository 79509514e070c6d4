#!/usr/bin/env bash
# Sets up .venv with the base install and runs the demo.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/environment.sh
"$venv_bin/python" -m pip install --quiet --editable .
"$venv_bin/handgcn" demo "$@"
