"""`python -m benchmarks` lists the benchmarks, and `python -m benchmarks NAME [PART...]` runs one."""

import ast
import os
import sys
from pathlib import Path

SCRIPTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("[a-z]*.py")) if path.stem != "harness"}


def main(name: str = "", *arguments: str) -> None:
    if name in SCRIPTS:
        os.execv(sys.executable, [sys.executable, str(SCRIPTS[name]), *arguments])
    print(__doc__, end="\n\n")
    for each, path in SCRIPTS.items():
        summary = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        print(f"{each:<16}{summary}")
    if name not in ("", "-h", "--help"):
        sys.exit(f"There is no benchmark {name}.")


main(*sys.argv[1:])
