"""Whom an enrolment is for: a newcomer, or someone who is here already."""

from collections.abc import Callable, Mapping
from typing import Any

from doorward.access.values import PersonAccess
from doorward.errors import InputError, about
from doorward.files import is_announced
from doorward.operations.context import Context, Role, operation
from doorward.operations.people.access import newcomer_access, terms
from doorward.operations.people.visitors import as_granted_by, check_may_change
from doorward.protocol.messages import Application, Enrol, Refusal, Start
from doorward.site import CONNECTED
from doorward.spelling import fold_name
from doorward.store import Store
from doorward.store.people.identities import Person, Purpose, clean_name, folded_staff_id, new_name
from doorward.traits import Side, Trait

SIDES: dict[str, tuple[Side, ...]] = {
    "both": ("left", "right"),
    "left": ("left",),
    "right": ("right",),
    "none": (),
}


def sole_trait_of(eyes: str | None, hands: str | None) -> Trait | None:
    if eyes == hands == "none":
        raise InputError(
            "there is nothing to enrol with no eye and no hand: add them, and give them a card or a PIN",
            field="hands",
        )
    return Trait.PALM if eyes == "none" else Trait.IRIS if hands == "none" else None


@operation(Role.RECEPTION)
def apply(
    context: Context,
    name: str,
    named_terms: Mapping[str, Any],
    training: bool = False,
    again: bool = False,
    namesake: bool = False,
    vouched: bool = False,
    in_batch: bool = False,
    sole_trait: Trait | None = None,
) -> Application | Refusal:
    """The first step of every enrolment. The daemon trusts an application, so all permissions are checked here."""
    if again:
        context.require_hub("enrolling someone again")
    access = check_terms(context, named_terms, again, sole_trait)
    site, store = context.site, context.store
    application = Application(
        clean_name(name) if again else _name_meant(store, name, namesake),
        context.actor,
        site.notice(),
        site.notice(Purpose.TRAINING) if training else None,
        again,
        namesake,
        access,
        vouched,
        in_batch,
        sole_trait=sole_trait,
    )
    found = find_applicant(store, application)
    if isinstance(found, Refusal):
        return found
    if not found:
        application.access = as_granted_by(context, PersonAccess(), access or newcomer_access(store, {}))
    elif has_credentials(store, found):
        check_may_change(context, found)
    return application


def _name_meant(store: Store, typed: str, namesake: bool) -> str:
    """For an id, that person's name, which the display shows. The id is kept if the name is not theirs alone."""
    if (
        namesake
        or store.people.named(typed := clean_name(typed))
        or not (person := store.people.with_id(typed))
    ):
        return new_name(typed)
    return person.name if store.people.named(person.name) == [person] else typed


def check_terms(
    context: Context, named_terms: Mapping[str, Any], again: bool, sole_trait: Trait | None = None
) -> PersonAccess | None:
    """Raises the errors that would be the same for everyone in a batch."""
    if sole_trait:
        with about("hands" if sole_trait is Trait.IRIS else "eyes"):
            context.require(Role.MANAGER, "enrolling someone with one trait")
            context.require_hub("enrolling someone with one trait")
    if context.store.link.joined() and not is_announced(context.path / CONNECTED):
        context.require_hub("while the two are out of touch, enrolment")
    if not named_terms:
        return None
    if again:
        raise InputError("--again changes only the samples; use `doorward access` for groups and dates")
    return newcomer_access(context.store, named_terms)


@operation(Role.RECEPTION)
def start_at_cameras(
    context: Context, application: Application, eyes: str, hands: str, ask_consent: bool = False
) -> Enrol:
    """Gives the job to send to the daemon. `eyes` and `hands` are each one of `SIDES`."""
    context.log("enrol-start", application.start.person if application.start else None)
    return Enrol(application, SIDES[eyes], SIDES[hands], ask_consent)


@operation(Role.RECEPTION)
def cancel_at_cameras(context: Context, hang_up: Callable[[], None]) -> None:
    """The daemon drops a job when the connection that sent it is closed."""
    hang_up()
    context.log("enrol-cancel")


def find_applicant(store: Store, application: Application) -> Person | Refusal | None:
    """The person who is to get the samples, or None for a newcomer.

    The first call notes the answer in the application. A later call refuses if the answer has changed since.
    """
    with store.db.reading():
        start = application.start
        if start and start.person and _withdrew(store, start.person, start.log_entry):
            return Refusal("withdrawn", "they withdrew their consent, or were erased, during the enrolment")
        found = _enrolled(store, application) if application.again else _by_name(store, application)
        if isinstance(found, Refusal):
            return found
        number = found.id if found else None
        if start and start.person != number:
            return Refusal("name-taken", "that name was given or changed during the enrolment; start again")
        if found and application.sole_trait and store.access.of(found.id).pin_is_extra_factor(found.reflex):
            return Refusal(
                "has-pin",
                "their PIN is always asked for, but with one trait it would not be asked for after their card;"
                " if you mean that, remove the PIN first, and give them another afterwards",
            )
        application.start = start or Start(number, store.log.newest())
    return found


def _withdrew(store: Store, person: int, since: int) -> bool:
    withdrawals = store.log.latest(1, "withdraw", person)
    return store.people.was_erased(person) or any(entry.id > since for entry in withdrawals)


def _enrolled(store: Store, application: Application) -> Person | Refusal:
    person = store.people.find(application.name)
    was_enrolled = any(consent.purpose == Purpose.DOOR for consent in store.people.consents(person.id))
    if was_enrolled and not store.biometrics.has_samples(person.id) and not application.vouched:
        advice = (
            f"{person.name}'s old samples were erased, so nothing shows that this is the same person;"
            " if you know that it is, vouch for them (--vouch)"
        )
        return Refusal("not-the-same-person", advice)
    return person


def already_here(person: Person) -> str:
    return (
        f"{person.name} is already here, as #{person.id}: for the same person, spell the name that way and"
        " enrol them again (--again); for another person, mark them as a namesake (--namesake)"
    )


def _by_name(store: Store, application: Application) -> Person | Refusal | None:
    access = application.access
    if access and not access.groups <= store.access.rules().groups.keys():
        raise InputError("one of their groups was removed during the enrolment; start again")
    if application.namesake:
        return _check_newcomer(store, application)
    people, name = store.people, application.name
    exact = people.named(name) or list(filter(None, [people.with_id(name)]))
    if not (alike := exact or people.spelt_like(name)):
        if advice := reason_not_to_add(store, name):
            return Refusal("name-taken", advice)
        return _check_newcomer(store, application)
    if len(exact) != 1 or has_credentials(store, person := alike[0]):
        return Refusal("name-taken", already_here(alike[0]))
    # Someone who has never been enrolled, and has no PIN, is simply given their biometrics.
    if access and terms(store, access) != terms(store, store.access.of(person.id)):
        return Refusal(
            "has-terms",
            "they already have groups and dates, which enrolment keeps; change their access afterwards",
        )
    return person


def has_credentials(store: Store, person: Person) -> bool:
    """Whether they have a PIN, or have ever been enrolled. A card does not count, because it often comes first."""
    return bool(store.people.consents(person.id) or store.access.of(person.id).pin)


def reason_not_to_add(store: Store, name: str) -> str | None:
    """A second record of someone in a roster would keep its access when the roster takes theirs away."""
    anyway = "for someone else, mark them as a namesake (--namesake)"
    if person := store.people.with_id(name):
        return f"{name} is the id of {person.label}; {anyway}"
    id, folded = folded_staff_id(name), fold_name(name)
    for one in store.review.waiting():
        if one.action == "add" and (
            id == folded_staff_id(one.staff_id or "") or folded == fold_name(one.name)
        ):
            return f"{name} is in a roster that waits for review: a manager must accept them first; {anyway}"
    if name.isdecimal() and store.people.have_staff_ids():
        return f"nobody has the staff id {name}; if that is really a name, mark it as a namesake (--namesake)"
    return None


def _check_newcomer(store: Store, application: Application) -> Refusal | None:
    if application.in_batch and store.people.erased_before(application.name):
        return Refusal(
            "was-erased", "someone of this name was erased here; to enrol them anew, give the NAME"
        )
    if not application.access:
        try:
            newcomer_access(store, {})
        except InputError as error:
            return Refusal("group-needed", str(error))
    return None
