"""The seven questions of `tailroom new`. Nothing is written until the last is answered."""

import os
from collections.abc import Callable
from typing import TypeVar

from rich.console import Console
from rich.prompt import Confirm, Prompt
from rich.text import Text

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.join.agents.local_model.spawn import DEFAULT_NAME, DEFAULT_URL
from tailroom.join.room.create import templates
from tailroom.join.room.create.plan import RoomPlan
from tailroom.mqtt import broker_url

_T = TypeVar("_T")
_STEPS = ("Name", "Place", "Route", "Invitees", "Local model", "Template", "Confirm")
_ROUTES = {
    "local": "only this machine, or a folder that you already share",
    "direct": "guests connect to this machine",
    "mqtt": "also through a broker, for guests who cannot reach this machine",
    "folder": "also through a shared folder, when the network is out",
}
_console = Console(highlight=False, markup=False, emoji=False)


def complete(plan: RoomPlan) -> bool:
    """Fills in the plan, whose fields are the defaults. False if the person backs out."""
    _console.print("A new room. Enter takes the answer in parentheses, and Ctrl-C stops.")
    _step("Name")
    plan.name = _ask("What is the room called?", plan.name, names.safe_label)
    _step("Place")
    plan.folder = _ask("Which folder holds its file?", plan.folder, _usable_folder)
    _step("Route")
    route = _choose("How do members reach it?", _ROUTES)
    plan.host = route != "local"
    if route == "mqtt":
        plan.mqtt = _ask("The broker's URL", "", broker_url.checked)
    elif route == "folder":
        plan.shared_folder = _ask("The shared folder", "", _existing_folder)
    _step("Invitees")
    plan.invitees = _ask("Who is invited? Names, with spaces between", "", _names)
    _step("Local model")
    _ask_model(plan)
    _step("Template")
    plan.template = _choose("What does the room start with?", templates.SUMMARIES)
    if plan.template == "moderated":
        plan.topic = _ask("What is to be settled?", "", _some_text)
        plan.goal = _ask("What ends the room?", "", _some_text)
    _step("Confirm")
    facts = {
        "Name": plan.label,
        "Place": plan.folder,
        "Route": route,
        "Invitees": ", ".join(plan.invitees) or "nobody yet",
        "Model": plan.model_url or "none",
        "Template": plan.template,
    }
    for key, value in facts.items():
        _console.print(Text.assemble((f"  {key:<10}", "dim"), value))
    return confirm("Create it?", True)


def confirm(question: str, default: bool) -> bool:
    return Confirm.ask(question, default=default, console=_console)


def _step(title: str) -> None:
    _console.print(f"\n{_STEPS.index(title) + 1}/{len(_STEPS)} {title}", style="bold cyan")


def _ask(question: str, default: str, check: Callable[[str], _T]) -> _T:
    while True:
        answer = Prompt.ask(question, default=default, show_default=bool(default), console=_console)
        try:
            return check(answer)
        except TailroomError as error:
            _console.print(f"  {error}", style="red")


def _choose(question: str, options: dict[str, str]) -> str:
    numbered = {str(number): key for number, key in enumerate(options, 1)}
    for number, key in numbered.items():
        _console.print(Text.assemble(f"  {number} ", (f"{key:<11}", "bold"), options[key]))

    def chosen(answer: str) -> str:
        if (key := numbered.get(answer, answer.lower())) not in options:
            raise TailroomError(f"answer with one of those names, or 1 to {len(options)}")
        return key

    return _ask(question, numbered["1"], chosen)


def _ask_model(plan: RoomPlan) -> None:
    if not plan.model_name and confirm(f"Should a local model answer @{DEFAULT_NAME}?", False):
        plan.invitees.append(DEFAULT_NAME)
    if plan.model_name:
        url = os.environ.get("LM_STUDIO_URL") or DEFAULT_URL
        plan.model_url = _ask("Its OpenAI-compatible server", url, _web_address)
        model = os.environ.get("GEMMA_MODEL", "")
        plan.model = _ask("Which model? Empty takes the server's first", model, str)


def _names(answer: str) -> list[str]:
    return [names.checked(name.lstrip("@")) for name in answer.replace(",", " ").split()]


def _some_text(answer: str) -> str:
    if not answer:
        raise TailroomError("this one needs an answer")
    return answer


def _web_address(answer: str) -> str:
    if not answer.startswith(("http://", "https://")):
        raise TailroomError(f"give a URL such as {DEFAULT_URL}")
    return answer


def _existing_folder(answer: str) -> str:
    if not os.path.isdir(os.path.expanduser(answer)):
        raise TailroomError(f"{answer!r} is not a folder; create or mount it first")
    return answer


def _usable_folder(answer: str) -> str:
    nearest = os.path.abspath(os.path.expanduser(answer))
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
        raise TailroomError(f"{nearest} is not a folder that you can write to")
    return answer
