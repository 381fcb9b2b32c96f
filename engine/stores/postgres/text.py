"""PostgreSQL's text cannot hold NUL, so it is escaped, in a way that keeps the order of strings."""

import re
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader

from flowc.engine.errors import StoreError


def escaped(text: str) -> str:
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


def require_unicode(connection: psycopg.Connection[Any], store: str) -> None:
    """Or a run would stop at the first result that the encoding cannot hold."""
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):  # The second keeps any bytes.
        raise StoreError(
            f"cannot use the store {store}: its encoding is {encoding}. Make a database with"
            " `createdb --encoding=UTF8 --template=template0`."
        )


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
