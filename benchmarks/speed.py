"""Every speed target, each job beside its peer in the same run with equal threads.

python -m benchmarks.speed SUITE [--only JOB ...] [--threads N] [--quick]
"""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

from benchmarks import jobs
from benchmarks.harness import THREAD_SETTINGS, Measurement


def row(found: Measurement) -> str:
    peer = ratio = target = ""
    if found.ratio is not None:
        peer, ratio = f"{found.peer}: {found.peer_seconds:.3g} s", f"{found.ratio:.2f}x"
    if found.target is not None and found.ratio is not None:
        target = f"{found.target:.2g}x" + ("" if found.ratio >= found.target else ", missed")
    return f"| {found.job} | {found.seconds:.3g} s | {peer} | {ratio} | {target} | {found.remark} |"


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a folder of CSV tables, each with its target last")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that the jobs run")
    arguments = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(arguments.threads)))
    print("| Job | Ours | Peer | Ratio | Target | Remarks |\n|---|---|---|---|---|---|")
    for name in arguments.only:
        job = importlib.import_module(f"benchmarks.jobs.{name}")
        for found in job.run(arguments.suite, arguments.threads, arguments.quick):
            print(row(found), flush=True)


if __name__ == "__main__":
    main()
