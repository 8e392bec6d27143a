"""The program's entry. A worker process imports this file again, so it imports nothing until it is called."""

import gc

# Starting makes about this many objects and no garbage, and looking for some takes a tenth of a short run.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    from earmark_cli.main import app

    try:
        app(prog_name="earmark")
    finally:
        gc.freeze()  # Python would search everything once more as it ends.


if __name__ == "__main__":
    main()
