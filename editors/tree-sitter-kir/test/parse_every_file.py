"""Holds the grammar against the server's parser, on every `.kir` file under the given folders.

Run it in the grammar's folder.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

SKIPPED_FOLDERS = {"target", "node_modules"}
TIMEOUT_SECONDS = 120


def find_files(root):
    for folder, folders, names in os.walk(root):
        folders[:] = [it for it in folders if it not in SKIPPED_FOLDERS and not it.startswith(".")]
        yield from (Path(folder, name).resolve() for name in names if name.endswith(".kir"))


def run(*command):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )


def has_syntax_error(path):
    checked = run("warpsight", "check", "--format", "json", path)
    (report,) = json.loads(checked.stdout)["files"]
    return any(diagnostic["code"] == "syntax" for diagnostic in report["diagnostics"])


def complaint(path):
    parsed = run("tree-sitter", "parse", path)
    has_tree = parsed.stdout.startswith(("(source_file", "(ERROR"))
    if parsed.returncode not in (0, 1) or not has_tree:
        return f"{path} gives no tree: {parsed.stderr}"
    # The status is 1 for a tree with an ERROR or MISSING node, which the last line names.
    if parsed.returncode == 1 and not has_syntax_error(path):
        return parsed.stdout.splitlines()[-1]
    return None


def main():
    paths = sorted(path for root in sys.argv[1:] for path in find_files(root))
    if not paths:
        sys.exit("found no .kir file")
    complaints = list(filter(None, map(complaint, paths)))
    if complaints:
        sys.exit("\n".join(complaints))
    print(f"The grammar reads all {len(paths)} .kir files.")


if __name__ == "__main__":
    main()
