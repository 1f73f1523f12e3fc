"""Run PyTorch's own samples (op_db and module_db) through litevm's operators, and compare.

Each sample runs through every overload that it fits, in-place and `out` forms included. A float32
one runs strided and channels-last as well.
"""

import argparse
import collections
import fnmatch
import functools
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import reference  # noqa: F401 (it must set PyTorch up)

# isort: split
import torch

from binding import sampled_names, torch_schemas
from compared import is_tensor_operator, record_compared
from harvest import Samples
from isolation import FORKING, Crash, map_apart
from known_differences import known_differences
from litevm import _native
from replay import Tally, replay

REQUIRED_SHARE = 0.99


def replay_batch(overloads, samples, everything):
    calls_of = functools.lru_cache(8)(samples.of)

    def run(overload, progress):
        names = sampled_names(overload.partition(".")[0])
        calls = [call for name in names for call in calls_of(name)]
        return replay(overload, calls, everything, progress)

    tallies = dict(zip(overloads, map_apart(run, overloads), strict=True))
    for overload, crash in tallies.items():
        if isinstance(crash, Crash):
            failure = f"crashed: exit code {crash.exit_code} in {crash.activity}"
            tallies[overload] = Tally(failures=[failure])
    return tallies


def replay_all(overloads, samples, options):
    batches = [overloads[start : start + 40] for start in range(0, len(overloads), 40)]
    run = functools.partial(replay_batch, samples=samples, everything=options.all)
    with ProcessPoolExecutor(options.jobs, FORKING) as pool:
        return {name: tally for batch in pool.map(run, batches) for name, tally in batch.items()}


def report(tallies, shown):
    """Prints the failures, and returns how many there are of each reason; None is no reason."""
    differences = known_differences()
    counts = collections.Counter()
    for overload, tally in tallies.items():
        unexplained = collections.defaultdict(list)
        for failure in tally.failures:
            known = next((each for each in differences if each.covers(overload, failure)), None)
            counts[known and known.reason] += 1
            if known is None:
                unexplained[failure.partition(":")[0]].append(failure)
        for failures in unexplained.values():
            for failure in failures[:shown]:
                print(f"FAIL {overload} ({len(failures)} like it): {failure[:600]}")
    return counts


def print_absent(samples, overloads):
    present = {overload.partition(".")[0] for overload in overloads}
    for name in sorted(set(samples.names()) - present):
        sources = {call.source for call in samples.of(name) if "inside " not in call.source}
        if sources:
            print(name, "from", ", ".join(sorted(sources)[:3]))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these, such as add or 'linalg_*'")
    parser.add_argument("--all", action="store_true", help="every sample, not the seeded subset")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--show", type=int, default=1, help="failures to print of each kind")
    parser.add_argument("--absent", action="store_true", help="list sampled operators not built")
    return parser.parse_args()


def is_named(overload, patterns):
    bare = overload.partition("::")[2]
    name = bare.partition(".")[0]
    forms = (overload, bare, name, name.removesuffix("_"))
    return any(fnmatch.fnmatchcase(form, pattern) for form in forms for pattern in patterns)


def main():
    options = parse_options()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    samples = Samples(options.all)
    overloads = list(filter(is_tensor_operator, _native.operator_names()))
    if options.absent:
        print_absent(samples, overloads)
        return 0
    overloads = [each for each in overloads if is_named(each, options.names or ["*"])]
    sampled = [each for each in overloads if each in torch_schemas()]
    tallies = replay_all(sampled, samples, options)

    counts = report(tallies, options.show)
    compared = {name for name, tally in tallies.items() if tally.results}
    if options.names:
        print("Unsampled:", *sorted(set(overloads) - compared))
    else:
        record_compared("samples", compared)
    for reason, count in counts.most_common():
        print(f"{count:6} {reason or 'FAILED, with no listed reason'}")
    results, errors = (
        sum(getattr(t, kind) for t in tallies.values()) for kind in ("results", "errors")
    )
    share = (results + errors) / max(1, results + errors + counts.total())
    print(
        f"{len(compared)} overloads: {results} results and {errors} errors agree, "
        f"{counts.total()} calls differ ({share:.2%} pass)"
    )
    return 1 if counts[None] or (share < REQUIRED_SHARE and not options.names) else 0


if __name__ == "__main__":
    sys.exit(main())
