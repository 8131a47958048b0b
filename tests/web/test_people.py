"""What the console says of people, and whom it lets enrol."""

import shutil
import socket
import threading
import time
from datetime import date
from unittest import mock

import pytest

from acting import acting, store_access
from command import doorward
from doorward.operations.admin import operators
from doorward.operations.context import Role
from doorward.operations.people.access import change_terms
from doorward.protocol.messages import Refusal
from doorward.store.journal import JOURNAL
from doorward.traits import Trait
from forms import note_in
from people import BO
from real_time_door import wait_for


def test_only_those_who_may_come_in_today_are_active(console):
    for name, dates in (("Gone", {"valid_until": "2001-01-01"}), ("Soon", {"valid_from": "2201-01-01"})):
        console.api.post("/api/people", json={"name": name, **dates}).raise_for_status()
    console.api.post("/api/people/2/suspend")
    olga = console.log_in()
    for number, (status, word) in enumerate(
        [("active", "Active"), ("suspended", "Suspended"), ("expired", "Expired"), ("future", "Not started")],
        1,
    ):
        (found,) = console.api.get("/api/people", params={"status": status}).json()["people"]
        assert (found["id"], found["standing"]) == (number, status)
        assert f"{word}</span>" in olga.get(f"/people/{number}").text


def test_a_refusal_names_no_option_and_none_of_pythons_words(console):
    olga = console.log_in()
    name = console.api.get("/api/people/1").json()["name"]
    page = olga.submit("/people/new", "/people/new", name=name, groups="anytime").text
    assert "mark them as a namesake." in page and "--" not in page
    assert "That is not a number." in olga.submit("/door/hold", minutes="soon").text


def test_someone_who_has_enrolled_again_is_no_longer_told_to(console):
    def listed():
        return [one["id"] for one in console.api.get("/api/charts").json()["enrol_again"]]

    with console.site.open_store() as store:
        for _ in range(3):
            store.log.append(time.time(), "decision", "door", 1, granted=False, reason="not-live")
        assert listed() == [1]
        store.log.append(time.time(), "enrol", "Olga", 1, again=True)
    assert listed() == []


@pytest.fixture
def told(monkeypatch):
    """What reaches a daemon that never answers an enrolment."""
    ours, theirs = socket.socketpair()
    monkeypatch.setattr("doorward.web.enrolments.connect", lambda _: ours)
    monkeypatch.setattr("doorward.web.pages.kiosk.tell_daemon", told := mock.Mock())
    with theirs:
        yield told


def test_the_code_is_for_the_operator_alone_and_cannot_be_guessed_at(console, told):
    operators.add_operator(acting(console.site), "Vera", console.password, Role.MANAGER)
    started = console.api.post("/api/people/1/enrol").json()
    seen = console.log_in(name="vera").get("/api/enrolment").json()
    assert (seen["name"], seen["code"]) == (console.api.get("/api/people/1").json()["name"], None)
    for wrong in ("", started["code"][:3], started["code"] + "0"):
        assert console.api.post("/kiosk/touch", json={"action": "agree", "code": wrong}).status_code == 400
    wait_for(lambda: console.api.get("/api/enrolment").json()["state"] == "refused")
    assert not told.called
    console.api.post("/api/people/1/erase", json={"confirm": True})
    assert console.api.get("/api/enrolment").json()["name"] == ""


def test_the_name_of_someone_who_declines_is_not_kept_or_shown_to_a_viewer(console, monkeypatch):
    operators.add_operator(acting(console.site), "Vera", console.password, Role.VIEWER)
    olga, vera, answered = console.log_in(), console.log_in(name="vera"), threading.Event()
    monkeypatch.setattr("doorward.web.enrolments.connect", mock.Mock())
    refusal = Refusal("declined", "they did not agree")
    monkeypatch.setattr("doorward.web.enrolments.converse", lambda *_: answered.wait() and [refusal])
    console.api.post("/api/enrolment", json={"name": "Synthetic Di"})
    assert ["Synthetic Di" in one.get("/enrolment").text for one in (olga, vera)] == [True, False]
    answered.set()
    wait_for(lambda: console.api.get("/api/enrolment").json()["state"] == "refused")
    assert "Synthetic Di" not in olga.get("/enrolment").text + olga.get("/api/enrolment").text


def test_the_list_knows_of_cards_and_of_people_in_no_group(console):
    console.api.post("/api/people", json={"name": "Cardholder", "groups": []})
    console.api.post("/api/people/3/cards", json={"card": "1:2"})
    page = console.log_in().get("/people?q=cardholder").text
    assert "<td>Card</td>" in page and "In no group</span>" in page and "Active</span>" not in page
    for status, numbers in (("active", {1, 2}), ("no-group", {3})):
        assert {
            one["id"] for one in console.api.get(f"/api/people?status={status}").json()["people"]
        } == numbers


def test_a_group_that_a_recovery_has_lost_counts_for_nothing(console):
    console.api.post("/api/people", json={"name": "Guest"})
    with console.site.open_store() as store:
        store_access(store, 3, groups=frozenset({"lost"}), visitor=True, valid_until=date(1970, 1, 1))
        reception = acting(store)
        reception.role = Role.RECEPTION
        change_terms(reception, "Guest", {"valid_until": date(1970, 1, 2)})
        store_access(store, 3, valid_until=None)
    assert console.api.get("/api/people/3").json()["standing"] == "no-group"
    assert console.api.post("/api/people/3/dossier").is_success and console.api.get("/api/audit").is_success


def test_a_pass_that_has_already_ended_is_not_green_and_a_time_alone_is_todays(console):
    olga, guest = console.log_in(), {"name": "Guest", "groups": "anytime"}
    tone, text = note_in(olga.submit("/people/new", "/people/new", **guest, valid_until="2001-01-01"))
    assert tone == "bad" and "has already passed" in text
    assert note_in(olga.submit("/people/new", **guest, until_time="00:00"))[0] == "good"
    assert console.api.get("/api/people/3").json()["valid_until"] == str(date.today())
    olga.submit("/people/3/terms", groups="anytime", until_time="11:00")
    assert console.api.get("/api/people/3").json()["valid_until"] == f"{date.today()}T11:00:00"
    assert note_in(olga.submit("/people/3/terms", groups="anytime", valid_until="2001-01-01"))[0] == "warn"


def test_a_refusal_that_is_about_someone_else_names_them_and_links_to_them(console):
    olga = console.log_in()
    assert (
        'href="/people/2"' in olga.submit("/people/new", "/people/new", name=BO.name, groups="anytime").text
    )
    console.api.post("/api/people/2/cards", json={"card": "1:2"})
    assert (
        f"the card of {BO.name} (#2)" in note_in(olga.submit("/people/1/cards", "/people/1", card="1:2"))[1]
    )


def test_hours_cut_after_a_group_was_renamed_do_not_come_back_unasked(site, tmp_path, monkeypatch):
    def run(*commands):
        assert [doorward(*command, site=site).status for command in commands] == [0] * len(commands)

    monkeypatch.setenv("DOORWARD_PASSPHRASE", "a synthetic passphrase")
    run(("group", "late", "always"), ("access", "#1", "--group", "late"), ("backup", tmp_path / "older"))
    copy = shutil.copytree(site.folder, tmp_path / "copy")
    run(("group", "late", "--rename", "nights"), ("group", "nights", "mon 22:00-23:00"))
    assert "nothing was changed" in doorward("restore", tmp_path / "older", site=site).err
    shutil.copy(site.folder / JOURNAL, copy)
    groups = doorward("group", "--json", site=copy).json
    assert {one["name"]: one["schedule"] for one in groups if one["members"]} == {
        "anytime": "always",
        "nights": "mon 22:00-23:00",
    }


def test_only_a_manager_enrols_with_one_trait_and_the_page_says_what_they_lack(console, told):
    operators.add_operator(acting(console.site), "Rex", console.password, Role.RECEPTION)
    assert 'value="none"' not in console.log_in(name="rex").get("/people/new").text
    assert console.api.post("/api/people/1/enrol", json={"eyes": "none", "hands": "none"}).status_code == 400
    with console.site.open_store() as store:
        store_access(store, 1, sole_trait=Trait.IRIS)
    page = console.log_in().get("/people/1").text
    assert (
        "with their eye and their card or PIN. They have neither" in page and 'value="none" selected' in page
    )
    assert "Needs a card or PIN" in console.log_in().get("/people").text
    assert console.api.post("/api/people/1/enrol", json={"hands": "none"}).status_code == 202
