"""Simulates training scripts, and checks that their logs give back the numbers that they logged.

Exits with 1 if the share of studies that are right and clean is below --at-least.
"""

from __future__ import annotations

import argparse
import logging
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tools.simulate import ways
from tools.simulate.judge import WRONG, judge
from tools.simulate.script import Script

_CHOICES = {**ways.WIDE, "form": dict.fromkeys(ways.WIDE_FORMS), "counter": ways.COUNTERS}


def _choice(text: str) -> tuple[str, str]:
    factor, _, way = text.partition("=")
    if way not in _CHOICES.get(factor, ()):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(_CHOICES.get(factor, _CHOICES))}")
    return factor, way


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tools.simulate", description=__doc__)
    add = parser.add_argument
    add("--studies", type=int, default=400)
    add("--first", type=int, default=0, help="the first study's number")
    add("--wide", action="store_true", help="draw from many more ways of printing")
    add("--only", type=_choice, action="append", default=[], metavar="FACTOR=WAY")
    add("--show", type=int, metavar="N", help="only study N, with its faults")
    add("--verbose", action="store_true", help="list the faults of every study")
    add("--keep", type=Path, metavar="DIR", help="where to leave the files")
    add("--at-least", type=float, default=0.97, help="the share that must be right and clean")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(arguments)
    numbers = range(args.first, args.first + args.studies) if args.show is None else [args.show]
    scripts = {number: Script(number, wide=args.wide) for number in numbers}
    scripts = {n: s for n, s in scripts.items() if set(args.only) <= s.factors.items()}
    if not scripts:
        parser.error("no study is chosen")
    drawn, good, right, faulty = Counter(), Counter(), 0, []
    with tempfile.TemporaryDirectory() as scratch:
        for number, script in scripts.items():
            faults = judge(script, (args.keep or Path(scratch)) / f"study{number}")
            right += all(fault.kind != WRONG for fault in faults)
            drawn.update(script.factors.items())
            if faults:
                faulty.append(number)
            else:
                good.update(script.factors.items())
            if args.show is not None or (args.verbose and faults):
                print(number, *(f"{factor}={way}" for factor, way in script.factors.items()))
                print(*(f"    {kind}: {what}\n" for kind, what in faults), sep="", end="")
    for factor in dict.fromkeys(factor for factor, _ in drawn) if args.show is None else ():
        own = sorted(key for key in drawn if key[0] == factor)
        print(f"{factor:11}", ", ".join(f"{key[1]} {good[key]}/{drawn[key]}" for key in own))
    print("faulty:", *faulty[:30])
    clean = len(scripts) - len(faulty)
    print(f"of {len(scripts)} studies, {right} are right and {clean} also clean")
    return int(clean < args.at_least * len(scripts))


if __name__ == "__main__":
    logging.getLogger("tb_multiformat").setLevel(logging.ERROR)
    sys.exit(main())
