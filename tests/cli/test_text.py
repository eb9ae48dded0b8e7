"""Samples in text. No row or column is lost without a word, and times are never the signal."""

import io
from pathlib import Path

import numpy as np
import pytest
from support import TONE, assert_is_the_tone, peak, refusal, spectrum

VOLTS = TONE.real[:3000]
SECONDS = (np.arange(len(VOLTS)) - 1500) * 4e-7


def save(lines, encoding="utf-8", end="\r\n"):
    Path("a.csv").write_text(end.join(lines) + end, encoding, newline="")
    return "a.csv"


def assert_reads_the_sine(name, rate, *flags, samples=VOLTS.size, spectra=1):
    """Returns the warnings as one text."""
    found = spectrum(name, *flags)
    assert found["input"]["samples"] == samples
    assert found["input"]["sample_rate"] == (pytest.approx(rate, rel=1e-4) if rate else None)
    assert len(found["spectra"]) == spectra
    assert peak(found["spectra"][0]["max"]) == (128, pytest.approx(-9.031, abs=0.02))
    return " ".join(found["warnings"])


def pairs(form="{:.7e},{:.5f}"):
    return [form.format(time, volts) for time, volts in zip(SECONDS, VOLTS, strict=True)]


def tektronix():
    settings = ["Record Length,3.0e+03,", "Sample Interval,4.0e-07,", ",,", "Source,CH2,"]
    settings += [",,"] * (len(VOLTS) - len(settings))
    return [
        f"{left},{row}," for left, row in zip(settings, pairs("{:16.11f},{:9.5f}"), strict=True)
    ]


def two_channels_with_their_own_times():
    rows = [f"{row},{row}" for row in pairs()]
    return ["Time (s),CH1 (V),Time (s),CH2 (V)", *rows]


LEVELS = [f"{volts:.4f}" for volts in VOLTS]
EXPORTS = {
    "tektronix": tektronix(),
    "gw instek": ["Source,CH1,", "Sampling Period,4.000E-07,", "Waveform Data,"]
    + [row + "," for row in pairs()],
    "rohde & schwarz": ["in s,C2 in V", *pairs()],
    "dsview": ["; Sample rate: 2.5 MHz", "; Sample count: 3 K Samples", " 0 (Unit: V)", *LEVELS],
    "lecroy": ["LECROYWR,1,Waveform", "Segments,1,SegmentSize,3000", "Time,Ampl", *pairs()],
    "waveforms": ["#Digilent", "#Sample rate: 2.5e+06Hz", "", "Time (s),Channel 1 (V)", *pairs()],
    "units in the cells": ["Time,Level", *pairs("{:.7f} s,{:.5f} V")],
    "time last": ["Volts,Time (s)", *pairs("{1:.5f},{0:.7e}")],
    "an index too": ["n,Time (s),Volts", *(f"{n},{row}" for n, row in enumerate(pairs()))],
    "interval alone": ["Sample Interval (us),0.4", "CH1", *LEVELS],
}


@pytest.mark.parametrize("maker", EXPORTS)
def test_an_instruments_export(maker):
    assert_reads_the_sine(save(EXPORTS[maker]), 2.5e6)


@pytest.mark.parametrize("maker", ["tektronix", "gw instek", "rohde & schwarz", "lecroy"])
@pytest.mark.parametrize("style", ["semicolons", "unicode text", "quoted"])
def test_an_export_that_a_spreadsheet_has_saved_again(maker, style):
    rows = [line.split(",") for line in EXPORTS[maker]]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    if style == "semicolons":
        name = save([";".join(row).replace(".", ",") for row in rows], "utf-8-sig")
    elif style == "unicode text":
        name = save(["\t".join(row) for row in rows], "utf-16")
    else:
        name = save([",".join(f'"{cell}"' for cell in row) for row in rows])
    assert_reads_the_sine(name, 2.5e6)


def test_each_channel_may_have_its_own_times():
    assert_reads_the_sine(save(two_channels_with_their_own_times()), 2.5e6, spectra=2)


@pytest.mark.parametrize(("before", "after"), [(8, 0), (0, 1), (1400, 20)])
def test_rows_with_a_time_and_no_value_are_left_out_with_a_warning(before, after):
    cells = [""] * before + LEVELS + [""] * after
    rows = [f"{index * 4e-7:+.6E},{cell}" for index, cell in enumerate(cells)]
    warnings = assert_reads_the_sine(save(["x-axis,1", "second,Volt", *rows]), 2.5e6)
    assert f"{before} row(s) at the start" in warnings


def test_a_hole_in_the_signal_is_refused():
    rows = pairs()
    rows[700] = rows[700].split(",")[0] + ","
    assert "line 702" in refusal("spectrum", save(["time,volts", *rows]))


def test_times_alone_are_no_signal():
    rows = [f"{time:.7e}," for time in SECONDS]
    assert "no numbers beside" in refusal("spectrum", save(["Time (s),Volts", *rows]))


@pytest.mark.parametrize("note", ['a 3" whip', '"open', '"two\r\nlines"', "#2"])
def test_a_note_costs_no_rows(note):
    rows = [f"{z.real:.6f},{z.imag:.6f}," for z in TONE]
    rows[1000] += note
    found = spectrum(save(["I,Q,note", *rows]))
    assert found["input"]["samples"] == len(TONE)
    assert_is_the_tone(found["spectra"][0])
    assert "'note'" in found["warnings"][0]


@pytest.mark.parametrize(
    "form", ["{:.6f}{:+.6f}j", " ({:.6e}{:+.6e}j)", "{:.6f}{:+.6f}i", "{:.6f} {:+.6f}i"]
)
def test_complex_cells(form):
    found = spectrum(save([form.format(z.real, z.imag) for z in TONE]))
    assert found["input"]["samples"] == len(TONE)
    assert_is_the_tone(found["spectra"][0])


@pytest.mark.parametrize("form", ["{:.4f}", "{:.3e}", "{:.5g}"])
def test_times_that_are_rounded_more_coarsely_than_their_step(form):
    volts = np.tile(VOLTS, 8)
    rows = [f"{form.format(index / 44100)},{level:.5f}" for index, level in enumerate(volts)]
    assert_reads_the_sine(save(["Time (s),Volts", *rows]), 44100, samples=len(volts))


def test_a_missing_row_shows_in_the_times():
    rows = pairs()
    del rows[900]
    assert "even steps" in refusal("spectrum", save(["time,volts", *rows]))


def test_a_nan_among_the_times_is_refused_with_its_line():
    rows = pairs()
    rows[900] = "nan,0.5"
    assert "line 902" in refusal("spectrum", save(["time,volts", *rows]))


@pytest.mark.parametrize(
    "row", ['"1,500.0","2,000.5"', "1.500,0;2.000,5", "1 500,0;2 000,5", '"1,500.0",0.0']
)
def test_thousands_marks_in_every_row_are_named(row):
    heading = "I;Q" if ";" in row else "I,Q"
    assert "thousands marks" in refusal("spectrum", save([heading, *[row] * 50]))


def test_dates_give_the_rate():
    start = np.datetime64("2024-05-01T23:59:00")
    rows = [f"{start + np.timedelta64(50 * n, 'ms')},{cell}" for n, cell in enumerate(LEVELS)]
    assert_reads_the_sine(save(["timestamp,level", *rows]), 20)


def test_an_axis_with_no_label_is_named_in_a_warning():
    assert "--rate 2500000" in assert_reads_the_sine(save(pairs()), None)


def test_a_rate_whose_comma_may_mark_thousands_is_not_guessed():
    lines = ["Sample rate: 48,000 Hz", *LEVELS]
    assert "unclear" in assert_reads_the_sine(save(lines), None)


def text(columns, header="", separator=",", comma=False):
    rows = io.StringIO()
    np.savetxt(rows, np.column_stack(columns), "%.9g", separator, "\r\n")
    body = rows.getvalue().replace(".", ",") if comma else rows.getvalue()
    Path("a.csv").write_text(header + body, "utf-8-sig", newline="")
    return "a.csv"


TIME = np.arange(8192) / 2e6


@pytest.mark.parametrize(
    ("columns", "header", "style", "rate"),
    [
        ([TIME, TONE.imag, TONE.real], "time,Q,I\n", {}, 2e6),
        (
            [TIME * 1e3, TONE.real, TONE.imag],
            "Bench 2\n\nTime (ms);I;Q\n",
            {"separator": ";", "comma": True},
            2e6,
        ),
        ([TONE.real, TONE.imag], "# re im\n", {"separator": " "}, None),
        ([TIME * 2e6, TONE.real, TONE.imag], ",I,Q\n", {}, None),
    ],
)
def test_iq_in_text(columns, header, style, rate):
    found = spectrum(text(columns, header, **style))
    assert (found["input"]["samples"], found["input"]["sample_rate"]) == (len(TONE), rate)
    assert_is_the_tone(*found["spectra"])


@pytest.mark.parametrize(
    ("columns", "header", "style", "rate"),
    [
        ([TIME * 1e6, TONE.real], "Time\tChannel A\n(us)\t(V)\n\n", {"separator": "\t"}, 2e6),
        ([TIME - 1, TONE.real], "x-axis,1\nsecond,Volt\n", {}, 2e6),
        (
            [TIME, TONE.real],
            "Model,DPO4104\nRecord Length,8192\nTime,12:00:01\nTIME,CH1\n",
            {},
            2e6,
        ),
        ([TIME * 2e6, TONE.real], "X,CH1,Start,Increment\nSequence,Volt,0,5e-7\n", {}, 2e6),
        ([TIME, TONE.real], "", {}, None),
        ([TONE.real], "", {}, None),
        ([TONE.real], "Spannung (V)\n", {"comma": True}, None),
    ],
)
def test_an_oscilloscopes_text(columns, header, style, rate):
    found = spectrum(text(columns, header, **style))
    (entry,) = found["spectra"]
    assert peak(entry["max"]) == (128, pytest.approx(-9.031, abs=1e-3))
    assert found["input"]["sample_rate"] == pytest.approx(rate)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\u00a0,", "\u202f,", "'."])
@pytest.mark.parametrize("offset", [0, 5000])
def test_a_column_with_thousands_marks_is_refused_and_not_left_out(marks, offset):
    spelling = str.maketrans(",.", marks)
    rows = [f"{volts:.3f};{offset + 4000 * volts:,.3f}".translate(spelling) for volts in VOLTS]
    assert "column 'Large' has" in refusal("spectrum", save(["Small;Large", *rows]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_a_unit_outside_ascii_is_read_in_each_encoding(encoding):
    rows = [f"{index / 2},{volts}" for index, volts in enumerate(VOLTS)]
    assert_reads_the_sine(save(["Time (µs),Volts", *rows], encoding), 2e6)


def test_damaged_utf16_is_named():
    path = Path(save(pairs(), "utf-16"))
    path.write_bytes(path.read_bytes()[:-1])
    assert "'a.csv' is UTF-16 text that is damaged" in refusal("spectrum", path)


def test_bad_text():
    assert "--iq" in refusal("spectrum", text([TONE.real, TONE.imag]))
    assert "even steps" in refusal("spectrum", text([TIME**2, TONE.real], "time,v\n"))
    Path("a.csv").write_text("v\n1\n2\noops\n")
    assert "line 4" in refusal("spectrum", "a.csv")
    Path("a.cu8.gz").write_bytes(b"\x1f\x8b" + bytes(9999))
    assert "compressed" in refusal("spectrum", "a.cu8.gz", "--format", "cu8")
