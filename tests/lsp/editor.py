"""An editor, made of pygls's client, with `flowc lsp` at the other end of its pipes.

In a test's text, `‸` marks the cursor.
"""

import asyncio
import re
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

PATIENCE = 90


class Editor:
    def __init__(self, root, *flags, encoding=None):
        self.folder = root
        self.texts, self.versions, self.cursors = {}, {}, {}
        self.published = defaultdict(list)
        self.registered = []
        self._codec = {None: "utf-16-le", "utf-8": "utf-8"}[encoding]
        self._numbers = count(1)
        self._runner = asyncio.Runner()
        self._heard = asyncio.Event()
        self.client = LanguageClient("test", "1")
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda it: self._hear(it))
        self.client.feature(lsp.CLIENT_REGISTER_CAPABILITY)(lambda it: self.registered.append(it))
        self.run(self.client.start_io(sys.executable, "-m", "flowc", "lsp", "--stdio", *flags))
        capabilities = lsp.ClientCapabilities(
            general=lsp.GeneralClientCapabilities(position_encodings=encoding and [encoding]),
            workspace=lsp.WorkspaceClientCapabilities(
                did_change_watched_files=lsp.DidChangeWatchedFilesClientCapabilities(True)
            ),
        )
        parameters = lsp.InitializeParams(capabilities, root_uri=root.as_uri())
        self.run(self.client.initialize_async(parameters))
        self.notify(self.client.initialized, lsp.InitializedParams())

    def run(self, coroutine):
        return self._runner.run(asyncio.wait_for(coroutine, PATIENCE))

    def notify(self, send, parameters):
        async def sending():
            send(parameters)

        self.run(sending())

    def quit(self):
        """The server's exit status."""
        self.run(self.client.shutdown_async(None))
        self.notify(self.client.exit, None)
        self.run(self.client.stop())
        self._runner.close()
        return self.client._server.returncode

    def _hear(self, parameters):
        self.published[parameters.uri].append(parameters)
        self._heard.set()

    def uri(self, name):
        return (self.folder / name).as_uri()

    def document(self, name):
        return lsp.TextDocumentIdentifier(self.uri(name))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode())

    def type(self, text, name="main.flow"):
        if "‸" in text:
            lines = re.split(r"\r\n|\n", text.partition("‸")[0])
            units = len(lines[-1].encode(self._codec)) // self._width
            self.cursors[name] = lsp.Position(len(lines) - 1, units)
        is_open, uri = name in self.texts, self.uri(name)
        text = self.texts[name] = text.replace("‸", "")
        version = self.versions[name] = next(self._numbers)
        if is_open:
            document = lsp.VersionedTextDocumentIdentifier(version, uri)
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            parameters = lsp.DidChangeTextDocumentParams(document, [change])
            self.notify(self.client.text_document_did_change, parameters)
        else:
            parameters = lsp.DidOpenTextDocumentParams(
                lsp.TextDocumentItem(uri, "flow", version, text)
            )
            self.notify(self.client.text_document_did_open, parameters)
        return self

    def save(self, name="main.flow"):
        self.write(name, self.texts[name])
        parameters = lsp.DidSaveTextDocumentParams(self.document(name))
        self.notify(self.client.text_document_did_save, parameters)

    def changed_on_disk(self, name):
        event = lsp.FileEvent(self.uri(name), lsp.FileChangeType.Changed)
        parameters = lsp.DidChangeWatchedFilesParams([event])
        self.notify(self.client.workspace_did_change_watched_files, parameters)

    def close(self, name):
        del self.texts[name]
        parameters = lsp.DidCloseTextDocumentParams(self.document(name))
        self.notify(self.client.text_document_did_close, parameters)

    def diagnostics(self, name="main.flow"):
        """The next that are published for the text as it is now."""

        async def waiting():
            heard = self.published[self.uri(name)]
            already = len(heard)
            while len(heard) == already or heard[-1].version != self.versions[name]:
                self._heard.clear()
                await self._heard.wait()
            return list(heard[-1].diagnostics)

        return self.run(waiting())

    def marks(self, name="main.flow"):
        """Each diagnostic's code, with the text that it underlines."""
        return [(it.code, self.text_in(it.range, name)) for it in self.diagnostics(name)]

    def hover(self, name="main.flow"):
        parameters = lsp.HoverParams(self.document(name), self.cursors[name])
        found = self.run(self.client.text_document_hover_async(parameters))
        return found and found.contents.value

    def definition(self, name="main.flow"):
        """The file's name, and the rest of the line from there."""
        parameters = lsp.DefinitionParams(self.document(name), self.cursors[name])
        if not (found := self.run(self.client.text_document_definition_async(parameters))):
            return None
        path = Path(to_fs_path(found.uri))
        text = self._text_of(path)
        return path.name, text[self._offset(text, found.range.start) :].splitlines()[0]

    def completions(self, name="main.flow"):
        parameters = lsp.CompletionParams(self.document(name), self.cursors[name])
        items = self.run(self.client.text_document_completion_async(parameters))
        return {item.label: item.detail for item in items or ()}

    def rename(self, new, name="main.flow"):
        """The text of each file that would change."""
        parameters = lsp.RenameParams(self.document(name), self.cursors[name], new)
        return self._applied(self.run(self.client.text_document_rename_async(parameters)).changes)

    def fixes(self, name="main.flow"):
        everything = lsp.Range(lsp.Position(0, 0), lsp.Position(1000, 0))
        parameters = lsp.CodeActionParams(
            self.document(name), everything, lsp.CodeActionContext([])
        )
        actions = self.run(self.client.text_document_code_action_async(parameters))
        return [self._applied(action.edit.changes)[name] for action in actions]

    def formatted(self, name="main.flow"):
        parameters = lsp.DocumentFormattingParams(
            self.document(name), lsp.FormattingOptions(8, False)
        )
        edits = self.run(self.client.text_document_formatting_async(parameters))
        return self._applied({self.uri(name): edits or []})[name]

    def text_in(self, stretch, name="main.flow"):
        text = self.texts[name]
        return text[self._offset(text, stretch.start) : self._offset(text, stretch.end)]

    @property
    def _width(self):
        return len("a".encode(self._codec))

    def _text_of(self, path):
        opened = (text for name, text in self.texts.items() if self.folder / name == path)
        return next(opened, None) or path.read_bytes().decode("utf-8-sig")

    def _offset(self, text, position):
        start = [0, *(it.end() for it in re.finditer("\n", text))][position.line]
        head = text[start:].encode(self._codec)[: position.character * self._width]
        return start + len(head.decode(self._codec))

    def _applied(self, changes):
        texts = {}
        for uri, edits in changes.items():
            path = Path(to_fs_path(uri))
            text = self._text_of(path)
            for edit in sorted(edits, key=lambda it: it.range.start, reverse=True):
                start, end = (self._offset(text, it) for it in (edit.range.start, edit.range.end))
                text = text[:start] + edit.new_text + text[end:]
            texts[path.relative_to(self.folder).as_posix()] = text
        return texts
