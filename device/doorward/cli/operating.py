"""Commands that act on the door itself."""

from typing import Annotated

import typer

from doorward.cli.terminal import (
    DoorOption,
    Json,
    local_time,
    plain,
    shell,
    show,
    show_json,
    show_result,
    show_rows,
    tell,
)
from doorward.errors import InputError
from doorward.operations.door import control
from doorward.operations.hub import doors
from doorward.operations.rules import office_hours as office
from doorward.runtime.lockouts import describe_lockout


def status(context: typer.Context, as_json: Json = False) -> None:
    """Report the running daemon. The status is 1 if none runs, or if anything needs attention."""
    state = control.door_status(shell(context))
    if as_json:
        show_json(state)
    else:
        lockouts = "; ".join(map(describe_lockout, state["lockouts"])) or None
        if "doors" in state:
            state["doors"] = [one["name"] for one in state["doors"]]
        for name, value in {**state, "lockouts": lockouts}.items():
            show(f"{name.replace('_', ' '):<22}{plain(value)}")
    raise typer.Exit(
        int(not state["running"] or any(state[name] for name in ("alarms", "faults", "clock_doubt")))
    )


def unlock(
    context: typer.Context,
    hold: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Hold the lock released for this long.")
    ] = None,
    door: DoorOption = None,
    as_json: Json = False,
) -> None:
    """Release the lock once, or hold it released."""
    if door is not None:
        doors.unlock_door(shell(context), door, hold)
        show_result({"door": door, "released": True}, f"released {door}", as_json)
        return
    state = control.unlock(shell(context)) if hold is None else control.hold(shell(context), hold)
    show_result(state.to_json(), "released" if state.released else "not released", as_json)


def lock(context: typer.Context, door: DoorOption = None, as_json: Json = False) -> None:
    """End a hold, a release or the present span of office hours now."""
    if door is not None:
        doors.lock_door(shell(context), door)
        show_result({"door": door, "released": False}, f"locked {door}", as_json)
        return
    state = control.relock(shell(context))
    show_result(
        state.to_json(), "released for someone on their way out" if state.released else "locked", as_json
    )
    if more := control.AFTER_LOCKING.get(state.office_hours):
        tell(more)


def office_hours(
    context: typer.Context,
    schedule: Annotated[
        str | None, typer.Argument(metavar="[SCHEDULE]", help='"Mon-Fri 9am-12pm, 1pm-5pm"; or "never".')
    ] = None,
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Unlock by the clock alone, even if no member has come in.")
    ] = False,
    start: Annotated[
        bool, typer.Option("--start", help="Unlock now, for the rest of the present span.")
    ] = False,
    door: DoorOption = None,
    as_json: Json = False,
) -> None:
    """Show or set the hours in which the door stands unlocked, once a member has come in."""
    if (start and (schedule, door) != (None, None)) or (unattended and schedule is None):
        raise InputError("--unattended goes with a SCHEDULE, and --start goes alone")
    if schedule is not None:
        office.set_office_hours(shell(context), schedule, unattended, door=door)
    if start:
        office.start_office_hours(shell(context))
    hours = office.office_hours(shell(context), door)
    show_rows([{field: hours[field] for field in ("schedule", "unattended")}], as_json)


def lockdown(
    context: typer.Context,
    lift: Annotated[bool, typer.Option("--lift", help="End the lockdown.")] = False,
    name: Annotated[
        str | None, typer.Option("--door", metavar="DOOR", help="At a hub: only this door, not all.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Let nobody in until it is lifted, also after a restart. The exit button still works."""
    if name is None:
        (control.lift_lockdown if lift else control.lock_down)(shell(context))
    else:
        (doors.lift_door_lockdown if lift else doors.lock_down_door)(shell(context), name)
    show_result({"lockdown": not lift}, "the lockdown is lifted" if lift else "locked down", as_json)


def clear(
    context: typer.Context,
    lockouts: Annotated[
        bool, typer.Option("--lockouts", help="End the lockouts that failed tries began, and their alarm.")
    ] = False,
) -> None:
    """Clear the duress alarm, or else the lockouts. The other alarms clear when their cause ends."""
    (control.end_lockouts if lockouts else control.clear_duress)(shell(context))
    show("ended the lockouts" if lockouts else "cleared the duress alarm")


def clock(
    context: typer.Context,
    confirm: Annotated[bool, typer.Option("--confirm", help="Confirm that the time shown is right.")] = False,
    as_json: Json = False,
) -> None:
    """Show the door's time, and whether it is trusted."""
    acting = shell(context)
    if confirm:
        control.confirm_clock(acting)
    shown, doubt = local_time(acting.site, acting.now), control.clock_doubt(acting)
    verdict = f"not trusted: {doubt}. If it is right, run `doorward clock --confirm`" if doubt else "trusted"
    show_result({"time": shown, "trusted": not doubt, "doubt": doubt}, f"{shown}, {verdict}", as_json)
    raise typer.Exit(int(bool(doubt)))
