"""Results to stdout; warnings and progress to stderr."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click
import msgspec

if TYPE_CHECKING:
    from rich.progress import Progress

    from pi_ledger.views.document import Document

_PROGRESS_AFTER_SECONDS = 0.4


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def show(document: "Document") -> None:
    import shutil

    from pi_ledger.views.terminal import render

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = render(document, shutil.get_terminal_size((120, 24)).columns, colour)
    encoding = sys.stdout.encoding
    click.echo(text.encode(encoding, "replace").decode(encoding))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        from pi_ledger.views.document import printable

        click.echo(f"warning: {printable(warning)}", err=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal's stderr, once the work has proved long."""
    start = time.monotonic()
    bar: Progress | None = None

    def report(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - start > _PROGRESS_AFTER_SECONDS and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(label)
        if bar:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield report
