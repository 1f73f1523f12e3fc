"""Runs work in child processes, so that a crash costs one item and not the whole run."""

import multiprocessing
from dataclasses import dataclass

FORKING = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Crash:
    exit_code: int
    activity: str


def work_through(function, items, pipe, activity):
    def progress(text):
        activity.value = text.encode()[:200]

    for item in items:
        pipe.send(function(item, progress))


def map_apart(function, items):
    """Yields function(item, progress) for each item, or a Crash with the last progress(text)."""
    done = 0
    while done < len(items):
        receiver, sender = FORKING.Pipe(duplex=False)
        activity = FORKING.RawArray("c", 256)
        arguments = (function, items[done:], sender, activity)
        child = FORKING.Process(target=work_through, args=arguments)
        child.start()
        sender.close()
        while done < len(items):
            done += 1
            try:
                yield receiver.recv()
            except EOFError:
                child.join()
                yield Crash(child.exitcode, activity.value.decode())
                break
        child.join()
