"""PostgreSQL's text cannot hold NUL, so it is escaped, in a way that keeps the order of strings."""

import re
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader


def escaped(text: str) -> str:
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


def allow_nul(connection: psycopg.Connection[Any]) -> None:
    connection.adapters.register_dumper(str, _Dumper)
    connection.adapters.register_loader("text", _Loader)


class _Dumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return escaped(obj).encode()


class _Loader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return re.sub("\1([\1\2])", lambda it: chr(ord(it[1]) - 1), text) if "\1" in text else text
