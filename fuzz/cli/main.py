"""The `regfuzz` command, and its exit status."""

import os
import signal
import sys
import traceback

import click

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.cli import compare, files, report, run, targets, zoo

BAD_INPUT, INTERNAL_ERROR = 2, 3


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="regfuzz")
@click.option("--fault", metavar="NAME", help="Plant one of the zoo's faults first, to see what a finding is like.")
def regfuzz(fault: str | None) -> None:
    """Fuzz register allocators, scratch-register pools and compilers.

    Exit status: 0 nothing found, 1 a finding, 2 bad usage or input, 3 regfuzz itself failed.
    """
    if fault is not None:
        from regfuzz.fuzz.zoo.catalogue import fault_named
        from regfuzz.fuzz.zoo.fault import plant

        plant(fault_named(fault))


for command in (
    run.run,
    files.replay,
    files.shrink,
    files.show,
    report.report,
    zoo.zoo,
    compare.compare,
    targets.targets,
):
    regfuzz.add_command(command)


def _remedy(error: click.UsageError) -> str:
    """What would be right, where click only says what is wrong."""
    unknown = isinstance(error, click.NoSuchOption)
    if error.ctx is None or not (unknown or "unexpected extra argument" in error.message):
        return ""
    name, parameters = error.ctx.command_path, error.ctx.command.get_params(error.ctx)
    if isinstance(error, click.NoSuchOption) and error.option_name == "--fault":
        return f"--fault goes before the command: regfuzz --fault NAME {error.ctx.info_name}"
    arguments = [each.human_readable_name for each in parameters if isinstance(each, click.Argument)]
    options = [max(each.opts, key=len) for each in parameters if isinstance(each, click.Option)]
    return f"`{name}` takes {' '.join(arguments) or 'no argument'}, and the options {', '.join(options)}."


def _in_words(error: Exception) -> str:
    if not isinstance(error, OSError) or error.filename is None:
        return str(error)
    in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
    return f"{error.filename}: {'a file is where a folder is needed' if in_the_way else error.strerror}"


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = regfuzz.main(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        if isinstance(error, click.UsageError) and (remedy := _remedy(error)):
            click.echo(remedy, err=True)
        status = BAD_INPUT
    except click.Abort:
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    except (InputError, OSError) as error:
        click.echo(f"regfuzz: {_in_words(error)}", err=True)
        status = BAD_INPUT
    except Exception:
        click.echo(f"regfuzz itself failed:\n{traceback.format_exc()}", err=True)
        status = INTERNAL_ERROR
    sys.exit(status)
