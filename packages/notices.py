"""Prints the licences of the crates in a build, and fails if one is not on the list.

Usage: notices.py TARGET-TRIPLE
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}
NOTICE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def crates(target: str) -> list[dict[str, Any]]:
    """Those that the program needs, with build scripts' own, since some of them carry C sources."""
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--all-features"]
    graph = json.loads(subprocess.check_output([*command, f"--filter-platform={target}"]))
    edges = {node["id"]: node["deps"] for node in graph["resolve"]["nodes"]}
    needed, unvisited = set(), [graph["resolve"]["root"]]
    while unvisited:
        for edge in edges[unvisited.pop()]:
            if edge["pkg"] not in needed and any(use["kind"] != "dev" for use in edge["dep_kinds"]):
                needed.add(edge["pkg"])
                unvisited.append(edge["pkg"])
    return [crate for crate in graph["packages"] if crate["id"] in needed]


def is_allowed(expression: str) -> bool:
    """Judges an SPDX expression, from its innermost parentheses outwards."""
    if group := re.search(r"\(([^()]*)\)", expression):
        return is_allowed(expression.replace(group[0], "MIT" if is_allowed(group[1]) else "none"))
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in it.split(" AND ")) for it in choices)


def notices(folder: Path) -> list[str]:
    files = sorted(path for path in folder.rglob("*") if NOTICE_FILE.match(path.name))
    texts = [path.read_text(errors="replace") for path in files if path.is_file()]
    # Lua keeps its licence at the end of its header.
    for header in folder.glob("lua-5.1*/lua.h"):
        text = header.read_text()
        texts.append(text[text.rindex("* Copyright (C)") : text.rindex("#endif")])
    return texts


def main() -> None:
    print("Ruddle is built with the following software.")
    for crate in crates(sys.argv[1]):
        name, licence = f"{crate['name']} {crate['version']}", crate["license"] or "none"
        if not is_allowed(licence):
            sys.exit(f"{name} has a licence that is not on the list: {licence}")
        print(f"\n{'=' * 80}\n{name} ({licence})", *crate["authors"], sep="\n")
        for text in notices(Path(crate["manifest_path"]).parent):
            print(f"\n{text.strip()}")


if __name__ == "__main__":
    main()
