"""Opens archives, compressed files and mails down to plain texts, within limits."""

import io
import re
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from ...model.problem import Problem
from ...model.text import size
from ..decoding import as_utf8, encoding_of
from ..parsing.parser import LONGEST_LINE
from .bundle_text import is_report, logs_of
from .content import Content, UnpackedStore
from .names import Name, Text, is_passed_over
from .streams import DAMAGE, as_stream, blocks_of, compressor_of, decompressed, explain_damage, unsupported_format

MOST_UNPACKED = 32 << 30
MOST_FILES = 100_000
DEEPEST = 6  # a .tar.gz is two
GREATEST_RATIO = 1000  # checked from RATIO_FROM on
RATIO_FROM = 1 << 30
LARGEST_MAIL = 32 << 20
TOO_LONG = f"it has a line longer than the limit of {LONGEST_LINE >> 20} MiB, and was read no further"

_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|lzma|zst)$")
_ENCODED_MAIL = re.compile(rb"(?im)^Content-Transfer-Encoding: *(?:quoted-printable|base64)")
_MAIL_HEADER = re.compile(rb"From |[A-Z][\w-]+: ")


def _is_tar(name: Name, head: bytes) -> bool:
    if head[257:262] == b"ustar":
        return True
    # The oldest format has no magic, but pads its first member's name with zeros.
    return name.base.endswith((".tar", ".tgz")) and head[99:100] == b"\0"


def _is_encoded_mail(head: bytes, content: Content | None) -> bool:
    if not _MAIL_HEADER.match(head):
        return False
    if content:
        head = content.read_at(0, 64 << 10)
    return _ENCODED_MAIL.search(head) is not None


class Unpacker:
    def __init__(
        self, may_be_log: Callable[[bytes, str], bool], fail: Callable[[Name, str], None], tick: Callable[[int], None]
    ) -> None:
        """`fail` is told what could not be read, and `tick` how much has been unpacked; it may raise to cancel."""
        self._may_be_log = may_be_log
        self._fail = fail
        self._tick = tick
        self._spool = UnpackedStore()
        self._files = 0
        self._unpacked = 0
        self._given = 0

    def file(self, name: Name, modified: float, content: Content) -> Iterator[Text]:
        self._given += content.size
        with content.open() as stream:
            yield from self._open(name, modified, stream, content, 0)

    def stream(self, name: Name, stream: IO[bytes]) -> Iterator[Text]:
        def counted() -> Iterator[bytes]:
            for block in blocks_of(stream):
                self._given += len(block)
                yield block

        yield from self._open(name, time.time(), as_stream(counted()), None, 0)

    def _open(self, name: Name, date: float, stream: IO[bytes], known: Content | None, depth: int) -> Iterator[Text]:
        """`known` is the stream's content, when that can be read at any offset already."""
        self._files += 1
        if self._files > MOST_FILES:
            raise Problem(f"There are more than {MOST_FILES:,} files in the input", "Give the log folders alone.")
        if depth > DEEPEST:
            raise Problem(f"{name.shown} is packed more than {DEEPEST} levels deep", "Unpack it, and give the logs.")
        self._tick(self._unpacked)
        pieces: list[bytes] = []
        most_pieces = 1 if known else 64
        try:
            for block in blocks_of(stream, 4096):
                pieces.append(block)
                if len(pieces) >= most_pieces:
                    break
        except DAMAGE as error:
            self._fail(name, explain_damage(error))
            stream = io.BytesIO()
        head = b"".join(pieces)
        try:
            yield from self._contents(name, date, head, chain([head], blocks_of(stream)), known, depth)
        except DAMAGE as error:
            self._fail(name, explain_damage(error))

    def _contents(
        self, name: Name, date: float, head: bytes, blocks: Iterator[bytes], known: Content | None, depth: int
    ) -> Iterator[Text]:
        if compressor := compressor_of(head):
            with decompressed(compressor, as_stream(blocks)) as plain:
                inner = name._replace(base=_SUFFIX.sub("", name.base))
                yield from self._open(inner, date, as_stream(self._metered(name, blocks_of(plain))), None, depth + 1)
        elif _is_tar(name, head):
            yield from self._tar(name, as_stream(blocks), depth)
        elif head.startswith((b"PK\3\4", b"PK\5\6")):
            yield from self._zip(name, known or self._spool.store(blocks), depth)
        elif unsupported := unsupported_format(head):
            self._fail(name, f"{unsupported} archives are not supported; unpack it first")
        else:
            yield from self._text(name, date, head, blocks, known, depth)

    def _text(
        self, name: Name, date: float, head: bytes, blocks: Iterator[bytes], known: Content | None, depth: int
    ) -> Iterator[Text]:
        """Yields the logs in a text. A file that is UTF-8 with plain newlines is read in place, without a copy."""
        encoding = encoding_of(head)
        ends_lines_with_return = b"\r" in head and b"\n" not in head.rstrip(b"\n")
        if encoding and (encoding not in ("ascii", "utf-8") or ends_lines_with_return):
            recoded = as_utf8(as_stream(blocks), encoding)
            head = next(recoded, b"")
            blocks, known = chain([head], recoded), None
        if is_report(head):
            for path, modified, content in logs_of(known or self._spool.store(blocks)):
                yield Text(name.member(path), modified, content)
        elif _is_encoded_mail(head, known):
            yield from self._mail(name, date, as_stream(blocks).read(LARGEST_MAIL + 1), depth)
        elif known:
            yield Text(name, date, known)
        elif self._may_be_log(head, name.base):
            yield Text(name, date, self._spool.store(self._lines(name, blocks)))

    def _tar(self, name: Name, stream: IO[bytes], depth: int) -> Iterator[Text]:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=64 << 10) as archive:
            for member in archive:
                self._check(name, self._unpacked + member.size)
                self._files += not member.isfile()
                is_wanted = member.isfile() and not is_passed_over(member.name.split("/"))
                if is_wanted and (file := archive.extractfile(member)):
                    blocks = blocks_of(file)
                    if member.issparse():
                        blocks = self._metered(name, blocks)
                    yield from self._open(name.member(member.name), member.mtime, as_stream(blocks), None, depth + 1)
                elif self._files > MOST_FILES:
                    raise Problem(f"{name.shown} has more than {MOST_FILES:,} members", "Pack the log folders alone.")

    def _zip(self, name: Name, content: Content, depth: int) -> Iterator[Text]:
        with zipfile.ZipFile(content.open()) as archive:
            members = [each for each in archive.infolist() if not is_passed_over(re.split(r"[/\\]", each.filename))]
            self._check(name, self._unpacked + sum(each.file_size for each in members))
            for member in (each for each in members if not each.is_dir()):
                inner, date = name.member(member.filename), time.mktime((*member.date_time, 0, 0, -1))
                if member.flag_bits & 1:
                    self._fail(inner, "it is encrypted; unpack it first")
                    continue
                with archive.open(member) as file:
                    yield from self._open(inner, date, as_stream(self._metered(name, blocks_of(file))), None, depth + 1)

    def _mail(self, name: Name, date: float, raw: bytes, depth: int) -> Iterator[Text]:
        from email import message_from_bytes, utils

        if len(raw) > LARGEST_MAIL:
            raise Problem(f"{name.shown} is a mail of more than {size(LARGEST_MAIL)}", "Save its attachments first.")
        mail = message_from_bytes(raw)
        if sent := utils.parsedate_tz(str(mail.get("Date", ""))):
            date = utils.mktime_tz(sent)
        for part in mail.walk():
            body = part.get_payload(decode=True)
            if isinstance(body, bytes) and part.get_content_type() != "text/html":
                attached = part.get_filename()
                inner = name.member(attached) if attached else name
                yield from self._open(inner, date, io.BytesIO(body), None, depth + 1)

    def _metered(self, name: Name, blocks: Iterator[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._unpacked += len(block)
            self._check(name, self._unpacked)
            yield block

    def _check(self, name: Name, unpacked: int) -> None:
        self._tick(self._unpacked)
        cure = "If it really holds logs, unpack it and give the folder."
        if unpacked > MOST_UNPACKED:
            raise Problem(f"{name.shown} unpacks to more than the limit of {MOST_UNPACKED >> 30} GiB", cure)
        if unpacked > max(RATIO_FROM, GREATEST_RATIO * self._given):
            raise Problem(f"{name.shown} unpacks to more than {GREATEST_RATIO:,} times its size", cure)

    def _lines(self, name: Name, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Passes the blocks on, and stops at damage or at a line that is too long."""
        length = 0
        try:
            for block in blocks:
                self._tick(max(self._unpacked, self._spool.size))
                end = block.rfind(b"\n")
                if end < 0:
                    length += len(block)
                else:
                    length = len(block) - end
                if length > LONGEST_LINE:
                    self._fail(name, TOO_LONG)
                    return
                yield block
        except DAMAGE as error:
            self._fail(name, explain_damage(error))
