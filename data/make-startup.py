#!/usr/bin/env python3
"""Writes startup.ld, which has the linker put the code that runs at start-up in one place.

usage: cargo rustc --release --bin pi -- -C strip=none && data/make-startup.py target/release/pi

It needs Linux, valgrind and nm. A list that is out of date costs memory and nothing else.
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HEAD = "/* Made by make-startup.py. */\nSECTIONS { .text.startup_path : { *libmlua_sys*:*(.text*) *(\n"
TAIL = ") } } INSERT AFTER .text;\n"
MODELS = 'providers.a = { baseUrl = "http://127.0.0.1:1", api = "openai-completions", models = [{ id = "a" }] }'
# A prefix stands for all its functions if it brings no more than this many bytes that do not run.
SPARE = 500


def executed(binary: str) -> set[str]:
    """The functions that run from launch, through a key, to a quit."""
    with tempfile.TemporaryDirectory() as home:
        agent, trace = Path(home, ".pi/agent"), Path(home, "trace")
        agent.mkdir(parents=True)
        (agent / "models.toml").write_text(MODELS)
        (agent / "settings.json").write_text('{"defaultProvider": "a", "defaultModel": "a"}')
        env = {"HOME": home, "PATH": os.defpath, "PI_OFFLINE": "1", "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        options = ["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={trace}"]
        ours, theirs = pty.openpty()
        subprocess.run(["stty", "rows", "40", "cols", "120"], stdin=theirs, check=True)
        child = subprocess.Popen(["valgrind", *options, binary], cwd=home, env=env, stdin=theirs, stdout=theirs)
        for key in (b"x", b"\x7f", b"\x04", b""):
            while select.select([ours], [], [], 5)[0]:
                os.read(ours, 1 << 16)
            os.write(ours, key)
        child.wait(60)
        return set(re.findall(r"^fn=([^'\n]+)", trace.read_text(), re.MULTILINE))


def prefixes(symbol: str) -> list[str]:
    """Its name cut after each part of its path, shortest first, without the hashes that change from build to build."""
    if symbol.startswith("_R"):  # the standard library, whose names hold the compiler's version
        return ["_R"]
    found, end = [], len("_ZN")
    while (part := re.match(r"\d+", symbol[end:])) and not re.match(r"17h[0-9a-f]{16}E", symbol[end:]):
        end += part.end() + int(part[0])
        found.append(symbol[:end])
    return found


def main() -> None:
    binary = os.path.abspath(sys.argv[1])
    ran = executed(binary)
    table = subprocess.run(["nm", "--print-size", binary], capture_output=True, text=True, check=True).stdout
    sizes = {name: int(size, 16) for size, name in re.findall(r"^\w+ (\w+) [tT] ((?:_ZN|_R).+)$", table, re.MULTILINE)}
    needed = {prefixes(name)[-1] for name in ran & sizes.keys()}
    spare: dict[str, int] = defaultdict(int)
    for name, size in sizes.items():
        for prefix in prefixes(name):
            spare[prefix] += 0 if prefixes(name)[-1] in needed else size
    chosen = {min(prefixes(name), key=lambda it: max(spare[it], SPARE)) for name in ran & sizes.keys()}
    Path(__file__).with_name("startup.ld").write_text(HEAD + "".join(f".text*.{it}*\n" for it in sorted(chosen)) + TAIL)


if __name__ == "__main__":
    main()
