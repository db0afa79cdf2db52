"""Whether a script alters what other files see. That matters where all test files share one process, as in mocha."""

from gate.core.regex import regex

_GLOBALS = (
    *("global", "globalThis", "window", "process", "console", "require", "Object", "Function", "Array", "String"),
    *("Number", "Boolean", "BigInt", "Symbol", "Date", "RegExp", "Error", "Promise", "Map", "Set", "Math", "JSON"),
    *("Reflect", "Intl", "Buffer", "URL"),
)
_IMPORTED_NAMES = regex(r"\b(?:const|let|var)\s+([\w$]+|\{[^{}]*\})\s*=\s*require\b|\bimport\s+([\w$\s,{}*]+?)\bfrom\b")
_NAME = regex(r"[\w$]+")
# The name at the start of `a.b.c = ...`, and of the target in `Object.assign(a.b, ...)`.
_ALTERED = regex(
    r"(?<![\w$.])([\w$]+)(?:\([^()\n]*\))?(?:\.[\w$]+|\[[^\]\n]*\])+\s*(?:\|\||\?\?|\+)?=(?![=>])"
    r"|\b(?:Object|Reflect)\.(?:assign|definePropert\w+|setPrototypeOf|set)\(\s*([\w$]+)"
)
# An import for its effect alone, a hook outside any `describe`, or a call on a module while the file loads.
_EFFECT = regex(r"""(?m)^(?:require\s*\(|import\s*["']|(?:before|after)(?:Each)?\s*\()""")
_CALLED_ON_LOAD = regex(r"(?m)^([\w$]+)(?:\.[\w$]+)+\(")


def alters_shared_state(text: str) -> bool:
    if _EFFECT.search(text):
        return True
    imported = {name for groups in _IMPORTED_NAMES.findall(text) for name in _NAME.findall(" ".join(groups))}
    altered = {"".join(groups) for groups in _ALTERED.findall(text)}
    called = set(_CALLED_ON_LOAD.findall(text))
    return bool(altered & {*_GLOBALS, *imported} or called & imported)
