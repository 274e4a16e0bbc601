#!/usr/bin/env python3
"""Write src/engine/x86/cost_table.inc to standard output, from LLVM 19's model of Zen 4.

Needs llvm-19, gcc and libzydis-dev. costs/forms.c lists the forms of instructions, and llvm-mca gives
each one's reciprocal throughput and latency. Where the model has only a placeholder, the figures below
stand in; costs/measure.c measured them on a virtual AMD EPYC of the Zen 3 generation.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ANY_OPERANDS, ANY_WIDTH = "*", 0


class Form(NamedTuple):
    mnemonic: str
    operands: str
    width: int


class Cost(NamedTuple):
    """In hundredths of a cycle."""

    throughput: int
    latency: int


def for_sizes(name: str, cost: int) -> dict[str, int]:
    return {name + size: cost for size in "bwdq"}


# These do not overlap each other, so the latency is the reciprocal throughput.
LOCKED = {**dict.fromkeys("adc add and btc btr bts dec inc neg not or sbb sub xor".split(), 700),
          "xadd": 800, "xchg": 800, "cmpxchg": 900, "cmpxchg8b": 1500, "cmpxchg16b": 1500}
MEASURED = {"mfence": 6100, "pause": 7600, "rdtsc": 3600, "rdtscp": 6900, "syscall": 96000}
STRING = 300  # With no prefix.
# With a rep prefix. A copy or a fill has no such cost in truth: see probes/simulation/string_cost.c.
ITERATIONS = {**for_sizes("movs", 100), **for_sizes("stos", 100), **for_sizes("lods", 200),
              **for_sizes("cmps", 300), **for_sizes("scas", 200)}
GATHERED_LANE = 120


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def list_forms(scratch: Path) -> dict[Form, list[str]]:
    """The bytes of the first encoding of each form."""
    run("gcc", "-O2", f"-I{HERE.parent}/src", HERE / "costs/forms.c", "-lZydis", "-o", scratch / "forms")
    forms: dict[Form, list[str]] = {}
    lines = [line.split(",") for line in run(scratch / "forms").splitlines()]
    # The model has worse figures for the short encodings that only rax has.
    for mnemonic, operands, width, _, code in sorted(lines, key=lambda fields: fields[3]):
        forms.setdefault(Form(mnemonic, operands, int(width)), code.split())
    return forms


def disassemble(encodings: list[list[str]], scratch: Path) -> dict[int, str]:
    """LLVM's text for each encoding that it reads as one instruction."""
    (scratch / "bytes.s").write_text("".join(f"form{i}: .byte {','.join(code)}\n"
                                             for i, code in enumerate(encodings)))
    run("llvm-mc-19", "-filetype=obj", scratch / "bytes.s", "-o", scratch / "bytes.o")
    listing = run("llvm-objdump-19", "-dz", "--no-show-raw-insn", "--no-leading-addr", scratch / "bytes.o")
    found = re.findall(r"<form(\d+)>:\n\s+(\w[^<#\n]*).*\n(?:\s+#.*\n)*(?=\n|\Z)", listing)
    return {int(number): text for number, text in found}


def ask_model(texts: dict[int, str], scratch: Path) -> dict[int, Cost]:
    (scratch / "forms.s").write_text("".join(f"# LLVM-MCA-BEGIN {number}\n{text}\n# LLVM-MCA-END\n"
                                             for number, text in texts.items()))
    report = run("llvm-mca-19", "-mcpu=znver4", "-instruction-tables", "-resource-pressure=false",
                 "-skip-unsupported-instructions=any", scratch / "forms.s")
    costs = {}
    for region in report.split("Code Region - ")[1:]:
        if row := re.search(r"Instructions:\n *\d+ +(\d+) +([\d.]+)", region):
            costs[int(region.split()[0])] = Cost(round(100 * float(row[2])), 100 * int(row[1]))
    return costs


def lanes_of(form: Form) -> int:
    """A gather's mnemonic ends in the sizes of its indexes and of its elements."""
    index, element = re.findall(r"(?:gather|scatter)([dq])(\w+)", form.mnemonic)[0]
    return form.width // (64 if index == "q" or element in ("q", "pd") else 32)


def corrected(form: Form, cost: Cost, nop: Cost) -> Cost:
    if form.mnemonic in MEASURED:
        return Cost(MEASURED[form.mnemonic], MEASURED[form.mnemonic])
    if form.mnemonic in ITERATIONS and not form.operands:
        return Cost(STRING, STRING)
    if re.match(r"vp?(gather|scatter)[dq]", form.mnemonic):
        lanes = GATHERED_LANE * lanes_of(form)
        return Cost(max(cost.throughput, lanes), cost.latency + lanes)
    return nop if form.mnemonic.startswith("endbr") else cost


def merged(costs: dict[Form, Cost]) -> dict[Form, Cost]:
    """The forms of one mnemonic, with wildcards wherever that changes no cost."""
    if len(set(costs.values())) == 1:
        return {Form(form.mnemonic, ANY_OPERANDS, ANY_WIDTH): cost for form, cost in costs.items()}
    rows = {}
    for form, cost in costs.items():
        same = all(costs[other] == cost for other in costs if other.operands == form.operands)
        rows[form._replace(width=ANY_WIDTH) if same else form] = cost
    return rows


def row(prefix: str, form: Form, cost: Cost) -> str:
    return (f'COST({form.mnemonic.upper()}, {prefix}, "{form.operands}", {form.width}, '
            f"{cost.throughput}, {cost.latency})")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        encodings = list_forms(Path(scratch))
        modelled = ask_model(disassemble(list(encodings.values()), Path(scratch)), Path(scratch))
    costs = {form: modelled[i] for i, form in enumerate(encodings) if i in modelled}
    by_mnemonic: dict[str, dict[Form, Cost]] = defaultdict(dict)
    for form in sorted(costs):
        by_mnemonic[form.mnemonic][form] = corrected(form, costs[form], costs[Form("nop", "", 0)])

    print("// Written by bench/instruction_costs.py, mostly from the Zen 4 scheduling model of LLVM 19.")
    print("// Mnemonic, prefix, operands (* for any), width (0 for any), reciprocal throughput, latency.")
    for mnemonic, forms in by_mnemonic.items():
        for prefix, table in ("LOCK", LOCKED), ("REP", ITERATIONS):
            if cost := table.get(mnemonic):
                print(row(prefix, Form(mnemonic, ANY_OPERANDS, ANY_WIDTH), Cost(cost, cost)))
        print(*(row("NONE", *entry) for entry in merged(forms).items()), sep="\n")


if __name__ == "__main__":
    main()
