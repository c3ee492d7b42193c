"""The native readers, against what the real programs were seen to do."""

import pytest

from hacfg.diagnostics import DiagnosticError, Source
from hacfg.htcondor.write import CONFIG
from hacfg.slurm.write import CONF


def pairs(native, text):
    return [pair for line in native.decode(Source("file", text)) for pair in line]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("A = x # c\n", [("A", "x # c")]),
        ('A =  "x" \r\n', [("A", '"x"')]),
        ("A =\n", [("A", "")]),
        ("A += 2\nB C = 3\nD : 4\n", [("A", "2"), ("B", "3"), ("D", "4")]),
        ("[section]\n# comment \\\nA = 1\n", [("A", "1")]),
        ("A = x \\  \n   B = y\n", [("A", "x B = y")]),
        ("A = x \\\n\nB = y\n", [("A", "x"), ("B", "y")]),
        ("A = x\\", [("A", "x\\")]),
        ("A = x, \\\n# skipped \\\n y\n", [("A", "x, y")]),
        ("A = x, \\\n# hello\n", [("A", "x, o")]),
        ("A @=end\n  a \\\n b\n\n # c\n d\n@end\n", [("A", "a b\nd")]),
        ("use ROLE: Submit\n", [("use ROLE", "Submit")]),
        ("USE_NFS = 1\nIF_X = 2\n", [("USE_NFS", "1"), ("IF_X", "2")]),
    ],
)
def test_htcondor_reads(text, read):
    assert pairs(CONFIG, text) == read


@pytest.mark.parametrize(
    "text",
    [
        "word\n",
        "A-B = 1\n",
        "\ufeff# c\n",
        "A @=end\nx\n",
        "A @=end\nx \\\n@end\n",
        "if true\n",
        "endif\n",
    ],
)
def test_htcondor_refuses(text):
    with pytest.raises(DiagnosticError):
        pairs(CONFIG, text)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ('A="a#b"\n', [("A", '"a')]),
        ("A=a\\#b # c\n", [("A", "a#b")]),
        ("A=a\\b B=a\\\\b\n", [("A", "ab"), ("B", "a\\b")]),
        ('A="a b" B=""\r\n', [("A", "a b"), ("B", "")]),
        ("Features= CPUs=2\n", [("Features", "CPUs=2")]),
        ("A = 1 \\ # c\n  B+=2", [("A", "1"), ("B", "2")]),
        ("# c \\\nA=1\n", [("A", "1")]),
        ("include /etc/%c.conf\n", [("Include", "/etc/%c.conf")]),
    ],
)
def test_slurm_reads(text, read):
    assert pairs(CONF, text) == read


@pytest.mark.parametrize("text", ["A=\n", "A=a, b\n", "A='a b'\n", "A=a,\\\n  b\n", "\ufeff# c\n"])
def test_slurm_refuses(text):
    with pytest.raises(DiagnosticError):
        pairs(CONF, text)
