"""Enrolling someone with one trait, and what the other commands then say."""

import time
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from command import doorward, flags, run
from direct_hub import DirectHub
from doorward.errors import ForbiddenError
from doorward.hardware.clock import SYSTEM_CLOCK
from doorward.hub.server.enrolment import Newcomers
from doorward.operations.context import Context, Role
from doorward.operations.enrolment import applicants
from doorward.operations.enrolment.remote import JOB, Submission
from doorward.protocol.messages import Application, Enrol
from doorward.site import Site
from doorward.store.hub.doors import Door
from doorward.store.hub.requests import RequestKind
from doorward.store.people.biometrics import Sample
from doorward.traits import Trait
from people import ANA, CY, PROBE, STRANGER, png, write_images

MISSING = {"iris": "--hands=none", "palm": "--eyes=none"}
pytestmark = pytest.mark.parametrize("trait", MISSING)


def images(folder, person, traits, captures=(0, 1)):
    for trait in traits:
        write_images(folder, trait, [(person.instance("left"), capture) for capture in captures])
    return flags(folder)


def enrol(site, folder, trait, *more):
    return doorward(
        "enrol", CY.name, "--consent", MISSING[trait], *images(folder, CY, [trait]), *more, site=site
    )


def reason(site, *words):
    return doorward("identify", *words, "--json", site=site).json[0]["reason"]


def test_one_trait_needs_a_card_and_is_shown_logged_and_audited(site, tmp_path, trait):
    def known_by():
        rows = doorward("audit", date.today(), "--json", site=site).json[0]["grants"]
        return [row["known_by"] for row in rows if row["name"] == CY.name][-1]

    enrolled = enrol(site, tmp_path / "cy", trait)
    assert enrolled.status == 0 and "card or PIN" in enrolled.out and "cannot come in" in enrolled.err
    assert doorward("access", CY.name, "--json", site=site).json[0]["sole_trait"] == trait
    assert doorward("log", "--kind", "enrol", "--json", site=site).out.count(f'"sole_trait": "{trait}"')
    assert known_by() == "nothing"
    assert not doorward("card", CY.name, "--add", "1:3", site=site).err
    assert known_by() == f"{'eye' if trait == 'iris' else 'hand'} with a second factor, card"
    run(site, ("card", ANA.name, "--add", "1:1"))
    own, anas = (images(tmp_path / one.name, one, [trait], [PROBE]) for one in (CY, ANA))
    assert [reason(site, "--card", "1:3", *shown) for shown in (own, anas, [])] == [
        "recognised",
        "not-recognised",
        f"{trait}-needed",
    ]
    assert reason(site, "--card", "1:1", *anas) == "traits-needed"
    assert reason(site, *images(tmp_path / "both", CY, Trait, [PROBE])) == "not-recognised"
    assert doorward("identify", *own, site=site).is_error_about("--card")
    run(site, ("policy", f"card+{trait}"))
    assert [reason(site, "--card", "1:1", *shown) for shown in (anas, own)] == [
        "recognised",
        "not-recognised",
    ]
    assert "cannot come in" in doorward("card", CY.name, "--lost", "1:3", site=site).err
    assert doorward("pin", CY.name, "--json", site=site).json[0]["alone"] is False


def test_a_missing_trait_must_be_named_and_the_other_is_compared_with_everyone(site, tmp_path, trait):
    for person in (CY, ANA):
        images(tmp_path / "batch" / f"New {person.name}", person, [trait])
    batch = ("enrol", "--from", tmp_path / "batch", "--consent", "--json")
    assert {one["reason"] for one in doorward(*batch, site=site).json} == {"bad-input"}
    assert [one.get("reason") for one in doorward(*batch, MISSING[trait], site=site).json] == [
        "already-enrolled",
        None,
    ]
    both = images(tmp_path / "both", CY, Trait)
    assert "already enrolled" in doorward("enrol", "Other", "--consent", *both, site=site).out
    assert doorward("enrol", "Other", "--consent", MISSING[trait], *both, site=site).is_error_about("alone")
    assert doorward("enrol", "Other", "--consent", "--eyes=none", "--hands=none", site=site).status == 2


def test_the_missing_trait_is_added_later_if_someone_vouches_for_it(site, tmp_path, trait):
    enrol(site, tmp_path / "cy", trait)
    again = ("enrol", CY.name, "--consent", "--again", *images(tmp_path / "both", CY, Trait))
    assert "--vouch" in doorward(*again, site=site).out
    run(site, (*again, "--vouch"), ("card", CY.name, "--add", "1:3"))
    assert reason(site, *images(tmp_path / "probe", CY, Trait, [PROBE])) == "recognised"
    assert reason(site, "--card", "1:3", *images(tmp_path / "one", CY, [trait], [PROBE])) == "traits-needed"


def test_it_survives_a_restore_and_an_export_and_ends_with_their_consent(site, tmp_path, trait, monkeypatch):
    monkeypatch.setenv("DOORWARD_PASSPHRASE", "a long enough passphrase for a test")
    enrol(site, tmp_path / "cy", trait, "--training")
    run(
        site, ("card", CY.name, "--add", "1:3"), ("backup", tmp_path / "backup"), ("export", tmp_path / "out")
    )
    run(tmp_path / "new", ("restore", tmp_path / "backup", "--yes"))
    shown = ("--card", "1:3", *images(tmp_path / "probe", CY, [trait], [PROBE]))
    assert reason(tmp_path / "new", *shown) == "recognised"
    run(site, ("withdraw", CY.name, "--yes"), ("restore", tmp_path / "backup", "--yes"))
    assert reason(site, *shown) == "traits-needed"


def test_reception_may_not_allow_it(site, trait):
    with pytest.raises(ForbiddenError, match="one trait needs the role manager"):
        applicants.apply(
            Context(site, "Rex", Role.RECEPTION, SYSTEM_CLOCK), CY.name, {}, sole_trait=Trait(trait)
        )


@pytest.mark.parametrize("hub_allowed", [True, False, None])
def test_a_door_enrols_one_trait_only_if_its_hub_asked_for_that(empty_site, trait, hub_allowed):
    run(empty_site, ("hub", "init", "--listen", "127.0.0.1:4222"))
    claimed = Application(CY.name, "Olga", empty_site.notice(), sole_trait=Trait(trait))
    samples = [Sample(Trait(trait), 0, png(trait, CY.instance("left"), number)) for number in (0, 1)]
    with empty_site.open_store() as store, closing(Newcomers(empty_site)) as hub:
        if hub_allowed is not None:
            asked = claimed if hub_allowed else replace(claimed, sole_trait=None)
            job = JOB.dump_json(Enrol(asked, ("left",), ("left",)))
            claimed.request_id = store.requests.add(RequestKind.ENROL, time.time() + 600, job, "lab")
        outcome = hub.enrol(
            Door("lab", key="ab" * 32, enrols=True), Submission(claimed, samples, "cameras", None)
        )
        if hub_allowed:
            assert store.access.of(outcome.person.id).sole_trait == trait
        else:
            assert outcome.refusal.reason == "wrong-traits"


def test_a_hub_shares_it_and_a_joining_door_cannot_duplicate_a_member_by_one_trait(site, tmp_path, trait):
    door = Site.create(tmp_path / "door", "test")
    for name, person, card in (("Twin", ANA, "1:8"), ("Own", STRANGER, "1:9")):
        files = images(tmp_path / name, person, [trait])
        run(door, ("enrol", name, "--consent", MISSING[trait], *files), ("card", name, "--add", card))
    enrol(site, tmp_path / "cy", trait)
    run(site, ("card", CY.name, "--add", "1:3"), ("hub", "init", "--listen", "127.0.0.1:4222"))
    with DirectHub(site) as hub:
        hub.sync(door := hub.join("side", door.folder))
    assert sum("enters with one trait" in line for line in hub.told) == 1
    found = [
        reason(door, "--card", card, *images(tmp_path / card, person, [trait], [PROBE]))
        for card, person in (("1:3", CY), ("1:9", STRANGER), ("1:8", ANA))
    ]
    assert found == ["recognised", "recognised", "traits-needed"]
    assert enrol(door, tmp_path / "cy", trait).is_error_about("one trait is done there")


def test_an_eye_with_no_reflex_is_warned_of_until_it_has_both_a_card_and_a_pin(site, tmp_path, trait):
    enrol(site, tmp_path / "cy", trait)
    with site.open_store() as store:
        store.people.set_reflex(3, trait != "iris")
    assert ("a card and a PIN" in doorward("card", CY.name, "--add", "1:3", site=site).err) == (
        trait == "iris"
    )
    run(site, ("pin", CY.name))
    assert not doorward("access", CY.name, site=site).err


def test_enrolment_says_that_an_earlier_pin_still_opens_by_itself(site, tmp_path, trait):
    run(site, ("pin", ANA.name))
    files = images(tmp_path / "ana", ANA, [trait], [PROBE, PROBE + 1])
    again = doorward("enrol", ANA.name, "--consent", "--again", MISSING[trait], *files, site=site)
    assert again.status == 0 and "still opens the door by itself" in again.out


def test_a_pin_that_is_always_asked_for_must_be_removed_before_an_enrolment_with_one_trait(
    site, tmp_path, trait
):
    run(site, ("pin", ANA.name, "--with-traits"))
    files = images(tmp_path / "ana", ANA, [trait], [PROBE, PROBE + 1])
    enrol = ("enrol", ANA.name, "--consent", "--again", MISSING[trait], *files, "--json")
    assert doorward(*enrol, site=site).json[0]["reason"] == "has-pin"
    run(site, ("pin", ANA.name, "--remove", "--traits-alone"))
    assert doorward(*enrol, site=site).json[0]["sole_trait"] == trait
