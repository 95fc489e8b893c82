#!/usr/bin/env python3
"""Writes catalog/VENDOR.jsonl, one model a line, for each vendor of vendors.txt.

usage: npm pack @earendil-works/pi-ai && tar xf earendil-works-pi-ai-*.tgz && data/make-catalog.py package
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FIELDS = ["id", "name", "api", "baseUrl", "reasoning", "input", "cost", "contextWindow", "maxTokens"]
FIELDS += ["thinkingLevelMap", "headers", "compat"]


def switches() -> set[str]:
    """The compat keys that the code reads."""
    source = (HERE.parent / "src/provider/model.rs").read_text()
    fields = re.findall(r"pub (\w+):", source.split("struct Compat {")[1].split("\n}")[0])
    return {re.sub(r"_(.)", lambda match: match[1].upper(), field) for field in fields}


def row(model: dict[str, Any], api: str, base_url: str, known: set[str]) -> dict[str, Any]:
    """A model without the fields that its vendor's line, or the defaults, already give."""
    model["compat"] = {key: value for key, value in model.get("compat", {}).items() if key in known}
    model["cost"] = {key: value for key, value in model["cost"].items() if value and key != "imageOutput"}
    # These vendors' addresses depend on the user's region or resource, not on the model.
    if "{" in base_url or "{" in model["baseUrl"]:
        del model["baseUrl"]
    implied = {"api": api, "baseUrl": base_url, "input": ["text"], "name": model["id"]}
    return {key: model[key] for key in FIELDS if model.get(key) and model[key] != implied.get(key)}


def main(package: Path) -> None:
    known = switches()
    for line in (HERE / "vendors.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        vendor, _, api, base_url, _, default, _ = (field.strip() for field in line.split("|"))
        if not default:
            continue
        by_api = json.loads((package / f"dist/providers/data/{vendor}.json").read_text())
        models = [model for group in by_api.values() for model in group.values() if model["type"] == "chat"]
        rows = sorted((row(model, api, base_url, known) for model in models), key=lambda model: model["id"])
        assert any(model["id"] == default for model in rows), f"{vendor} no longer has {default}"
        text = "".join(json.dumps(model, separators=(",", ":"), ensure_ascii=False) + "\n" for model in rows)
        (HERE / f"catalog/{vendor}.jsonl").write_text(text)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
