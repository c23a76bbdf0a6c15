import dataclasses
import re

import numpy as np
import pytest
from fold_writers import phcx_text, pulsar

from pulsar_jax import CandidateError, read


@pytest.fixture
def parse(tmp_path):
    def parse(text):
        (tmp_path / "fold.phcx").write_text(text, encoding="utf-8")
        return read(tmp_path / "fold.phcx")

    return parse


@pytest.mark.parametrize("options", [{}, {"pdmp_first": True, "name": "PDMP"}])
@pytest.mark.parametrize("falling", [False, True])
def test_the_pdmp_section_is_used_and_rows_follow_the_band(parse, options, falling):
    fold = pulsar()
    candidate = parse(phcx_text(fold.falling() if falling else fold, **options))
    assert (candidate.period_s, candidate.dm) == (0.05, 60)
    for panel, truth in ((candidate.time_phase, fold.time_phase), (candidate.freq_phase, fold.freq_phase)):
        assert np.corrcoef(panel.ravel(), (truth - truth.min(axis=1, keepdims=True)).ravel())[0, 1] > 0.999


def test_a_negative_dm_is_kept(parse):
    assert parse(phcx_text(dataclasses.replace(pulsar(), dm=-0.13))).dm == -0.13


def test_the_barycentric_period_stands_in_for_an_unset_one(parse):
    assert parse(phcx_text(pulsar()).replace(">0.05<", ">-1.0<")).period_s == pytest.approx(0.050005)


def test_what_is_absent_is_unknown(parse):
    pattern = r"<(SubBands|Coordinate|ObservationLength).*?</\1>"
    candidate = parse(re.sub(pattern, "", phcx_text(pulsar()), flags=re.DOTALL))
    assert (candidate.freq_phase, candidate.ra_deg, candidate.duration_s) == (None, None, None)


@pytest.mark.parametrize("prolog", ["", "\ufeff", "<?xml version='1.0' encoding='no-such'?><!-- é -->"])
def test_prologs(parse, prolog):
    assert parse(prolog + phcx_text(pulsar()).partition("\n")[2]).dm == 60


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("pdmpd", "other", "no pdmp section"),
        ("Period", "Other", "no period"),
        ("SubIntegrations", "Other", "no SubIntegrations"),
        ("CentreFreq", "Other", "without a CentreFreq"),
        ("nSub='8'", "nSub='9'", "512 values, not 9 x 64"),
        ("nSub='8'", "nSub='999999999'", "outside the limit"),
        ("nSub='8'", "", "nSub"),
        ("\t", "zz", "not hexadecimal"),
    ],
)
def test_unusable_content(parse, old, new, cause):
    with pytest.raises(CandidateError, match=cause):
        parse(phcx_text(pulsar()).replace(old, new))
