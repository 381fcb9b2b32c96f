import tempfile
from pathlib import Path

import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("work space").resolve()
    editor = Editor(root)
    yield editor, root
    assert editor.quit() == 0


@pytest.fixture
def editor(workspace):
    """The one editor, in a new folder of its workspace."""
    editor, root = workspace
    editor.folder = Path(tempfile.mkdtemp(dir=root))
    yield editor
    for name in list(editor.texts):
        editor.close(name)
