"""Every command, by task, with its line in `doorward --help`. Listing them imports none of them."""

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    target: str | None
    """Its module in this package, and its function or group of subcommands there.

    None for a workstation's command, which is found through the entry points in pyproject.toml.
    """
    summary: str
    """One sentence that fits a terminal of 80 columns."""


TASKS = {
    "Try it, with no hardware": (
        Command("try", "trial:try_camera", "See your own hand recognised, at any camera or in a video."),
        Command("demo", "demo:demo", "Watch synthetic people visit a simulated door."),
    ),
    "Set up a door": (
        Command("init", "door:init", "Make a site: the folder with a door's settings and data."),
        Command("calibrate", "doctor:calibrate", "Find each camera's focus and exposure."),
        Command("doctor", "doctor:doctor", "Check the door, and say how to fix each fault."),
        Command("pair", "cards:pair", "Agree on a key with an OSDP card reader or panel."),
        Command("run", "run:run", "Run the daemon that controls the door."),
        Command("failsafe", "failsafe:failsafe", "Lock the door and switch the lights off after a crash."),
    ),
    "Operate the door": (
        Command("status", "operating:status", "Show the door's state, and what needs attention."),
        Command("unlock", "operating:unlock", "Release the lock once, or hold it released."),
        Command("lock", "operating:lock", "Lock now, ending a hold or the present office hours."),
        Command("lockdown", "operating:lockdown", "Let nobody in until the lockdown is lifted."),
        Command("clear", "operating:clear", "Clear the duress alarm, or the lockouts."),
        Command("clock", "operating:clock", "Show the door's time, or confirm that it is right."),
    ),
    "Add and remove people": (
        Command("enrol", "enrol:enrol", "Enrol someone at the cameras, or from image files."),
        Command("add", "access:add", "Add someone with no biometrics."),
        Command("people", "people:people", "List or search the people."),
        Command("rename", "people:rename", "Correct someone's name."),
        Command("card", "cards:card", "Show someone's cards, give one, or take one away."),
        Command("pin", "access:pin", "Give someone a new PIN."),
        Command("suspend", "people:suspend", "Refuse someone entry, and keep their enrolment."),
        Command("resume", "people:resume", "End a suspension."),
        Command("erase", "people:erase", "Remove someone and their data for good."),
        Command("roster", "roster:app", "Import, review and export people in a spreadsheet."),
    ),
    "Decide who may enter, and when": (
        Command("access", "access:access", "Show or change someone's groups and dates."),
        Command("group", "access:group", "List or change the groups, with their hours and doors."),
        Command("holiday", "access:holiday", "List or change the holidays."),
        Command("policy", "cards:policy", "Show or set what the door asks for: traits, card or PIN."),
        Command(
            "office-hours", "operating:office_hours", "Show or set the hours when the door stays unlocked."
        ),
    ),
    "Records and privacy": (
        Command("log", "log:app", "Read, export or verify the log."),
        Command("audit", "audit:audit", "Report who had access on a date, and who granted it."),
        Command("consent", "people:consent", "Show or record what someone has agreed to."),
        Command("withdraw", "people:withdraw", "End someone's consent, and erase their biometrics."),
        Command("dossier", "people:dossier", "Give all the data that is held on one person."),
        Command("retention", "data:show_retention", "List the people who will be erased for staying away."),
        Command("keep", "data:keep", "Put off erasing someone who has stayed away."),
    ),
    "Back up and restore": (
        Command("backup", "data:backup", "Write the whole site to one encrypted file."),
        Command("backups", "backups:app", "Set up, run and check the daily backups."),
        Command("restore", "data:restore", "Roll back to a backup, or rebuild a lost site from one."),
    ),
    "The console and other systems": (
        Command("web", "web:web", "Serve the kiosk's display, the console and the API."),
        Command("operator", "web:operator_app", "Manage who may log in to the console."),
        Command("token", "web:token_app", "Manage the tokens for the JSON API."),
        Command("alerts", "alerts:app", "Tell people of alarms, faults and failed backups."),
        Command("mqtt", "mqtt:mqtt", "Publish events to an MQTT broker and Home Assistant."),
    ),
    "Several doors": (
        Command("hub", "hub:app", "Set up and run a hub, and invite doors to it."),
        Command("join", "hub:join", "Join this door to a hub."),
        Command("sync", "hub:sync", "Keep a joined door up to date with its hub."),
        Command("doors", "hub:doors", "List a hub's doors, and their unconfirmed changes."),
    ),
    "Test recognition": (
        Command("identify", "door:identify", "Say what the door would decide about images or a card."),
        Command("inspect", "images:inspect", "Draw what the matchers find in an image."),
        Command("compare", "images:compare", "Score one folder of images against another."),
        Command("evaluate", None, "Measure error rates on labelled images."),
        Command("record", "record:record", "Save one visit's frames, to replay them later."),
        Command("bench", "bench:bench", "Time each stage of recognition on this computer."),
    ),
    "Train models": (
        Command("draw", None, "Draw synthetic eyes and hands."),
        Command("export", "models:export", "Write the samples of those who agreed to training."),
        Command("keygen", "models:keygen", "Make a key for signing bundles of models."),
        Command("train", None, "Train the models, and write a signed bundle."),
        Command("models", "models:app", "Install, list and roll back bundles at a door."),
        Command("push", None, "Install a bundle at several doors over SSH."),
        Command("reproduce", None, "Repeat a published paper's experiments."),
    ),
}
COMMANDS = {command.name: command for commands in TASKS.values() for command in commands}
