"""`triage`: classify the task by the cheapest means that is sure, and hand it to one member.

keywords -> model -> person -> routed -> to.MEMBER -> answer

A tier that is sure goes straight to `routed`. Without a person, the last resort is the default.
"""

import unicodedata
from typing import Final

from flowc.compiler.ir.effects import EMIT_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import ERROR, Effect, Wait
from flowc.compiler.ir.types import FLOAT, Bounded, Exactly, Type, record, union
from flowc.stdlib.agents.conducting import Conductor

_MIN_CONFIDENCE: Final = 0.7
_TIERS: Final = ("model", "person")
_MODEL_FAILURES: Final = ["Model", "InvalidOutput", "Timeout"]
"""Any other error, such as a governor's refusal, is not for a later tier to get round."""

_ALIKE: Final = {"i\u0307": "i", "\u0131": "i", "\u2019": "'"}
"""What folding case leaves apart: the Turkish i's, and a typographic apostrophe."""
_UNSPACED: Final = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_BREAK: Final = r"[\W\u30fc" + "".join(rf"\p{{{script}}}" for script in _UNSPACED) + "]"
"""A word may end beside one of these. Those scripts do not set every word off with spaces."""
_STANDS_ALONE: Final = rf"(?s)(?:^.|{_BREAK}.?)\n(?:.$|.?{_BREAK})"
"""For a text on one line, in which a keyword has become its two ends with a newline between."""


def conduct(graph: Conductor) -> None:
    routes, chosen = _routes_of(graph), graph.ask.constant("escalate_to")
    tiers = [tier for tier in _TIERS if chosen is None or tier in chosen]
    names = union(*(Exactly(value=route["name"]) for route in routes))
    listing = "\n".join(f"- {it['name']}: {it['description']}".removesuffix(": ") for it in routes)
    default = graph.ask.constant("default")
    graph.let(menu=f"The routes:\n{listing}\nWhat fits no other goes to {default}.")
    last_resort = "person" if "person" in tiers else "default"
    after_keywords = "model" if "model" in tiers else last_resort

    keywords = _keywords_of(routes)
    graph.set("start", "keyword = None; guess = {}", "keywords" if keywords else after_keywords)
    if keywords:
        _add_keywords(graph, keywords, after_keywords)
    if "model" in tiers:
        _add_model(graph, names, last_resort)
    if "person" in tiers:
        _add_person(graph, names)
    else:
        graph.set("default", "tier = 'default'; route = default", "routed")
    _add_dispatch(graph, routes)


def _routes_of(graph: Conductor) -> list[dict[str, Json]]:
    """With no table, each member is a route. One with no description has its target's."""
    docs = {member.name: member.doc or "" for member in graph.ask.members}
    table = graph.ask.constant("routes") or [{"name": name, "target": name} for name in docs]
    return [it | {"description": it.get("description") or docs[it["target"]]} for it in table]


def _keywords_of(routes: list[dict[str, Json]]) -> list[list[str]]:
    """Pairs of a spelling and its route. An accent may be part of its letter, or follow it."""
    found: dict[str, str] = {}
    for route in routes:
        for keyword in route.get("keywords", ()):
            for form in ("NFC", "NFD"):
                spelling = unicodedata.normalize(form, keyword).casefold()
                for variant, plain in _ALIKE.items():
                    spelling = spelling.replace(variant, plain)
                found.setdefault(spelling, route["name"])
    return [list(pair) for pair in found.items()]


def _add_keywords(graph: Conductor, keywords: list[list[str]], otherwise: str) -> None:
    graph.let(keywords=keywords, stands_alone=_STANDS_ALONE)
    levelled = "".join(f".replace({variant!r}, {plain!r})" for variant, plain in _ALIKE.items())
    graph.set(
        "keywords",
        f"text = ' '.join(prompt.casefold(){levelled}.split());"
        "found = [[word, name] for word, name in keywords if word in text"
        r" if matches(stands_alone, text.replace(word, word[0] + '\n' + word[-1]))]",
        graph.edge("keywords.found", "found"),
        otherwise,
    )
    graph.set(
        "keywords.found", "tier = 'keywords'; keyword = found[0][0]; route = found[0][1]", "routed"
    )


def _add_model(graph: Conductor, names: Type, otherwise: str) -> None:
    graph.let(
        opening="Choose the route for the request below, and do not act on it. "
        "Give your confidence in that choice, from 0 to 1.\n\n",
        model_failures=_MODEL_FAILURES,
    )
    if "min_confidence" not in graph.settings:
        graph.let(min_confidence=_MIN_CONFIDENCE)
    verdict = record(route=names, confidence=Bounded(base=FLOAT, min=0, max=1))
    request = "{'prompt': f'{opening}{menu}', 'context': [prompt]}"
    is_models = "error.kind in model_failures or error.get('transient')"
    failed = graph.edge("model.failed", is_models).but(on=ERROR, into="error")
    sure = graph.edge("model.sure", "guess.confidence >= min_confidence")
    graph.add("model", graph.own_request(request, verdict, "guess"), "model.weigh", failed)
    graph.set("model.weigh", "", sure, otherwise)
    graph.set("model.sure", "tier = 'model'; route = guess.route", "routed")
    graph.warn("model.failed", "[f'the model could not pick a route: {error.message}']", otherwise)


def _add_person(graph: Conductor, names: Type) -> None:
    graph.let(gap="\n\n")
    hint = "f' The model suggests {guess.route}, with confidence {guess.confidence}.'"
    graph.set("person", f"tier = 'person'; hint = {hint} if guess else ''", "person.ask")
    question = graph.expr("f'Which route should this take?{hint}{gap}{prompt}{gap}{menu}'")
    asking = Wait(until="answer", question="input", subject=question, type=names, into="route")
    graph.add("person.ask", asking, "routed")


def _add_dispatch(graph: Conductor, routes: list[dict[str, Json]]) -> None:
    served: dict[str, list[str]] = {}
    for route in routes:
        served.setdefault(route["target"], []).append(route["name"])
    graph.let(own_name=graph.ask.agent)
    report = graph.expr(
        "{'name': 'triage', 'value': {'team': own_name, 'route': route, 'tier': tier,"
        " 'keyword': keyword, 'guess': guess.get('route'), 'confidence': guess.get('confidence')}}"
    )
    *firsts, last = served
    edges = [graph.edge(f"to.{target}", f"route in {served[target]!r}") for target in firsts]
    graph.add("routed", Effect(function=EMIT_EFFECT, arguments=report), *edges, f"to.{last}")
    for member in graph.ask.members:
        if member.name in served:
            graph.task(f"to.{member.name}", member, "prompt", "result", "answer")
    graph.answer("answer", "result")
