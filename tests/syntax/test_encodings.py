"""Bytes are read as the right text, or refused with the reason, by every command."""

import codecs
import random

import pytest

import hacfg
from hacfg.native.contents import as_installed
from hacfg.syntax.files import decode, decode_site
from tests.support.command import run
from tests.support.lsp import Editor
from tests.support.sites import SLURM, SPECS

ALPHABETS = [
    range(0x20, 0x7F),
    [0x09, 0x0A, 0x0D],
    range(0x80, 0x250),
    range(0x410, 0x450),
    range(0x2010, 0x2800),
    range(0x3041, 0x9FFF),
    range(0x1F300, 0x1F600),
]
BANNERS = ("╔" + "═" * 70 + "╗", "█▀▄ " * 30, "🚀🔥 " * 20, "узлы №1–40 " * 9, "計算ノード" * 20)
HARD = [
    *("", "#\n", "}\n# узел №1\n", "# \x1b[1mbold\x1b[0m\n", "+/v8 "),
    *("# coding: latin-1\né", "# 計算ノードの設定\n", "a" * 2**20 + "é", "a = 1\n" * 2**21 + "é"),
]


def sites(count):
    """With a banner, or with random characters in a comment."""
    yield from (f"# {banner}\n{SLURM}" for banner in BANNERS)
    chance = random.Random(1)
    for _ in range(count):
        alphabets = chance.sample(ALPHABETS, chance.randint(1, 3))
        length = chance.choice([1, 2, 3, 4, 8, 30, 600])
        comment = "".join(chr(chance.choice(chance.choice(alphabets))) for _ in range(length))
        yield f"{SLURM}# {comment}\n"


def read(data):
    file = decode("", data)
    return file.encoding, file.text


def with_line_feeds(text):
    return text.replace("\r\n", "\n").replace("\r", "\n")


def test_utf_8_is_read_as_that():
    for text in (*HARD, *sites(2000)):
        assert read(text.encode()) == ("utf_8", with_line_feeds(text)), ascii(text[:80])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_decides(encoding):
    for text in sites(300):
        assert decode("", f"\ufeff{text}".encode(encoding)).text == with_line_feeds(text)


@pytest.mark.parametrize("text", ["é", "# ñ\n#\n", "# © 2020 – “x” £5 €\n", "a" * 2**20 + "größe"])
def test_windows_1252_is_read_however_little_of_it_there_is(text):
    assert decode_site("", text.encode("cp1252")).text == text


def test_any_bytes_give_text_or_a_finding_with_a_fix():
    chance = random.Random(2)
    marks = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE, b"\x84\x31\x95\x33")
    for _ in range(3000):
        file = decode("", chance.choice(marks) + chance.randbytes(chance.choice([0, 1, 2, 5, 99])))
        finding = file.unreadable() or file.misread(in_comments=True)
        assert finding.help if finding else file.encoding


# How the text is saved, and the line and the words of the finding.
UNREADABLE = {
    "mixed": (lambda text: text.encode() + b"# caf\xe9\n", 1, "mixes encodings"),
    "shift-jis": (lambda text: text.replace("é", "、").encode("shift-jis"), 1, "neither UTF-8"),
    "cut short": (lambda text: text.encode("utf-16")[:-1], None, "cut short"),
}
PART = 'slurm {MailProg="/opt/café/mail"}\n'
NATIVE = "MailProg=/opt/café/mail\nClusterName=t\nSlurmctldHost=head1\nNodeName=n1\n"


@pytest.fixture(params=UNREADABLE)
def unreadable(request):
    return UNREADABLE[request.param]


def said(findings, words):
    [found] = [each for each in findings if each.rule == "unreadable-file"]
    assert words in found.message
    assert "UTF-8" in found.help
    return found.file.rpartition("/")[2], found.line


def test_a_site_or_its_include_is_refused(shop, unreadable):
    save, line, words = unreadable
    (part := shop.folder / "part.hac").write_bytes(save(PART))
    for site in (part, shop.write(SLURM + 'include "part.hac"\n')):
        result = hacfg.build(site, shop.output)
        assert (said(result.diagnostics, words), result.ok) == (("part.hac", line), False)


def test_fmt_leaves_it_alone(shop, unreadable):
    save, _, words = unreadable
    shop.site.write_bytes(save(PART))
    done = run(shop.folder, "fmt")
    assert (done.returncode, words in done.stderr, shop.site.read_bytes()) == (1, True, save(PART))


def test_the_editor_shows_it_in_the_included_file(shop, unreadable):
    save, _, words = unreadable
    (part := shop.folder / "part.hac").write_bytes(save(PART))
    editor = Editor(shop.folder)
    editor.type(shop.site, SLURM + 'include "part.hac"\n')
    assert words in editor.findings(part, ["unreadable-file"])[0]["message"]
    assert editor.leave() == (0, "")


@pytest.mark.parametrize("name", ["slurm.conf", "cluster.txt"])
def test_lint_reports_a_native_file(tmp_path, unreadable, name):
    save, line, words = unreadable
    (tmp_path / name).write_bytes(save(NATIVE))
    assert said(hacfg.lint(tmp_path).diagnostics, words) == (name, line)


@pytest.mark.parametrize(
    "command", [("import", "-o", "new.hac"), ("plan", "site.hac", "--against")]
)
def test_import_and_plan_refuse_a_native_file(shop, unreadable, command):
    save, _, words = unreadable
    shop.write(SLURM)
    shop.write("", "old/slurm.conf").write_bytes(save(NATIVE))
    done = run(shop.folder, *command, "old")
    assert done.returncode
    assert "hacfg: old/slurm.conf" in done.stderr
    assert words in done.stderr


def test_a_native_file_may_mix_encodings_in_its_comments(tmp_path):
    (tmp_path / "slurm.conf").write_bytes("# é\n".encode() + NATIVE.encode("latin-1"))
    assert "unreadable-file" not in [each.rule for each in hacfg.lint(tmp_path).diagnostics]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("start", ["", "#" * 79 + "\n", "# Müller – ©\n", "\n\n"])
def test_a_file_needs_no_byte_order_mark(encoding, start):
    for text in (start + spec.read_text("utf-8") for spec in SPECS):
        assert decode_site("", text.encode(encoding)).text == text


def test_a_site_may_mix_encodings_in_its_comments_but_is_then_not_formatted(shop):
    saved = "# é\n".encode() + b"# caf\xe9\n" + SLURM.encode()
    shop.site.write_bytes(saved)
    assert hacfg.check(shop.site).diagnostics == ()
    assert "mixes encodings" in run(shop.folder, "fmt").stderr
    assert shop.site.read_bytes() == saved


@pytest.mark.parametrize(
    "content", [b"\x7fELF\2\1\1" + bytes(301), bytes(64), b"\1\0\2\0" * 99, b"a\0\0\0" * 99]
)
def test_a_binary_companion_is_copied_as_it_is(content):
    assert as_installed("/etc/x.conf", content) == content


def test_a_secret_in_an_archive_is_still_found(shop):
    key = b"-----BEGIN OPENSSH PRIVATE KEY-----\n" + b"b3BlbnNzaC1rZXktdjEAAAAA\n" * 9
    (shop.folder / "all.tar").write_bytes(b"id".ljust(512, b"\0") + key + b"\xe9\xff" + bytes(99))
    block = 'file "/opt/all.tar" { source = "all.tar", hosts = work }'
    assert shop.finding(SLURM + block).rule == "secret-in-file"
