"""Giving and removing PINs."""

import itertools
import secrets
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace

from doorward.access.values import Pin
from doorward.errors import InputError
from doorward.operations.context import Context, Role, operation
from doorward.operations.people.visitors import check_may_change
from doorward.operations.stamps import check_fresh, stamp
from doorward.store.access.commit import commit
from doorward.store.people.identities import Person
from doorward.store.people.pin_codes import hash_pins

PIN_DIGITS = range(6, 13)


@dataclass(frozen=True)
class NewPin:
    person: Person
    pin: str
    duress_pin: str | None
    alone: bool
    """Whether it opens the door without their eye and hand."""


@operation(Role.RECEPTION, at_hub=True)
def give_pin(
    context: Context,
    who: str,
    duress: bool | None = None,
    alone: bool | None = None,
    seen: str | None = None,
    ask: Callable[[str], str] | None = None,
) -> NewPin:
    """The digits are random, unless `ask` gets them from the person. What is None stays as with their last PIN.

    A first PIN has no duress PIN, and opens alone unless their pupil shows no reflex or they have one trait.
    """
    store = context.store
    person = store.people.find(who)
    earlier = store.access.of(person.id).pin
    check_fresh(seen, (person.uid, earlier), "their PIN has")
    if duress is None:
        duress = bool(earlier and earlier.duress)
    if alone is None:
        alone = earlier.alone if earlier else person.reflex and not store.access.of(person.id).sole_trait
    # Asked for outside the transaction, or the door's decisions would wait while someone types.
    pin = _checked(ask("PIN")) if ask else random_pin()
    second = (_checked(ask("Duress PIN")) if ask else random_pin()) if duress else None
    hashes = hash_pins(pin, second)
    with store.db.writing():
        check_may_change(context, person)
        check_fresh(stamp(earlier), (access := store.access.of(person.id)).pin, "their PIN has")
        if not (alone or store.biometrics.has_samples(person.id) or store.cards.of(person.id)):
            raise InputError(
                f"{person.name} has no eye and hand enrolled, so a PIN that needs them would never open the door:"
                " enrol them first, or let the PIN open by itself (--alone)",
                field="alone",
            )
        commit(
            store,
            context.author,
            {person.id: replace(access, pin=Pin(uuid.uuid4().hex[:16], alone, bool(second)))},
        )
        store.pin_codes.put(person.id, hashes)
        store.state.forget_streaks_of(person.id)
    return NewPin(person, pin, second, alone)


@operation(Role.MANAGER, at_hub=True, urgent=True)
def remove_pin(context: Context, who: str, traits_alone: bool = False) -> Person:
    """Removing a PIN that had to follow someone's eye and hand widens their access, so `traits_alone` must say so."""
    store = context.store
    with store.db.writing():
        person = store.people.find(who)
        access = store.access.of(person.id)
        if access.pin_is_extra_factor(person.reflex) and not traits_alone:
            raise InputError(
                f"without this PIN, the eye and hand of {person.name} would open the door by themselves:"
                " if you mean that, say so (--traits-alone); if not, give them a new PIN, or suspend them"
            )
        commit(store, context.author, {person.id: replace(access, pin=None)})
    return person


def _checked(pin: str) -> str:
    if not (pin.isascii() and pin.isdecimal() and len(pin) in PIN_DIGITS):
        raise InputError(f"a PIN is {PIN_DIGITS.start} to {PIN_DIGITS.stop - 1} digits")
    if _guessable(pin):
        raise InputError("that PIN is too easy to guess: it repeats, or counts up or down")
    return pin


def random_pin() -> str:
    while _guessable(pin := f"{secrets.randbelow(10**PIN_DIGITS.start):0{PIN_DIGITS.start}}"):
        pass
    return pin


def _guessable(pin: str) -> bool:
    steps = {(int(b) - int(a)) % 10 for a, b in itertools.pairwise(pin)}
    return len(steps) == 1 or pin in (pin + pin)[1:-1]
