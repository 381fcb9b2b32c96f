"""The protocol: each request, answered from the analysis of a file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Final

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from flowc.dsl.diagnostics import CompileError
from flowc.dsl.formatting import Unformattable, formatted
from flowc.dsl.source import source_of
from flowc.lsp import renaming
from flowc.lsp.documents import Documents
from flowc.lsp.fixing import fix_for
from flowc.lsp.messages import Analysis, Occurrence, Place, Point, Problem
from flowc.lsp.positions import Positions
from flowc.lsp.supervisor import Supervisor

_SEVERITIES: Final = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Information,
}
_KINDS: Final = {
    "argument": lsp.CompletionItemKind.Property,
    "constant": lsp.CompletionItemKind.Constant,
    "field": lsp.CompletionItemKind.Field,
    "function": lsp.CompletionItemKind.Function,
    "keyword": lsp.CompletionItemKind.Keyword,
    "member": lsp.CompletionItemKind.EnumMember,
    "method": lsp.CompletionItemKind.Method,
    "option": lsp.CompletionItemKind.Property,
    "property": lsp.CompletionItemKind.Property,
    "state": lsp.CompletionItemKind.Reference,
    "type": lsp.CompletionItemKind.Struct,
}
_At = lsp.HoverParams | lsp.DefinitionParams | lsp.PrepareRenameParams | lsp.RenameParams


class Server(LanguageServer):
    def __init__(self, import_seconds: float) -> None:
        super().__init__("flowc", version("flowc"), lsp.TextDocumentSyncKind.Full)
        self.supervisor = Supervisor(import_seconds)
        self.documents = Documents(self, self.supervisor, self._publish)

    def positions(self, uri: str) -> Positions:
        return self.documents.positions(self.documents.path_of(uri))

    def locations(self, places: Iterable[Place]) -> Iterator[lsp.Location]:
        for path, start, end in places:
            positions = self.documents.positions(path)
            yield lsp.Location(self.documents.uri_of(path), positions.range(start, end))

    async def occurrence(self, at: _At) -> Occurrence | None:
        analysis = await self.documents.analysis(at.text_document.uri)
        return analysis.at(self.positions(at.text_document.uri).point(at.position))

    def diagnostic(self, problem: Problem, positions: Positions) -> lsp.Diagnostic:
        causes = self.locations(filter(None, [problem.cause]))
        related = [lsp.DiagnosticRelatedInformation(it, "the error is here") for it in causes]
        return lsp.Diagnostic(
            positions.range(problem.place.start, problem.place.end),
            problem.message + (f"\nhelp: {problem.help}" if problem.help else ""),
            severity=_SEVERITIES[problem.severity],
            code=problem.code,
            source="flowc",
            related_information=related or None,
        )

    def _publish(self, document: TextDocument, analysis: Analysis) -> None:
        positions = self.positions(document.uri)
        diagnostics = [self.diagnostic(problem, positions) for problem in analysis.problems]
        self.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        )


def serve(import_seconds: float) -> None:
    server = Server(import_seconds)
    fixes = lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix])
    server.feature(lsp.INITIALIZED)(_watch_files)
    server.feature(lsp.SHUTDOWN)(_shut_down)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_changed_on_disk)
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(lsp.TEXT_DOCUMENT_DEFINITION)(_definition)
    server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(["."]))(_completion)
    server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)(_prepare_rename)
    server.feature(lsp.TEXT_DOCUMENT_RENAME)(_rename)
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, fixes)(_quick_fixes)
    server.feature(lsp.TEXT_DOCUMENT_FORMATTING)(_formatting)
    server.start_io()


def _watch_files(ls: Server, _: lsp.InitializedParams) -> None:
    workspace = ls.client_capabilities.workspace
    watching = workspace and workspace.did_change_watched_files
    if watching and watching.dynamic_registration:
        watchers = [lsp.FileSystemWatcher(f"**/*.{it}") for it in ("py", "flow")]
        options = lsp.DidChangeWatchedFilesRegistrationOptions(watchers)
        registration = lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([registration]))


def _shut_down(ls: Server, _: None) -> None:
    ls.documents.stop()


def _opened(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    ls.documents.edited(params.text_document.uri)


def _changed(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    ls.documents.edited(params.text_document.uri)


def _saved(ls: Server, _: lsp.DidSaveTextDocumentParams) -> None:
    ls.documents.saved()


def _closed(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.documents.edited(params.text_document.uri)
    ls.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


def _changed_on_disk(ls: Server, params: lsp.DidChangeWatchedFilesParams) -> None:
    if any(change.uri.endswith(".py") for change in params.changes):
        ls.supervisor.forgive()
    ls.documents.saved()


async def _hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    found = await ls.occurrence(params)
    if not found or not found.meaning.header:
        return None
    header, doc = found.meaning.header, found.meaning.doc
    fence = "```" + "`" * max(map(len, re.findall("`+", header)), default=0)
    # A doc is text: it may not embed a page's HTML or fetch an image.
    prose = "\n\n" + re.sub(r"[\\<\[]", r"\\\g<0>", doc.strip()) if doc else ""
    contents = lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}flow\n{header}\n{fence}{prose}")
    return lsp.Hover(contents, next(ls.locations([found.place])).range)


async def _definition(ls: Server, params: lsp.DefinitionParams) -> lsp.Location | None:
    found = await ls.occurrence(params)
    return next(ls.locations(filter(None, [found and found.meaning.definition])), None)


async def _completion(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    uri, documents = params.text_document.uri, ls.documents
    cursor = ls.positions(uri).point(params.position)
    analysis = await documents.analyse(documents.path_of(uri), documents.buffers(), cursor)
    return [
        lsp.CompletionItem(
            choice.word,
            kind=_KINDS.get(choice.kind, lsp.CompletionItemKind.Variable),
            detail=choice.detail,
            documentation=choice.doc,
        )
        for choice in analysis.choices
    ]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except renaming.Unrenamable as reason:
        raise JsonRpcException(str(reason), lsp.LSPErrorCodes.RequestFailed) from None


async def _prepare_rename(ls: Server, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    if not (found := await ls.occurrence(params)):
        return None
    with _refusing():
        renaming.origin_of(found)
    return next(ls.locations([found.place])).range


async def _rename(ls: Server, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    found, new = await ls.occurrence(params), params.new_name
    folders = (to_fs_path(folder.uri) for folder in ls.workspace.folders.values())
    roots = filter(None, [ls.workspace.root_path, *folders])
    buffers = ls.documents.buffers()
    with _refusing():
        places = await renaming.renamed(found, new, buffers, roots, ls.documents.analyse)
        if any(buffers.get(path, text) != text for path, text in ls.documents.buffers().items()):
            raise renaming.Unrenamable("a file was edited meanwhile; try again")
    changes: dict[str, list[lsp.TextEdit]] = {}
    for location in ls.locations(places):
        changes.setdefault(location.uri, []).append(lsp.TextEdit(location.range, new))
    return lsp.WorkspaceEdit(changes)


async def _quick_fixes(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    uri = params.text_document.uri
    analysis = await ls.documents.analysis(uri)
    positions, actions = ls.positions(uri), []
    for problem in analysis.problems:
        line = problem.place.start.line
        is_asked = params.range.start.line <= line <= params.range.end.line
        if is_asked and (fix := fix_for(problem, positions.line(line))):
            stretch = positions.range(Point(line, fix.start), Point(line, fix.end))
            action = lsp.CodeAction(
                fix.title,
                kind=lsp.CodeActionKind.QuickFix,
                diagnostics=[ls.diagnostic(problem, positions)],
                is_preferred=True,
                edit=lsp.WorkspaceEdit({uri: [lsp.TextEdit(stretch, fix.text)]}),
            )
            actions.append(action)
    return actions


def _formatting(ls: Server, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    uri = params.text_document.uri
    written = ls.workspace.get_text_document(uri).source
    source = source_of(written, uri)
    try:
        text = formatted(source)
    except (CompileError, Unformattable):
        return []
    if text == source.text:
        return []
    ending = "\r\n" if "\r\n" in written else "\n"
    return [lsp.TextEdit(ls.positions(uri).whole(), text.replace("\n", ending))]
