"""Giving a command an option for each field of its job's settings."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import typer

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from leafscope.core.settings import Settings

Command = Callable[..., None]
_FILE_HELP = "A TOML file of these options, such as `confidence = 0.4`. An option given here wins."
_METAVARS = {float: "NUMBER", int: "INTEGER", Path: "PATH"}


def with_settings(
    model: "type[Settings]", *, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Replace the command's parameter `settings` by the model's fields, and by `--settings FILE`.

    A field's `json_schema_extra` may hold a `metavar` and an `envvar`, and its alias is the
    option's name. Values reach the model as they were typed, so that it alone judges them.
    """

    def decorate(command: Command) -> Command:
        fields = {name: field for name, field in model.model_fields.items() if name not in without}

        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            values = {
                name: value for name in fields if (value := given.pop(name)) not in (None, [])
            }
            command(settings=model.load(given.pop("settings"), **values), **given)

        own = inspect.signature(command).parameters
        parameters = [each for name, each in own.items() if name != "settings"]
        options = {name: _option(name, field) for name, field in fields.items()}
        options["settings"] = Annotated[Path | None, typer.Option(help=_FILE_HELP)]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in options.items()
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def _option(name: str, field: "FieldInfo") -> Any:
    kind, default = field.annotation, field.get_default(call_default_factory=True)
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    flag = "--" + (field.alias or name).replace("_", "-")
    extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    about: dict[str, Any] = {"help": field.description, "show_default": False, **extra}
    if kind is bool:
        return Annotated[bool | None, typer.Option(f"{flag}/--no-{flag[2:]}", **about)]
    if isinstance(default, str | int | float | Path):
        about["help"] = f"{field.description} Default: {default}."
    choices = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else None
    about.setdefault("metavar", choices or _METAVARS.get(kind, "TEXT"))  # type: ignore[arg-type]
    is_repeated = get_origin(kind) is list or ... in get_args(kind)
    return Annotated[list[str] | None if is_repeated else str | None, typer.Option(flag, **about)]
