"""Names imported from Python."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType

from flowc.compiler.checker import rules
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation
from flowc.compiler.checker.declaring import carried, routines
from flowc.compiler.checker.declaring.conflicts import first_conflict
from flowc.compiler.checker.loading import load_files
from flowc.compiler.checker.report import did_you_mean
from flowc.compiler.checker.symbols import (
    Callee,
    Flow,
    Lazy,
    Namespace,
    Refused,
    Symbol,
    Tool,
    TypeName,
)
from flowc.compiler.ir import module as ir
from flowc.compiler.ir.types import ANY, Record
from flowc.compiler.python.imports import ImportFailure, import_function, import_module
from flowc.compiler.python.signatures import (
    Signature,
    Unsupported,
    is_type,
    members_of,
    signature_of,
    type_of,
)
from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.parser import parse
from flowc.dsl.source import Span, read_source


@dataclass(frozen=True, slots=True)
class Provided:
    """What comes with a tree that was built in Python, and that no syntax can say."""

    types: dict[str, tuple[object, Span]] = field(default_factory=dict)
    """Annotations, each with the place of its first use."""
    functions: dict[str, Callable[..., object]] = field(default_factory=dict)
    """The tools whose signatures are those of Python functions."""
    chains: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The flows that have the parameters of one callee and the result of another."""
    files: dict[str, syntax.File] = field(default_factory=dict)
    """Files to import that have been read already, by path."""
    sources: set[str] = field(default_factory=set)
    """The Python files that its spans point into."""


class PythonImporter:
    def __init__(self, compilation: Compilation, folder: Path, renames: Mapping[str, str]) -> None:
        self._compilation = compilation
        self._report = compilation.report
        self.folder = folder
        self._renames = renames
        self._tools: dict[tuple[str, str], Tool] = {}
        self._files: dict[Path, Namespace] = {}
        self.marks: dict[Tool, dict[str, bool]] = {}
        """Those that the function behind a declared tool carries."""

    def symbols(self, node: syntax.Import, namespace: Namespace) -> list[Symbol]:
        """What each of the imported names stands for."""
        name, folder = self._locate(node.origin.text, namespace)
        try:
            module = import_module(name, self.folder / folder)
        except ImportFailure as failure:
            self._report.error(Code.IMPORT_FAILED, node.origin.span, str(failure))
            return [Refused() for _ in node.names]
        return [self._symbol(module, node.origin.text, each.name, namespace) for each in node.names]

    def adopt(self, provided: Provided, namespace: Namespace) -> None:
        """Completes the declarations of a tree that was built in Python."""
        symbols, types = namespace.symbols, self._compilation.types.definitions
        for name, (annotation, at) in provided.types.items():
            try:
                symbols[name] = TypeName(type_of(annotation, types), members_of(annotation))
            except Unsupported as reason:
                self._report.error(Code.NOT_IMPORTABLE, at, str(reason))
                symbols[name] = Refused()
        for name, callee in symbols.items():
            if isinstance(callee, Callee) and name in provided.functions:
                read = partial(self._signature, provided.functions[name], callee, callee.signature)
                callee.signature = Lazy(read)
            elif isinstance(callee, Callee) and name in provided.chains:
                callee.signature = Lazy(partial(_chained, namespace, *provided.chains[name]))
        for node in namespace.file.declarations:
            if isinstance(node, syntax.Tool) and node.name.text in provided.functions:
                self._keep_options(provided.functions[node.name.text], node, namespace)

    def _signature(
        self, function: Callable[..., object], tool: Callee, declared: Lazy[Signature]
    ) -> Signature:
        try:
            signature = signature_of(function, self._compilation.types.definitions)
        except Unsupported as reason:
            message = f"a flow cannot use `{tool.name}`: {reason}"
            raise CompileError(
                [Diagnostic(Code.NOT_IMPORTABLE.number, message, tool.span)]
            ) from None
        return replace(signature, doc=declared.get().doc or signature.doc)

    def reference(
        self, written: str, declared: Signature, namespace: Namespace, at: Span
    ) -> tuple[str, str]:
        """The `module:function` and the folder of a tool's `python` property."""
        module, colon, function = written.partition(":")
        name, folder = self._locate(module, namespace)
        reference = f"{name}{colon}{function}"
        try:
            found = import_function(reference, self.folder / folder)
        except ImportFailure as failure:
            self._report.error(Code.IMPORT_FAILED, at, str(failure))
        else:
            if service := carried.service_of(found):
                self._refuse_service(function, service, at)
                return reference, folder
            if conflict := first_conflict(self._compilation.types, declared, found):
                message = f"`{written}` {conflict.reason}"
                self._report.error(conflict.code, at, message, conflict.help)
            if node := carried.declaration_at(at, written, namespace.file):
                self._keep_options(found, node, namespace)
        return reference, folder

    def _refuse_service(self, name: str, service: str, at: Span) -> None:
        message = f"`{name}` is declared with `{service}=`, so it has no Python for a flow to call"
        help = f"declare it in the flow: `tool {name}(...) {{ {service} = ... }}`"
        self._report.error(Code.NOT_IMPORTABLE, at, message, help)

    def _keep_options(self, function: object, node: syntax.Tool, namespace: Namespace) -> None:
        """A declaration may overrule what its function carries, but not lose it by silence."""
        stated = {"doc", *(each.name.text for each in node.properties)}
        unstated = {k: v for k, v in carried.options_of(function).items() if k not in stated}
        tool = namespace.symbols.get(node.name.text)
        if unstated.pop("sequential", False) and isinstance(tool, Tool):
            tool.sequential = Lazy(lambda: True)
        marks = {name: bool(unstated.pop(name)) for name in rules.MARKS if name in unstated}
        if isinstance(tool, Tool):
            self.marks[tool] = marks
        if unstated:
            names = ", ".join(f"`{name}`" for name in unstated)
            message = f"the function behind `{node.name.text}` has options that this omits: {names}"
            self._report.error(Code.NOT_IMPORTABLE, node.name.span, message, "state them here too")

    def _locate(self, module: str, namespace: Namespace) -> tuple[str, str]:
        if module in self._renames:
            return self._renames[module], "."
        return module, posixpath.dirname(namespace.path) or "."

    def _symbol(
        self, module: ModuleType, origin: str, name: syntax.Name, namespace: Namespace
    ) -> Symbol:
        text, types = name.text, self._compilation.types.definitions
        help = None
        try:
            found = getattr(module, text)
            if isinstance(found, Path) and found.suffix == ".flow":
                return self._written(found, origin, name)
            if is_type(found):
                return TypeName(type_of(found, types), members_of(found))
            if service := carried.service_of(found):
                self._refuse_service(text, service, name.span)
                return Refused()
            if callable(found):
                return self._tool(found, origin, name, namespace)
            message = f"`{text}` is neither a function nor a type"
            help = f"declare a constant in the flow: `{text} = ...`"
        except AttributeError:
            public = getattr(module, "__all__", None) or dir(module)
            message, help = f"`{origin}` has no `{text}`", did_you_mean(text, public)
        except Unsupported as reason:
            message = f"a flow cannot use `{text}`: {reason}"
            if isinstance(reason, carried.NotConstant):
                help = (
                    "declare it with all its options instead: "
                    f'`tool {text}(...) {{ python = "{origin}:{text}" ... }}`'
                )
        self._report.error(Code.NOT_IMPORTABLE, name.span, message, help)
        return Refused()

    def _tool(
        self, function: Callable[..., object], origin: str, name: syntax.Name, namespace: Namespace
    ) -> Tool:
        module, folder = self._locate(origin, namespace)
        reference = f"{module}:{name.text}"
        if tool := self._tools.get((reference, folder)):
            return tool
        signature = signature_of(function, self._compilation.types.definitions)
        key = self._compilation.claim_key(name.text, origin)
        if options := carried.options_of(function):
            options["python"] = f"{origin}:{name.text}"
            node = syntax.Tool(
                name, (), None, carried.properties(options, name.span), span=name.span
            )
            tool = self._declared(node, key, signature, namespace)
        else:
            self._compilation.program.tools[key] = ir.Tool(
                python=reference,
                folder=folder,
                parameters=signature.parameters,
                returns=signature.returns,
            )
            read = Lazy(lambda: signature)
            tool = Tool(name=name.text, key=key, span=name.span, signature=read, function=key)
        self._tools[reference, folder] = tool
        return tool

    def _declared(
        self, node: syntax.Tool, key: str, signature: Signature, namespace: Namespace
    ) -> Tool:
        """Checks a function's own options as if the importing file had declared them."""
        from flowc.compiler.checker.declaring.callees import Declared  # It imports this module.

        declared = Declared(self._compilation, namespace, self, node, key)
        tool = declared.callee
        assert isinstance(tool, Tool)
        doc = tool.signature.get().doc or signature.doc
        tool.signature = Lazy(lambda: replace(signature, doc=doc))
        declared.complete()
        return tool

    def _written(self, path: Path, origin: str, name: syntax.Name) -> Symbol:
        """A module offers a declaration by giving its name to the path of a `.flow` file."""
        try:
            namespace = self._files.get(path) or self._check_file(path, f"{origin}/{path.name}")
        except OSError as error:
            raise Unsupported(f"cannot read `{path.name}`: {error.strerror}") from None
        except CompileError as error:
            self._report.errors += error.diagnostics
            return Refused()
        if name.text not in namespace.symbols:
            raise Unsupported(f"`{path.name}` does not declare it")
        return namespace.symbols[name.text]

    def _check_file(self, path: Path, shown: str) -> Namespace:
        from flowc.compiler.checker.declaring.declarations import (
            Declarations,  # It imports this module.
        )

        file = replace(parse(read_source(path, shown)), tests=())
        namespaces = load_files(file, path.parent, self._report)
        self._files[path] = namespaces[-1]
        declarations = Declarations(self._compilation, self)
        for namespace in reversed(namespaces):
            name = namespace.file.source.name
            self._compilation.program.paths[name] = name
            declarations.declare(namespace)
        for namespace in namespaces:
            declarations.link(namespace)
        declarations.complete()
        for flow in declarations.callees:
            if isinstance(flow, Flow):
                routines.check_flow(self._compilation, flow)
        return namespaces[-1]


def _chained(namespace: Namespace, *names: str) -> Signature:
    first, last = (namespace.symbols[name] for name in names)
    if not (isinstance(first, Callee) and isinstance(last, Callee)):  # It has been reported.
        return Signature(Record(fields={}), ANY, None, 0)
    return replace(first.signature.get(), returns=last.signature.get().returns, doc=None)
