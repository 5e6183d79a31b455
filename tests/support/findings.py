"""Findings as the engine links them."""

from condortop.diagnosis.merge import merge


def cause_of(kind, findings):
    (symptom,) = [each for each in merge(findings) if each.kind == kind]
    return symptom.caused_by
