"""What the commands share: flags from dataclasses, quick help, and one plain line for an error."""

import dataclasses
import os
import signal
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from absl import flags

from wcell_tf.errors import UserError


def run(main: Callable[..., int | None], usage: str | None, *option_types: type) -> None:
    """Call `main(arguments, *options)`, with each options dataclass filled from the command line."""
    # Unwinding removes half-written outputs, which the default action of SIGTERM would leave.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        if {"-h", "--help"} & set(sys.argv):
            print(
                usage,
                "flags:" + _flags(option_types).get_help().partition("\n\nabsl.flags:")[0].split(":", 1)[1],
                sep="\n",
            )
            return
        sys.exit(main(*parse(sys.argv[1:], *option_types)))
    except flags.Error as error:
        report(error)
        sys.exit(2)
    except BrokenPipeError:
        sys.exit(1)
    except (UserError, OSError) as error:
        report(error)
        sys.exit(1)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


def parse(line: list[str], *option_types: type) -> tuple:
    """The arguments that are not flags, and then each options dataclass."""
    values = _flags(option_types)
    arguments = values(["", *line])[1:]
    return arguments, *(_fill(option_type, values) for option_type in option_types)


def report(error: Exception) -> None:
    print("error:", " ".join(str(error).split()), file=sys.stderr)


def _flags(option_types: tuple[type, ...]) -> flags.FlagValues:
    values = flags.FlagValues()
    values.set_gnu_getopt()
    for option_type in option_types:
        _define(option_type, values)
    return values


def _define(option_type: type, values: flags.FlagValues) -> None:
    for field in dataclasses.fields(option_type):
        kind: Any = typing.get_args(field.type)[0] if typing.get_origin(field.type) in _UNIONS else field.type
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        common: dict[str, Any] = {"flag_values": values, "module_name": "command", "help": field.metadata["help"]}
        if typing.get_origin(kind) is typing.Literal:
            flags.DEFINE_enum(field.name, typing.cast(str, default), typing.get_args(kind), **common)
            continue
        if kind in (int, float):
            common |= {bound: field.metadata[bound] for bound in ("lower_bound", "upper_bound")}
        _DEFINERS[typing.get_origin(kind) or kind](field.name, default, **common)


def _fill(option_type: type, values: flags.FlagValues) -> Any:
    parsed = {field.name: values[field.name].value for field in dataclasses.fields(option_type)}
    return option_type(**{name: tuple(value) if isinstance(value, list) else value for name, value in parsed.items()})


_UNIONS = (types.UnionType, typing.Union)
_DEFINERS: dict[Any, Callable] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_list,
}
