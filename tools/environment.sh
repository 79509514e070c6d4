# Sourced by demo.sh and test.sh, in the project's root. Creates the virtual environment, and sets `venv_bin` to the
# directory of its programs. PYTHON and VENV choose another interpreter and directory.
python_version=$(tr -d '[:space:]' <.python-version)
venv=${VENV:-.venv}

# Runs the given interpreter command. Prints its executable, and fails unless its version is `python_version`.
get_executable() {
  local script='import sys; assert "%d.%d" % sys.version_info[:2] == sys.argv[1]; sys.stdout.write(sys.executable)'
  PYENV_VERSION=$python_version "$@" -c "$script" "$python_version" 2>/dev/null
}

find_python() {
  get_executable "python$python_version" ||
    get_executable python3 ||
    get_executable python ||
    get_executable py "-$python_version" ||
    uv python find "$python_version" 2>/dev/null
}

if [ ! -d "$venv" ]; then
  python=${PYTHON:-$(find_python)} || {
    echo "Python $python_version is required and was not found: run \`uv python install $python_version\`, or get it from python.org." >&2
    exit 1
  }
  "$python" -m venv "$venv"
fi

venv_bin=$venv/bin
if [ -d "$venv/Scripts" ]; then
  venv_bin=$venv/Scripts
fi

if [ -z "${PYTHON:-}" ] && ! get_executable "$venv_bin/python" >/dev/null; then
  echo "$venv is not a Python $python_version environment: remove it, or set VENV to another directory." >&2
  exit 1
fi
