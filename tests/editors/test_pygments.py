from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Number, Operator, String

from flowc.dsl.highlighting import FlowLexer
from flowc.dsl.reader import Reader
from tests.editors.agreement import KEYWORDS, disagreements
from tests.support.written_flows import EVERY_FORM, leaves, project_flows

KINDS = [
    (Error, "error"),
    (Keyword.Type, "other"),  # `agent` and its like, which are names to the parser
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Comment, "comment"),
    (Number, "number"),
    (String, "string"),
]


def painted(text):
    return [
        next((kind for family, kind in KINDS if token in family), "other")
        for _, token, value in FlowLexer().get_tokens_unprocessed(text)
        for _ in value
    ]


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_by_name("flow"), FlowLexer)
    assert isinstance(get_lexer_for_filename("a.flow"), FlowLexer)


def test_the_sample_has_every_keyword_of_the_grammar():
    assert {token.type for token in leaves(Reader(EVERY_FORM).read_file())} >= set(KEYWORDS)


def test_the_project_s_flows_are_painted_as_they_are_parsed():
    for name, text in project_flows().items():
        assert "error" not in painted(text), name
        assert disagreements(text, painted(text)) == [], name


def test_an_unclosed_string_ends_with_its_line():
    assert painted('x = "open\nreturn')[-1] == "keyword"
