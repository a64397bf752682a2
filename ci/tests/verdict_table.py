"""Usage: verdict_table.py SPLIT.json EMULATED.json TABLE

Writes each case's verdict and kinds of error finding on both providers, and fails if they differ.
"""

import json
import pathlib
import sys

BUILD = "2.11.0"  # That of fixtures/emulated/verdicts.tsv.
HEADING = "case\tsplit\tits findings\temulated\tits findings"

Judgement = tuple[str, str]


def judgements(results: list[dict]) -> dict[str, Judgement]:
    def kinds(result: dict) -> str:
        errors = {one["kind"] for one in result["findings"] if one["severity"] == "error"}
        return ",".join(sorted(errors)) or "-"

    return {result["case"]: (result["verdict"], kinds(result)) for result in results}


def on_split(table: pathlib.Path) -> dict[str, Judgement]:
    rows = [line.split("\t") for line in table.read_text().splitlines()[1:]]
    return {row[0]: (row[1], row[2]) for row in rows}


def differences(split: dict[str, Judgement], emulated: dict[str, Judgement]) -> list[str]:
    both = sorted(split.keys() & emulated.keys())
    shared = [case for case in both if "skip" not in (split[case][0], emulated[case][0])]
    assert len(shared) >= 40, f"expected most of the library on both providers, got {shared}"
    return [
        f"{case}: {split[case]} on split, {emulated[case]} emulated"
        for case in shared
        if split[case] != emulated[case]
    ]


def main(*paths: pathlib.Path) -> None:
    reports = [json.loads(path.read_text()) for path in paths[:2]]
    assert [report["provider"] for report in reports] == ["split", "emulated"]
    assert reports[0]["torch"] == reports[1]["torch"]
    split, emulated = (judgements(report["results"]) for report in reports)
    rows = ["\t".join((case, *split[case], *emulated[case])) for case in sorted(split)]
    paths[2].write_text("\n".join([HEADING, *rows, ""]))
    sys.exit("\n".join(differences(split, emulated)) or 0)


if __name__ == "__main__":
    main(*map(pathlib.Path, sys.argv[1:]))
