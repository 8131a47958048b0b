"""The one value that drives the lock, the screen and the log, and the rules that make it."""

import math
from collections.abc import Container
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any, Literal, Self

from doorward.access.policy import CARD, PIN, TRAITS_ONLY, Needs, traits_in
from doorward.access.schedule import Schedule, open_throughout
from doorward.access.validity import end_of, latest_shown, start_of
from doorward.access.values import PersonAccess
from doorward.door.credentials import CardMatch, Claim, PinMatch, Presented, Traits
from doorward.traits import Hint, Trait

ADVICE = {
    "recognised": "Come in.",
    "pin": "Come in.",
    "card": "Come in.",
    "card-needed": "Present your card first.",
    "traits-needed": "Your eye and hand are needed.",
    "iris-needed": "Your eye is needed.",
    "palm-needed": "Your hand is needed.",
    "camera-not-fitted": "This door has no camera for that. Ask whoever runs it.",
    "unknown-card": "Not recognised.",
    "lost-card": "Not recognised.",
    "wrong-card": "Not recognised.",
    "no-card": "You have no card number for this door. Ask whoever runs it.",
    "panel-granted": "Come in.",
    "panel-denied": "The building's system refused. Ask whoever runs it.",
    "panel-silent": "Your number was sent. Try the door.",
    "not-sent": "The building's system cannot be reached. Try again.",
    "not-recognised": "Not recognised.",
    "not-live": "Not recognised.",
    "wrong-pin": "Not recognised.",
    "pin-needed": "Your PIN is needed as well.",
    "paused": "Too many failed tries.",
    "lockdown": "This door is locked down.",
    "cut-off": "This door has been out of touch with its hub for too long. Ask whoever runs it.",
    "suspended": "Access is suspended. Ask whoever runs this door.",
    "no-group": "You have no hours at this door. Ask whoever runs it.",
    "not-yet-valid": "Your access has not begun yet.",
    "expired": "Your access has ended. Ask whoever runs this door.",
    "outside-schedule": "You have no access at this time.",
    "clock-untrusted": "The door cannot be sure of the time, so timed access is closed. Ask whoever runs it.",
}
GRANTS = frozenset({"recognised", "pin", "card", "panel-granted"})
FAILURES = frozenset({"not-recognised", "not-live", "wrong-pin", "unknown-card", "lost-card", "wrong-card"})
"""What counts toward a pause. A poor capture does not, nor does a member whom the rules turn away."""
LONGEST_VISIT_DAYS = 7


@dataclass(frozen=True)
class Member:
    """What the rules know of a person who has shown who they are."""

    id: int
    name: str
    access: PersonAccess
    schedules: tuple[Schedule, ...]
    """One for each of their groups that holds at this door; any will do."""
    reflex: bool = True
    """False where enrolment found that their pupil does not answer light."""
    panel_card: CardMatch | None = None
    """The card to send for them, where the door is a reader on a panel."""

    @property
    def pin_alone(self) -> bool | None:
        """Whether their PIN opens by itself, or must follow their traits. None if they have no PIN."""
        return self.access.pin.alone if self.access.pin else None

    @property
    def pin_comes_first(self) -> bool:
        """Whether they can begin at the keypad: their PIN opens by itself, or with their sole trait after it."""
        return bool(self.access.pin and (self.access.pin.alone or self.access.sole_trait))

    @property
    def always_needs_pin(self) -> bool:
        return self.access.pin_is_extra_factor(self.reflex)


@dataclass(frozen=True)
class Policy:
    """The door's rules as they stand at the moment of a decision."""

    span: tuple[datetime, datetime] | None
    """The earliest and the latest that the time on the site's wall can be: one and the same while the clock is trusted.

    None if nothing is known of the time.
    """
    holidays: Container[date] = ()
    lockdown: bool = False
    pause_seconds: float = 0.0
    """What is left of the longest lockout that covers this attempt."""
    cut_off: bool = False
    """Whether the door has not heard from its hub for longer than the hub allows."""
    needs: Needs = TRAITS_ONLY
    on_panel: bool = False
    """Whether a grant sends a card's number to a panel, instead of releasing the lock."""


@dataclass(frozen=True)
class Decision:
    granted: bool
    reason: str
    """A stable code."""
    advice: str
    member: Member | None = None
    scores: dict[Trait, float] = field(default_factory=dict)
    bundle: str | None = None
    evidence: dict[str, object] = field(default_factory=dict)
    starts_office_hours: bool = field(default=False, compare=False)
    """Never shown or logged, because it would give a duress PIN away."""
    card: CardMatch | None = None
    """The one that was presented; or, with `to_panel`, the one to send."""
    to_panel: bool = False

    @classmethod
    def because(cls, reason: str, member: Member | None = None) -> Self:
        return cls(reason in GRANTS, reason, ADVICE[reason], member)

    def public(self) -> dict[str, Any]:
        """The fields of the command line's JSON."""
        return {
            "granted": self.granted,
            "person": self.member.name if self.member else None,
            "reason": self.reason,
            "advice": self.advice,
            "bundle": self.bundle,
            "evidence": self.evidence,
        }

    def logged(self) -> dict[str, object]:
        """The fields of the log entry, which may hold no name."""
        scores = {trait.value: round(score, 1) for trait, score in self.scores.items()}
        card = {"card_id": self.card.id} if self.card else {}
        only = {"only": next(iter(scores))} if len(scores) == 1 else {}
        panel = {"to_panel": True} if self.to_panel else {}
        return {
            "granted": self.granted,
            "reason": self.reason,
            "bundle": self.bundle,
            **scores,
            **only,
            **card,
            **panel,
        }


def decide(presented: Presented, member: Member | None, policy: Policy) -> Decision:
    """`member` is the person whom the credentials claim to belong to, if there is such a person."""
    presented = relevant(presented, policy.needs)
    decision = replace(_judge(presented, member, policy), card=presented.card)
    if decision.granted and member and policy.on_panel:
        if not member.panel_card:
            return replace(decision, granted=False, reason="no-card", advice=ADVICE["no-card"])
        return replace(decision, card=member.panel_card, to_panel=True)
    if not (decision.granted and member and policy.span) or presented.pin is PinMatch.DURESS:
        return decision
    # A visitor is never the first member, whoever gave them their pass.
    longest_visit = policy.span[1].date() + timedelta(LONGEST_VISIT_DAYS)
    return replace(decision, starts_office_hours=end_of(member.access.valid_until) > end_of(longest_visit))


def relevant(presented: Presented, needs: Needs) -> Presented:
    """Given both a card and traits, the door passes over the one that it does not ask for."""
    if not (presented.card and presented.traits):
        return presented
    if CARD not in needs:
        # One trait counts only together with the card that claimed it.
        return presented if _one_trait(presented) else replace(presented, card=None)
    if not traits_in(needs):
        # A PIN was checked against the person whom the traits name.
        return Presented(
            card=presented.card, pin=presented.pin if presented.person == presented.card.owner else None
        )
    return presented


def claim_of(member: Member | None, needs: Needs) -> Claim | None:
    """The one trait to check after this person's card or PIN. None if they must show both, or neither."""
    if not (member and (traits := traits_in(needs))):
        return None
    if sole := member.access.sole_trait:
        return Claim(member.id, sole)
    return Claim(member.id, traits[0]) if len(traits) == 1 and CARD in needs else None


def next_step(
    presented: Presented, member: Member | None, needs: Needs
) -> Claim | Literal["traits", "pin"] | None:
    """What the door should ask for before it decides, if anything. `presented` holds only what is relevant."""
    if _card_fault(presented, needs):
        return None
    if presented.traits is None and traits_in(needs):
        if presented.card:
            return claim_of(member, needs) or "traits"
        if member and member.pin_alone is False and _pin_is_right(presented):
            return claim_of(member, needs)
    return "pin" if presented.pin is None and asks_for_pin(presented, member, needs) else None


def _one_trait(presented: Presented) -> Trait | None:
    return presented.traits.only if isinstance(presented.traits, Traits) else None


def _pin_is_right(presented: Presented) -> bool:
    return presented.pin in (PinMatch.RIGHT, PinMatch.DURESS)


def _card_fault(presented: Presented, needs: Needs) -> str | None:
    if not (card := presented.card):
        return "card-needed" if CARD in needs else None
    if card.lost or not card.owner:
        return "lost-card" if card.lost else "unknown-card"
    return "wrong-card" if presented.person not in (card.owner, None) else None


def _judge(presented: Presented, member: Member | None, policy: Policy) -> Decision:
    traits, card_fault = presented.traits, _card_fault(presented, policy.needs)
    if card_fault == "card-needed":
        # Nothing else is judged, so a PIN that opens alone at other doors cannot be tried out here.
        return Decision.because(card_fault)
    if isinstance(traits, Hint):
        return Decision(False, traits.code, traits.advice)
    if policy.pause_seconds:
        # The credentials are not judged, so that a pause is no use for guessing.
        seconds = math.ceil(policy.pause_seconds)
        return Decision(False, "paused", f"{ADVICE['paused']} Wait {seconds} second{'s' * (seconds > 1)}.")
    member = member if member and member.id == presented.person else None
    if card_fault:
        return Decision.because(card_fault, member if card_fault == "lost-card" else None)
    if traits is None and presented.card:
        if not member or traits_in(policy.needs):
            return Decision.because(_traits_needed(member, policy.needs), member)
        return Decision.because(
            _pin_fault(presented, member, policy) or objection(member, policy) or "card", member
        )
    if traits is None:
        if not (member and member.pin_comes_first and _pin_is_right(presented)):
            return Decision.because("wrong-pin")
        if not member.pin_alone:
            return Decision.because(_traits_needed(member, policy.needs), member)
        return Decision.because(objection(member, policy) or "pin", member)
    if member is None or presented.number not in (None, member.id):
        reason, member = "not-recognised", None
    else:
        reason = (
            _traits_fault(traits, presented, member, policy.needs)
            or _pin_fault(presented, member, policy)
            or objection(member, policy)
            or "recognised"
        )
    decision, scores = Decision.because(reason, member), traits.scores if member else {}
    return replace(decision, scores=scores, bundle=traits.bundle, evidence=traits.evidence)


def _traits_needed(member: Member | None, needs: Needs) -> str:
    return f"{claim.trait}-needed" if (claim := claim_of(member, needs)) else "traits-needed"


def _traits_fault(traits: Traits, presented: Presented, member: Member, needs: Needs) -> str | None:
    """Why these traits, which are this member's, are not enough whatever PIN follows."""
    if traits.only and claim_of(member, needs) != Claim(member.id, traits.only):
        return _traits_needed(member, needs)
    if not passes_liveness(traits, member):
        return "not-live"
    # One PIN cannot stand in for both a reflex and a missing trait.
    return (
        "card-needed"
        if member.access.sole_trait and _excused(traits, member) and not presented.card
        else None
    )


def _pin_fault(presented: Presented, member: Member, policy: Policy) -> str | None:
    if presented.pin is PinMatch.WRONG:
        return "wrong-pin"
    missing = presented.pin is None and asks_for_pin(presented, member, policy.needs)
    return "pin-needed" if missing or presented.pin is PinMatch.UNANSWERED else None


def _excused(traits: Traits, member: Member) -> bool:
    """A member whose pupil has no reflex gives a PIN instead. That excuses no hand that is shown alone."""
    return not member.reflex and traits.only is not Trait.PALM


def passes_liveness(traits: Traits, member: Member) -> bool:
    return traits.alive or _excused(traits, member)


def asks_for_pin(presented: Presented, member: Member | None, needs: Needs = TRAITS_ONLY) -> bool:
    """Whether these traits are accepted, or this card, but open the door only together with a PIN."""
    traits = presented.traits
    if member and presented.card and traits is None:
        return PIN in needs or member.always_needs_pin
    if not (isinstance(traits, Traits) and member) or _traits_fault(traits, presented, member, needs):
        return False
    lacks_card = bool(member.access.sole_trait) and not presented.card
    return PIN in needs or member.always_needs_pin or lacks_card or _excused(traits, member)


def objection(member: Member, policy: Policy) -> str | None:
    """The reason why this member may not come in now, if there is one."""
    if policy.lockdown:
        return "lockdown"
    if policy.cut_off:
        return "cut-off"
    if member.access.suspended:
        return "suspended"
    if not member.schedules:
        return "no-group"
    if not (member.access.valid_from or member.access.valid_until) and any(
        one.unlimited for one in member.schedules
    ):
        return None
    if policy.span is None:
        return "clock-untrusted"
    earliest, latest = policy.span
    begins, ends = start_of(member.access.valid_from), end_of(member.access.valid_until)
    if latest_shown(latest) < begins:
        return "not-yet-valid"
    if latest_shown(earliest) >= ends:
        return "expired"
    if latest_shown(earliest) < begins or latest_shown(latest) >= ends:
        return "clock-untrusted"
    if open_throughout(member.schedules, earliest, latest, policy.holidays):
        return None
    return "outside-schedule" if earliest == latest else "clock-untrusted"
