#!/usr/bin/env bash
# Install nmt with pip outside the checkout, from a wheel and from a git URL, and use it as a newcomer would.
# It tries what is committed. PYTHON names the interpreter, and CC and CXX the compiler for Horovod.
# usage: tests/installs.sh [wheel] [git]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=$(command -v "${PYTHON:-python3}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

short_project() {
    nmt init "$1"
    cd "$1"
    sed -i -E 's/^(  max_steps:) [0-9]+/\1 60/' params.yaml
}

scored() {
    python -c 'import json, sys; sys.exit(json.load(open("reports/metrics.json"))["test"]["held-out"]["chrf"] < 3)'
}

try() (
    cd "$work"
    "$python" -m venv "$1"
    export PATH="$work/$1/bin:/usr/bin:/bin"
    if [ "$1" = wheel ]; then
        git clone --quiet "$checkout" source
        pip wheel --quiet --no-deps --wheel-dir dist ./source
        wheel=$(ls dist/nmt-*.whl)
        python - "$wheel" <<'END'
import sys, zipfile
names = zipfile.ZipFile(sys.argv[1]).namelist()
assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"nmt"}, names
assert {"nmt/py.typed", "nmt/flows/full.py", "nmt/tasks/train.py", "nmt/pipeline/report/page.html"} <= set(names), names
END
        pip install --quiet "${wheel}[sample]"
    else
        pip install --quiet "nmt[sample] @ git+file://localhost$checkout"
    fi

    short_project "$work/$1-project"
    dvc repro
    grep "with one worker" reports/train.log
    scored
    sed -i -E 's/^(  workers:) auto/\1 2/; s/^(  max_steps:) 60/\1 70/' params.yaml
    (dvc repro 2>&1 || true) | grep "nmt install-horovod"
    nmt install-horovod
    nmt doctor

    nmt serve >serve.log 2>&1 &
    server=$!
    trap 'kill $server; wait $server' EXIT
    until grep -q "Serving nmt/full" serve.log; do kill -0 $server; sleep 1; done
    prefect deployment run nmt/full --watch --watch-interval 2
    grep "with 2 Horovod ranks" reports/train.log
    scored
    echo "The install from $1 works, with $(python --version) and $("${CXX:-g++}" --version | head -n 1)."
)

for source in ${*:-wheel git}; do
    try "$source"
done
