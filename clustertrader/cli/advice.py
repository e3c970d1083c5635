"""Messages give advice in Python's words. On the command line it is shown as options."""

import re

import click

_KEYWORD = re.compile(r"`(\w+)=([^`]*)`")


def as_options(message: str) -> str:
    """Turn `sectors=` into --sectors, `date_order="dmy"` into --date-order dmy, and `sp500=True` into --sp500.

    A keyword that no command has an option for is a SPEC's key, and stays.
    """
    if "`" not in message:
        return message
    context = click.get_current_context(silent=True)
    flags = {} if context is None else _flags(context.find_root().command, context) | _flags(context.command, context)

    def option(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in flags:
            return match[0]
        if value == "False":
            return flags[name].replace("--", "--no-")
        plain = re.sub(r"""[{}"'\[\] ]""", "", value.replace(": ", "=")).replace("None", "none")
        return flags[name] if value in ("", "True") else f"{flags[name]} {plain}"

    return _KEYWORD.sub(option, message)


def _flags(command: click.Command, context: click.Context) -> dict[str, str]:
    options = [option for option in command.get_params(context) if isinstance(option, click.Option)]
    flags = {str(option.name): option.opts[0] for option in options}
    for inner in getattr(command, "commands", {}).values():
        flags |= _flags(inner, context)
    return flags
