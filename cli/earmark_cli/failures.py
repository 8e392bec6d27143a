"""Errors as one line on standard error, and an exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

FAILED = 1
WRONG_CALL = 2


def complain(message: str) -> None:
    from earmark.writers.report import printable

    print(f"earmark: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    from earmark import EarmarkError, ModelNotFoundError, OptionError

    try:
        yield
    except BrokenPipeError:
        raise  # Typer ends quietly on it.
    except (EarmarkError, OSError) as error:
        complain(str(error))
        raise typer.Exit(WRONG_CALL if isinstance(error, OptionError | ModelNotFoundError) else FAILED) from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Goes around the imports of a command whose libraries are optional."""
    try:
        yield
    except ModuleNotFoundError as error:
        complain(f'this needs {error.name}: in earmark\'s source folder, run `pip install ".[{extra}]"`')
        raise typer.Exit(FAILED) from error
