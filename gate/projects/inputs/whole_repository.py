"""Signs that code looks at the whole repository, and so may depend on any file without naming it."""

from gate.core.regex import regex

_GIT_COMMAND = regex(
    r"\bgit\s+(?:-[-\w]|(?:ls-files|ls-tree|rev-parse|rev-list|grep|diff|status|show|log|describe|cat-file|archive"
    r"|blame|check-ignore|check-attr|clone|worktree)\b)|show-(?:toplevel|cdup)"
)
_GIT_BY_NAME = regex(r"""["'`](?:[\w/]*/)?git(?:\.exe)?["'`\s]|["'`/]\.git["'`/]|\$[({]?GIT\b|\bGIT_\w+""")
_GIT_LIBRARY = regex(
    r"(?m)^\s*(?:from|import)\s+(?:[\w.]+\s*,\s*)*git\b|\bsh\.git\b|\bsh import .*\bgit\b"
    r"|\b(?:pygit2|dulwich|pydriller|setuptools_scm|simple-git|isomorphic-git|nodegit|dugite|go-git|git2go|git2|gix|jgit)\b"
)
_FINDS_THE_TOP = regex(
    r"(?i)\bfind[-_]?up(?:\b|sync|multiple)|(?:repo|repository|git|workspace|find)[-_]?(?:root|top)(?!ic)"
    r"|\b(?:pkg-dir|pkg-up|package-directory|escalade|app-root-path|(?:py)?rootutils|pyprojroot|rootpath|from_root)\b"
    r"|find_?project_?root|find-?workspace|GITHUB_WORKSPACE|CI_PROJECT_DIR|INIT_CWD|PROJECT_CWD"
)
# A loop that climbs, such as `for folder in here.parents` or `dir = dirname(dir)`. Other trees have parents too.
_CLIMBS = regex(
    r"\.parents\b(?!\[\d)|\.ancestors\(\)"
    r"|\b(\w+)\s*=\s*(?:\1\.(?:parent|getParent\w*)\b|[\w.]*(?:dirname|Dir)\(\1\)|[\w.]+\(\1, *[\"']\.\.)"
    r"|\b(?:parent|up|next)\w*\s*:?=\s*[\w.]*(?:dirname|Dir)\("
)
_KNOWS_ITS_PLACE = regex(r"__file__|__dirname|__filename|import\.meta|cwd\(|Getwd|Caller\(|Path\(|current_dir|_DIR\b")


def command_asks_git(text: str) -> bool:
    """For a command, or for settings that may hold one. Those often name `.git` only to leave it out."""
    return bool(_GIT_COMMAND.search(text))


def code_sees_everything(text: str) -> bool:
    """It asks git, or searches upward for the top."""
    if any(sign.search(text) for sign in (_GIT_COMMAND, _GIT_BY_NAME, _GIT_LIBRARY, _FINDS_THE_TOP)):
        return True
    return bool(_KNOWS_ITS_PLACE.search(text) and _CLIMBS.search(text))
