"""`earmark embed`."""

from typing import Annotated, Literal

from earmark_cli import arguments, loading
from earmark_cli.failures import plain_errors

EmbedFormat = Literal["jsonl", "json", "csv", "parquet", "npz"]


def embed(
    paths: arguments.Paths,
    model: loading.ModelName = "voice",
    output_format: Annotated[EmbedFormat | None, arguments.format_option(EmbedFormat)] = None,
    output: arguments.Output = None,
    overwrite: arguments.Overwrite = False,
    ray: arguments.Ray = None,
    exact: loading.Exact = False,
    device: loading.Device = "auto",
    threads: loading.Threads = None,
    trust_remote_code: loading.TrustRemoteCode = False,
) -> None:
    """Give each file a vector, for search, clustering or a classifier of your own.

    \b
    Examples:
      earmark embed clip.wav
      earmark embed clips/ --output vectors.npz
    """
    from earmark.archive.job import Job
    from earmark_cli.plan import make_plan
    from earmark_cli.running import Extras, carry_out

    with plain_errors():
        plan = make_plan(paths, output_format, EmbedFormat, output, overwrite)
        loaded = loading.open_model(model, trust_remote_code, exact=exact, device=device, threads=threads)
        carry_out(Job([loaded], "embed"), plan, Extras(ray))
