"""Many holds, on their way from the ledger to a face."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_engine import quick_json
from forge_engine.acts import Acts, asker
from forge_engine.api.client import Client
from forge_engine.record import Record
from forge_kernel.act import HEADER, Act, State, advance
from forge_kernel.errors import BadInput
from tests.support import propose

VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters()),
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


@given(VALUES | st.sampled_from([State.HELD, "\ud800", 2**70]))
def test_an_answer_is_one_line_that_reads_as_the_standard_encoders(value):
    line = quick_json.encode({"result": value})
    assert b"\n" not in line
    assert json.loads(line) == json.loads(json.dumps({"result": value}))


@pytest.mark.parametrize("text", ["plain", "é会", "half \ud800"])
def test_the_cockpit_reads_an_answer_as_it_was_written(text):
    answer = {"result": [text, 1.5]}
    assert quick_json.decode(quick_json.encode(answer)) == answer


@given(st.sets(st.sampled_from(sorted(Act._field_defaults))))
def test_a_new_act_has_each_field_of_its_entry_or_the_default(optional):
    fields = {name: f"its {name}" for name in HEADER | optional}
    entry = {**fields, "type": "act.held", "subject": "a1", "at": 5, "seq": 3, "state": "done"}
    assert advance(None, entry) == Act("a1", State.HELD, 5, 5, **fields)


@pytest.mark.parametrize("title", ["plain", "é会\U0001f600\u202e\x9b\x7f\x1b\\x7f"])
def test_pending_prints_json_in_printable_ascii(home, forge, title):
    record = Record(home)
    hold(Acts(record), "a1", "anna", "", title)
    record.close()
    printed = forge("pending", "--json", status=0).stdout
    assert printed.isascii() and printed[:-1].isprintable()
    with Client(home) as client:
        assert json.loads(printed) == client.call("pending")
    assert json.loads(printed)[0]["title"] == title


def test_an_unparsed_call_still_raises_the_engines_refusal(client):
    with pytest.raises(BadInput, match="no act"):
        client.call_for_json("show", id="missing")


def test_an_answer_longer_than_the_sockets_buffer_logs_no_fault(home):
    with Client(home) as client:
        held = propose(client, "vault.write", path="long.md", text="word " * 400_000)
        assert len(client.call_for_json("show", id=held["id"])) > 2_000_000
    assert not home.log.exists() or not home.log.read_text()


def hold(acts, act_id, persona, source, title="t"):
    header = {"kind": "vault.write", "reversible": True, "caller": {}, "parent": None}
    facts = {"source": source}
    acts.step(act_id, State.HELD, **header, persona=persona, title=title, facts=facts, reason="")


@pytest.mark.parametrize("first_asked", [0, 3, 7])
def test_holds_are_counted_alike_whenever_they_are_first_asked_about(home, first_asked):
    acts = Acts(record := Record(home))
    askers = [("anna", ""), ("anna", "hook"), ("scout", "hook")]
    for number in range(9):
        hold(acts, f"a{number}", *askers[number % 3])
        if number % 4 == 2:
            acts.step(f"a{number - 1}", State.DENIED, reason="")
            acts.step(f"a{number}", State.HELD, asked=2)
        if number >= first_asked:
            held = acts.in_state(State.HELD)
            counts = Counter(map(asker, held)) + Counter((act.persona, None) for act in held)
            assert {each: acts.holds_of(*each) for each in counts} == counts
            assert {act.id: act for act in acts.waiting()} == {act.id: act for act in held}
    record.close()
