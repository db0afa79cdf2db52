"""Suites in other languages than Python. Each toolchain is one module, imported on use."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from gate.projects.toolchains.discovery import NativeSuite

if TYPE_CHECKING:
    from gate.projects.toolchains.site import Toolchain


def toolchain_of(suite: NativeSuite) -> "Toolchain":
    return cast("Toolchain", import_module(f"gate.projects.{suite.language}.runner"))
