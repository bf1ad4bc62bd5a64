"""One bad log never stops the rest."""

import pytest
from forms import zipped
from loaded import BARE, LOCK, statuses
from logbook import HEADING, apply, final_plan, write

import tfstats
from tfstats.loading import read as reading
from tfstats.parsing import parse_log


@pytest.mark.parametrize("packed", [False, True])
def test_a_log_that_breaks_the_parser_costs_no_other(tmp_path, monkeypatch, packed):
    def fragile_parser(blocks):
        data = b"".join(blocks)
        assert b"aws_vpc.cursed" not in data
        return parse_log([data])

    monkeypatch.setattr(reading, "parse_log", fragile_parser)
    logs = {"a.log": apply(), "b.log": apply(address="aws_vpc.cursed"), "c.log": apply(True)}
    for name, content in ({"all.zip": zipped(logs)} if packed else logs).items():
        write(tmp_path, name, content)
    history = tfstats.load(tmp_path, cache=False)
    assert statuses(history)["b.log"] == ("unreadable", "could not be read (AssertionError)")
    assert history.runs["outcome"].tolist() == ["succeeded", "failed"]


@pytest.mark.parametrize(
    "filler",
    ['"', '\\"', "[", "a.", "a", " ", "{", "\x1b[", 'StringVal("', "When expanding ", "module.a["],
)
@pytest.mark.slow
def test_a_huge_line_of_junk_does_not_hide_what_follows(read, filler):
    """Any pattern that is quadratic on these would take hours, not seconds."""
    junk = filler * (300_000 // len(filler))
    history = read(
        f"{HEADING}\n{junk}\n\n{junk}\n" + apply() + final_plan(f".a: was {junk}", width=10**7)
    )
    assert "a" in history.inconsistencies["attribute"].tolist()
    assert "succeeded" in history.runs["outcome"].tolist()


def test_one_lock_file_does_not_speak_for_a_loop(tmp_path):
    write(tmp_path, ".terraform.lock.hcl", LOCK)
    write(tmp_path, "apply.log", "".join(f"$ tofu -chdir={name} apply\n{BARE}" for name in "ab"))
    assert tfstats.load(tmp_path).providers["version"].isna().tolist() == [True, True]
