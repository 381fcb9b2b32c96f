"""The routes that the dashboard reads."""

from fastapi import APIRouter

from flowc.runtime import Engine


def router(engine: Engine) -> APIRouter:
    return APIRouter()
