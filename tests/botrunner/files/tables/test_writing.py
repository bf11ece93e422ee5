import csv
import unicodedata
from itertools import count, islice

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from botrunner.files.tables import csv_chunks, read_table, write_csv


def written(*row):
    return list(csv.reader("".join(csv_chunks(["x"] * len(row), [row])).splitlines(keepends=True)))[1]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "＝1", "- a list"])
def test_no_text_runs_as_a_formula(text):
    assert written(text) == ["'" + text]


def test_numbers_stay_numbers_and_gaps_are_empty():
    row = written("-2.5", -2.5, "+3", "-1e-05", None, float("nan"), True, False)
    assert row == ["-2.5", "-2.5", "+3", "-1e-05", "", "", "yes", "no"]


def test_a_standard_parser_reads_any_script_and_excel_sees_utf_8(tmp_path):
    row = ['a, "b"\nc', "你好 😀", "007"]
    write_csv(tmp_path / "out.csv", ["a", "b", "c"], [row])
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfa,b,c\r\n")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1] == row


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("'=+-@\"\t\r\n ,;|1a") | st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example("'=1+1")
@example("'-2.5")
@example("'tis")
def test_our_reader_gets_the_text_back(tmp_path_factory, text):
    path, text = tmp_path_factory.getbasetemp() / "back.csv", unicodedata.normalize("NFC", text).strip()
    write_csv(path, ["id", "reply"], [["1", text]])
    assert read_table(path, ["id", "reply"]).column("reply") == [text]


def test_rows_are_streamed():
    endless = csv_chunks(["n"], ([number] for number in count()))
    assert "".join(islice(endless, 2)).startswith("\ufeffn\r\n0\r\n1\r\n")


def test_a_failure_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["n"], ([1 / number] for number in range(5000, -1, -1)))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
