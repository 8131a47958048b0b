"""The three values that say who may enter where and when: a person's access, the site's rules and a door's rules.

Each field is declared once, here. Storage, the log, the journal, restores, the audit and the hub all follow from that.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PlainSerializer

from doorward.access.office_hours import OfficeHours
from doorward.access.policy import EntryPolicy, name_of
from doorward.access.schedule import ALWAYS, NEVER, Schedule
from doorward.access.validity import Limit, end_of, limit_text, parse_limit, start_of
from doorward.errors import InputError
from doorward.traits import Trait

DEFAULT_GROUP = "anytime"
"""The id and the name of the built-in group, which admits at every door and at all hours."""
THIS_DOOR = ""
"""Stands for a site's own door, wherever doors are named."""

CardState = Literal["held", "lost"]
StoredLimit = Annotated[
    Limit | None,
    BeforeValidator(lambda value: parse_limit(value) if isinstance(value, str) else value),
    PlainSerializer(lambda limit: limit_text(limit) or None, when_used="json"),
]


@dataclass(frozen=True)
class Declared:
    """How one field of access is compared, logged and restored."""

    label: str
    log_kind: str
    """Empty for a field that has no effect at the door, and so is not logged."""
    widens: Callable[[Any, Any], bool]
    """Given the old and the new value: does the new one allow anything that the old one did not?"""
    on_restore: Literal["keep", "roll back", "roll back if narrower"]
    """What restoring a backup onto a healthy site does with it."""
    per_item: bool = False
    """For a set or a mapping whose items change independently."""
    stricter: Callable[[Any, Any], Any] = lambda _, new: new
    """For two values that each allow something that the other does not: one that allows no more than either."""


@dataclass(frozen=True)
class Pin:
    id: str
    """Random, and new for each PIN. The digits' hashes are stored apart, and may have been lost with a database."""
    alone: bool
    """Whether it opens the door by itself. If not, the person needs it in addition to their traits."""
    duress: bool = False


@dataclass(frozen=True)
class FeedSuspension:
    feed: str
    """The id of the roster feed that made it."""
    missing: bool
    """Whether it was for being missing from the file. If not, the file gave their status."""

    def __str__(self) -> str:
        return "missing from the file" if self.missing else "status in the file"


@dataclass(frozen=True)
class Group:
    name: str
    schedule: str
    doors: tuple[str, ...] = ()
    """Where it holds; empty for every door."""
    visitors: bool = False
    """Whether reception may put visitors in it."""

    def holds_at(self, door: str) -> bool:
        return not self.doors or door in self.doors

    def wider_than(self, other: "Group") -> bool:
        more_doors = not all(map(other.holds_at, self.doors)) if self.doors else bool(other.doors)
        more_hours = not Schedule.parse(other.schedule).covers(Schedule.parse(self.schedule))
        return more_doors or more_hours or self.visitors > other.visitors


@dataclass(frozen=True)
class Holiday:
    first: date
    last: date
    name: str

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(step) for step in range((self.last - self.first).days + 1)]

    def __str__(self) -> str:
        return f"{self.name}, {self.first}" + f" to {self.last}" * (self.last != self.first)


def _switched_on(old: bool, new: bool) -> bool:
    return new > old


def _switched_off(old: bool, new: bool) -> bool:
    return new < old


def _needs_pin(pin: Pin | None) -> bool:
    return bool(pin and not pin.alone)


def _pin_widens(old: Pin | None, new: Pin | None) -> bool:
    return _needs_pin(old) > _needs_pin(new) or bool(new and not (old and old.id == new.id))


def _stricter_pin(old: Pin | None, new: Pin | None) -> Pin:
    return replace(new or Pin("", True), alone=not (_needs_pin(old) or _needs_pin(new)))


def _cards_widen(old: Mapping[str, CardState], new: Mapping[str, CardState]) -> bool:
    return any(state == "held" != old.get(card) for card, state in new.items())


def _groups_widen(old: Mapping[str, Group], new: Mapping[str, Group]) -> bool:
    return any(
        key not in old or (group != old[key] and group.wider_than(old[key])) for key, group in new.items()
    )


def _stricter_group(old: Group, new: Group) -> Group:
    doors = tuple(filter(old.holds_at, new.doors)) if new.doors else old.doors
    within = [
        one.schedule
        for one, other in ((new, old), (old, new))
        if Schedule.parse(other.schedule).covers(Schedule.parse(one.schedule))
    ]
    overlap = within and (doors or not new.doors)
    return Group(new.name, within[0] if overlap else NEVER, doors or old.doors, old.visitors and new.visitors)


def _days(holidays: Mapping[str, Holiday]) -> frozenset[date]:
    return frozenset(day for one in holidays.values() for day in one.days)


@dataclass(frozen=True)
class PersonAccess:
    """The default allows nothing."""

    groups: Annotated[
        frozenset[str],
        Declared(
            "group", "terms", lambda old, new: DEFAULT_GROUP not in old and not new <= old, "roll back", True
        ),
        PlainSerializer(sorted, when_used="json"),
    ] = frozenset()
    """The ids of their groups. After a recovery, one may stand for a group that no longer exists, and gives nothing."""
    valid_from: Annotated[
        StoredLimit,
        Declared("first day", "terms", lambda old, new: start_of(new) < start_of(old), "roll back"),
    ] = None
    valid_until: Annotated[
        StoredLimit, Declared("last day", "terms", lambda old, new: end_of(new) > end_of(old), "roll back")
    ] = None
    extended: Annotated[bool, Declared("longer release", "terms", _switched_on, "roll back")] = False
    visitor: Annotated[bool, Declared("visitor", "terms", lambda *_: False, "roll back")] = False
    """Whether reception looks after them."""
    suspended: Annotated[bool, Declared("suspended", "suspend", _switched_off, "keep")] = False
    feed_suspension: Annotated[
        FeedSuspension | None,
        Declared(
            "suspended by a roster",
            "suspend",
            lambda _, new: new is not None,
            "keep",
            stricter=lambda *_: None,
        ),
    ] = None
    """Set if only a roster has suspended them, so that it may lift that. `commit` clears it when anyone else does."""
    samples: Annotated[
        str | None, Declared("enrolment", "samples-removed", lambda old, new: new not in (None, old), "keep")
    ] = None
    """A random id of their present enrolment. The samples are stored apart."""
    sole_trait: Annotated[
        Trait | None,
        Declared(
            "sole trait",
            "sole-trait",
            lambda old, new: new not in (None, old),
            "keep",
            stricter=lambda *_: None,
        ),
    ] = None
    """Set if a manager enrolled them with this trait alone. It opens the door only with their card or their PIN.

    It is never inferred from the samples, so someone whose other samples are lost is not let in by the rest.
    """
    pin: Annotated[Pin | None, Declared("PIN", "pin", _pin_widens, "keep", stricter=_stricter_pin)] = None
    cards: Annotated[dict[str, CardState], Declared("card", "card", _cards_widen, "keep", True)] = field(
        default_factory=dict
    )
    """By random id. The numbers are stored apart."""
    feed_cards: Annotated[
        frozenset[str],
        Declared("roster card", "", lambda *_: False, "keep", True),
        PlainSerializer(sorted, when_used="json"),
    ] = frozenset()
    """The ids of the cards that a roster has listed. A roster takes no other card away."""

    @property
    def has_card(self) -> bool:
        return "held" in self.cards.values()

    def pin_is_extra_factor(self, reflex: bool) -> bool:
        """Whether their PIN is always asked for, and does not just stand in for a reflex or a missing trait."""
        return bool(self.pin and not self.pin.alone and reflex and not self.sole_trait)

    def lacks_second_factor(self, reflex: bool) -> bool:
        """Whether their one trait cannot let them in yet. An eye with no reflex needs both a card and a PIN."""
        enough = (self.has_card or self.pin) if reflex else self.pin and (self.has_card or self.pin.alone)
        return bool(self.sole_trait and not enough)

    def check(self) -> None:
        if end_of(self.valid_until) <= start_of(self.valid_from):
            first, last = limit_text(self.valid_from), limit_text(self.valid_until)
            raise InputError(f"access would end on {last}, before it begins on {first}", field="valid_until")


@dataclass(frozen=True)
class SiteRules:
    """Both fields are mappings by random id, so a rename changes nothing else."""

    groups: Annotated[
        dict[str, Group], Declared("group", "group", _groups_widen, "roll back", True, _stricter_group)
    ] = field(default_factory=lambda: {DEFAULT_GROUP: Group(DEFAULT_GROUP, ALWAYS)})
    holidays: Annotated[
        dict[str, Holiday],
        Declared(
            "holiday",
            "holiday",
            lambda old, new: not _days(new) >= _days(old),
            "roll back",
            True,
            lambda old, new: Holiday(min(old.first, new.first), max(old.last, new.last), new.name),
        ),
    ] = field(default_factory=dict)
    """They may overlap, so that removing a closure leaves the public holidays inside it."""

    @cached_property
    def days_off(self) -> frozenset[date]:
        return _days(self.holidays)

    def groups_at(self, door: str) -> dict[str, Group]:
        return {key: group for key, group in self.groups.items() if group.holds_at(door)}

    def without_days(self, first: date, last: date, among: Iterable[str]) -> "SiteRules":
        """With these days cut out of the holidays that have these ids."""
        holidays, day = dict(self.holidays), timedelta(1)
        for id in among:
            if (one := holidays[id]).first <= last and first <= one.last:
                del holidays[id]
                if one.first < first:
                    holidays[id] = replace(one, last=first - day)
                if last < one.last:
                    holidays[f"{id[:12]}+{last}"] = replace(one, first=last + day)
        return replace(self, holidays=holidays)

    def find_group(self, name: str) -> str | None:
        """The id of the group with this name, in any letter case."""
        return next((key for key, one in self.groups.items() if one.name.casefold() == name.casefold()), None)

    def group_id(self, name: str) -> str:
        if (found := self.find_group(name)) is None:
            raise InputError(
                f"there is no group {name}; there are: {', '.join(self.group_names(self.groups))}"
            )
        return found

    def group_names(self, ids: Iterable[str]) -> list[str]:
        return sorted((self.groups[key].name for key in ids if key in self.groups), key=str.casefold)


@dataclass(frozen=True)
class DoorRules:
    policy: Annotated[
        EntryPolicy,
        Declared(
            "policy",
            "policy",
            lambda old, new: not new.always >= old.ever,
            "keep",
            stricter=lambda old, new: EntryPolicy(name_of(old.ever | new.ever)),
        ),
    ] = field(default_factory=EntryPolicy)
    office_hours: Annotated[
        OfficeHours,
        Declared(
            "office hours",
            "office-hours",
            lambda old, new: new.on and not old.covers(new),
            "roll back if narrower",
            stricter=lambda *_: OfficeHours(),
        ),
    ] = field(default_factory=OfficeHours)
    lockdown: Annotated[bool, Declared("lockdown", "lockdown", _switched_off, "keep")] = False
